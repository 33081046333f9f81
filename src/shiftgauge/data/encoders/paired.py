"""Models of images and texts together, such as CLIP."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from shiftgauge.data.encoders.images import ImageFile


class PairedTower(nn.Module):
    """The image or the text side of a model such as CLIP: its features in the space that the two share."""

    def __init__(self, model: Any, folder: Path, kind: str) -> None:
        from transformers import AutoProcessor

        super().__init__()
        self.model, self.kind = model, kind
        self.processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False, local_files_only=True)

    def embed(self, items: Sequence[Any]) -> Tensor:
        """One vector for each image or text."""
        if self.kind == "image":
            given: Any = {"images": [item.open() if isinstance(item, ImageFile) else item for item in items]}
        else:
            most = self.model.config.text_config.max_position_embeddings
            given = {"text": list(items), "padding": "max_length", "truncation": True, "max_length": most}
        inputs = self.processor(**given, return_tensors="pt").to(self.model.device)
        features = getattr(self.model, f"get_{self.kind}_features")(**inputs)
        return getattr(features, "pooler_output", features)
