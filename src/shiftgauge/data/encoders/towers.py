"""Pretrained networks as plain modules: a batch of images or texts in, one vector each out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from shiftgauge.core.libraries import torch_turn
from shiftgauge.data.encoders import pretrained
from shiftgauge.data.encoders.images import ImageFile
from shiftgauge.data.encoders.paired import PairedTower
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.data.encoders.sentences import SentenceTower

_MOST_TOKENS = 512


@dataclass(frozen=True)
class Framing:
    """What an image model is shown: a ``crop`` of a slightly larger square, standardised by channel."""

    crop: int
    mean: Sequence[float]
    std: Sequence[float]

    @classmethod
    def of(cls, folder: Path, *, own_scale: bool = True) -> Self:
        """The framing that a model was published with. Without ``own_scale``, pixels are taken to run from 0 to 1."""
        given = pretrained.image_settings(folder)
        size = (given.get("do_center_crop", True) and given.get("crop_size")) or given.get("size", 224)
        crop = (size.get("height") or size.get("shortest_edge", 224)) if isinstance(size, dict) else size
        mean, std = np.zeros(3), np.ones(3)
        if given.get("do_normalize", True):
            mean, std = mean + given["image_mean"], std * given["image_std"]
        if own_scale:  # A processor gives (white * x - offset - mean) / std, for x from 0 to 1.
            rescales = given.get("do_rescale", True)
            white = 255 * given.get("rescale_factor", 1 / 255) if rescales else 255
            mean = (mean + bool(rescales and given.get("rescale_offset"))) / white
            std = std / white
            if given.get("include_top"):  # EfficientNet then divides once more.
                std = std * given["image_std"]
        return cls(crop, mean.tolist(), std.tolist())

    @property
    def side(self) -> int:
        """The square's side: 256 for a crop of 224."""
        return round(self.crop * 8 / 7)


class ImageTower(nn.Module):
    """Squares of values from 0 to 255, of the framing's side or already cropped, to pooled features."""

    mean: Tensor
    std: Tensor

    def __init__(self, model: Any, framing: Framing) -> None:
        super().__init__()
        self.model = getattr(model, "vision_model", model)
        self.framing = framing
        if hasattr(getattr(self.model, "pooler", None), "dense"):
            self.model.pooler = None  # Such a layer is seldom trained; the class token beneath it is.
        for name in ("mean", "std"):
            values = 255 * torch.tensor(getattr(framing, name)).view(-1, 1, 1)
            self.register_buffer(name, values, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        crop = self.framing.crop
        edge = (x.shape[-1] - crop) // 2
        x = (x[..., edge : edge + crop, edge : edge + crop] - self.mean) / self.std
        output = self.model(pixel_values=x.contiguous(memory_format=torch.channels_last))
        if getattr(output, "pooler_output", None) is not None:
            return output.pooler_output.flatten(1)
        hidden = output.last_hidden_state
        return hidden.mean((2, 3)) if hidden.ndim == 4 else hidden[:, 0]

    def embed(self, images: Sequence[ImageFile]) -> Tensor:
        """One vector an image."""
        return self(torch.as_tensor(Pixels(images, self.framing.side)[:], device=self.mean.device))


class TextTower(nn.Module):
    """Texts to the mean of their tokens' states, or to a paired model's own features.

    It reads sentence-transformers' files as version 1 did, for the models that were saved with its features.
    """

    def __init__(self, model: Any, folder: Path) -> None:
        from transformers import AutoTokenizer

        super().__init__()
        self.model = model.get_encoder() if model.config.is_encoder_decoder else getattr(model, "text_model", model)
        self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
        self.tokenizer.padding_side = "right"
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.most_tokens = min(
            pretrained.settings(folder, "sentence_bert_config.json").get("max_seq_length") or _MOST_TOKENS,
            pretrained.token_limit(self.model, self.tokenizer) or _MOST_TOKENS,
        )
        self.first_token = pretrained.settings(folder, "1_Pooling/config.json").get("pooling_mode_cls_token")
        self.unit_length = "Normalize" in str(pretrained.settings(folder, "modules.json"))

    def embed(self, texts: Sequence[str]) -> Tensor:
        """One vector a text."""
        tokens = self.tokenizer(
            list(texts), padding=True, truncation=True, max_length=self.most_tokens, return_tensors="pt"
        ).to(next(self.parameters()).device)
        mask = tokens["attention_mask"]
        hidden = self.model(input_ids=tokens["input_ids"], attention_mask=mask).last_hidden_state
        mean = (hidden * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
        vectors = hidden[:, 0] if self.first_token else mean
        return normalize(vectors) if self.unit_length else vectors


@torch_turn()
def load_tower(folder: Path, kind: str, version: int, *, bare: bool = False) -> Any:
    """A fresh copy of the model in a folder, on the CPU and in eval mode.

    Args:
        version: as in ``Encoder``. Version 1 is always bare, and pixels have the processor's own scale from 3 on.
        bare: the network alone, without the layers that sentence-transformers or a paired model puts on top.
    """
    bare = bare or version == 1
    if not bare and kind == "text" and (folder / "modules.json").exists():
        return SentenceTower(folder).eval()
    model = pretrained.load_model(folder)
    with pretrained.loading(folder):
        if not bare and hasattr(model, "get_image_features") and hasattr(model, "get_text_features"):
            return PairedTower(model, folder, kind).eval()
        if kind == "text":
            return TextTower(model, folder).eval()
        return ImageTower(model, Framing.of(folder, own_scale=version >= 3)).eval()


@torch.no_grad()
def width_of(tower: Any) -> int:
    """The length of a tower's vectors, which no setting gives for every kind of model."""
    from PIL import Image

    if isinstance(tower, ImageTower):
        return tower(torch.zeros(1, 3, tower.framing.crop, tower.framing.crop)).shape[1]
    return tower.embed([Image.new("RGB", (32, 32)) if getattr(tower, "kind", "") == "image" else "width"]).shape[1]
