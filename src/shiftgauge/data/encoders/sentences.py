"""Models saved by sentence-transformers, whose pooling, further layers and prompt that library applies."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra
from shiftgauge.data.encoders import pretrained


class SentenceTower(nn.Module):
    """Texts to the vectors that ``SentenceTransformer.encode`` gives."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        require_extra(f"The encoder in {folder}", "encoders", "sentence_transformers")
        with pretrained.loading(folder), torch.random.fork_rng([]):
            _check_modules(folder)
            from sentence_transformers import SentenceTransformer

            self.model = SentenceTransformer(str(folder), device="cpu", trust_remote_code=False, local_files_only=True)
        self.float()

    def embed(self, texts: Sequence[str]) -> Tensor:
        """One vector a text."""
        return self.model.encode(list(texts), batch_size=len(texts), show_progress_bar=False, convert_to_tensor=True)


def _check_modules(folder: Path) -> None:
    """The library would import any class that the list of modules names, and unpickle a module's weights."""
    for module in pretrained.settings(folder, "modules.json"):
        _check_module(folder / module["path"], module["type"])


def _check_module(folder: Path, kind: str) -> None:
    if not kind.startswith("sentence_transformers."):
        raise InputError(f"The encoder in {folder} needs its own code, {kind}, which is never run.")
    if any(folder.glob("pytorch_model*")) or any(folder.glob("model*.index.json")):
        pretrained.check_weights(folder)
    if kind.endswith((".Router", ".Asym")):
        routes = pretrained.settings(folder, "router_config.json") or pretrained.settings(folder, "config.json")
        for name, inner in routes["types"].items():
            _check_module(folder / name, inner)
