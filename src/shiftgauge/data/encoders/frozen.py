"""Frozen pretrained encoders, which turn images and texts into features once and keep them on disk."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from shiftgauge.core import devices, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra, torch_turn
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.types import Array
from shiftgauge.data.encoders import disk_cache, pretrained
from shiftgauge.data.encoders.images import ImageFile

Kind = Literal["text", "image"]
DEFAULTS: dict[Kind, str] = {
    "image": "facebook/dinov2-small",
    "text": "sentence-transformers/all-MiniLM-L6-v2",
}
# Raise it with any change to how an image or a text is prepared or pooled, and keep the old way for saved models.
_VERSION = 3
_BATCH = {"cpu": 16, "cuda": 128}
# Far beyond the tokens that an encoder reads, and short enough to tokenise quickly.
_MOST_CHARACTERS = 100_000


@dataclass(frozen=True)
class Encoder:
    """A pretrained model at one revision.

    Attributes:
        name: its name on the Hugging Face hub, or the absolute path of its folder.
        revision: the hub's commit, or a digest of the folder's files.
        width: the number of features that it gives a row.
        version: the way in which its features are made.
    """

    name: str
    revision: str
    width: int
    kind: Kind
    version: int = _VERSION

    def embed(self, items: Sequence[Any], device: str = "auto") -> Array:
        """Float32 features, one row for each text or ``ImageFile``. A missing or blank text gives zeros."""
        contents = [self._content(item) for item in items]
        keys = [c.digest if isinstance(c, ImageFile) else _digest(c) for c in contents]
        shelf = f"{self.kind}-{_digest(f'{self.version} {self.revision}')[:24]}"
        vectors = disk_cache.recall(shelf, set(keys)) | {_digest(""): bytes(4 * self.width)}
        new = {key: content for key, content in zip(keys, contents, strict=True) if key not in vectors}
        for batch in self._computed(new, device) if new else ():
            disk_cache.keep(shelf, batch)
            vectors |= batch
        rows = np.frombuffer(bytearray().join(vectors[key] for key in keys), "<f4")
        return rows.reshape(len(keys), self.width)

    def _content(self, item: Any) -> str | ImageFile:
        if isinstance(item, ImageFile) != (self.kind == "image"):
            raise InputError(
                f"The {self.kind} encoder {self.name} cannot embed {item!r:.80}. "
                f"Give {'a folder or a zip of images' if self.kind == 'image' else 'a table with text'}."
            )
        if isinstance(item, ImageFile):
            return item
        text = "" if pd.isna(item) is True else str(item).strip()[:_MOST_CHARACTERS]
        return text.encode(errors="replace").decode()

    def _computed(self, contents: Mapping[str, Any], device: str) -> Iterator[dict[str, bytes]]:
        """Vectors by key, a batch at a time."""
        import torch

        where = devices.resolve(device)
        tower = _tower(self.name, self.revision, self.kind, self.version)
        size = _BATCH[where.type]
        # Texts of like length waste little on padding.
        keys = sorted(contents, key=lambda key: -len(contents[key])) if self.kind == "text" else list(contents)
        turn = nullcontext() if where.type == "cpu" else torch_turn(own_settings=False)  # Calls share the tower.
        with progress.task(f"Embedding {self.kind}s", len(keys)) as advance, turn, devices.lent(tower, where):
            for start in range(0, len(keys), size):
                batch = keys[start : start + size]
                with torch_turn(), torch.no_grad():
                    vectors = tower.embed([contents[key] for key in batch]).cpu().numpy().astype("<f4")
                yield {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}
                advance(len(batch))


def choose_encoder(name: PathLike | None, kind: Kind) -> Encoder:
    """The encoder of this hub name or local folder, or the default one for the kind of input.

    A hub name keeps to the revision that it had when first used, for as long as the cache is kept.
    """
    name = DEFAULTS[kind] if name is None else os.fspath(name)
    require_extra(f"Embedding {kind}s", "encoders", "transformers", "PIL", "torch")
    revision = None
    if name and (local := Path(name).expanduser()).is_dir():
        name, revision = str(local.resolve()), pretrained.local_revision(local)
    key = json.dumps([name, revision, kind, _VERSION])
    if known := disk_cache.recall("encoders", [key]):
        return _from_cache(known[key])

    from shiftgauge.data.encoders.towers import width_of

    progress.announce(f"{'Loading' if revision else 'Fetching'} the encoder {name}.")
    folder = pretrained.locate(name, revision)
    if kind not in (kinds := pretrained.kinds(folder)):
        needed = "preprocessor_config.json for images" if kind == "image" else "tokenizer"
        cause = f"is an encoder of {kinds[0]}s, and this data has {kind}s" if kinds else f"has no {needed}"
        raise InputError(f"{name} {cause}. Leave out --encoder to use {DEFAULTS[kind]}, or name one like it.")
    revision = revision or folder.name
    with pretrained.loading(name), torch_turn():
        encoder = Encoder(name, revision, width_of(_tower(name, revision, kind, _VERSION)), kind)
    disk_cache.keep("encoders", {key: _to_cache(encoder)})
    return encoder


def _to_cache(encoder: Encoder) -> bytes:
    entry = {
        "name": encoder.name,
        "revision": encoder.revision,
        "width": encoder.width,
        "kind": encoder.kind,
        "version": encoder.version,
    }
    return json.dumps(entry).encode()


def _from_cache(content: bytes) -> Encoder:
    entry = json.loads(content)
    return Encoder(entry["name"], entry["revision"], entry["width"], entry["kind"], entry["version"])


@lru_cache(maxsize=2)
def _tower(name: str, revision: str, kind: Kind, version: int) -> Any:
    folder = pretrained.locate(name, revision)
    from shiftgauge.data.encoders.towers import load_tower

    return load_tower(folder, kind, version)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
