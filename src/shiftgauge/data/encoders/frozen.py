"""Frozen pretrained encoders, which turn images and texts into features once and keep them on disk."""

import copy
import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from shiftgauge.core import devices, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import is_a, require_extra, torch_turn
from shiftgauge.core.types import Array
from shiftgauge.data.encoders import disk_cache, own_modules, pretrained, timm_models
from shiftgauge.data.encoders.images import ImageFile

Kind = Literal["text", "image"]
DEFAULTS: dict[Kind, str] = {
    "image": "google/siglip2-base-patch16-224",
    "text": "sentence-transformers/all-MiniLM-L6-v2",
}
# It is a quarter of the size, and its last stage can be trained alone.
DEFAULT_TO_FINE_TUNE = "facebook/dinov2-small"
# A name, a folder, a torch module or an ``Encoder``; a mapping of these by ``Kind``; or None for the default.
GivenEncoder = Any
# A class's name is put into each of these, and the texts' vectors are averaged.
_PROMPTS = "{}", "a photo of a {}.", "an image of a {}."
# Raise it with any change to how an image or a text is prepared or pooled, and keep the old way for saved models.
_VERSION = 4
# An image network with this many weights runs in bfloat16 where the hardware has it, in a third of the time.
_BFLOAT16_FROM = 50_000_000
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
        module: a copy of the user's own torch module, if it is one. It is not saved.
    """

    name: str
    revision: str
    width: int
    kind: Kind
    version: int = _VERSION
    module: Any = field(default=None, compare=False, repr=False)

    def embed(self, items: Sequence[Any], device: str = "auto") -> Array:
        """Float32 features, one row for each text or ``ImageFile``. A missing or blank text gives zeros."""
        contents = [self._content(item) for item in items]
        keys = [c.digest if isinstance(c, ImageFile) else _digest(c) for c in contents]
        shelf = f"{self.kind}-{_digest(f'{self.version} {self.revision}')[:24]}"
        # The code of the user's module may change while its weights do not, so its features are not kept.
        is_kept = not self.revision.startswith(own_modules.PREFIX)
        vectors = (disk_cache.recall(shelf, set(keys)) if is_kept else {}) | {_digest(""): bytes(4 * self.width)}
        new = {key: content for key, content in zip(keys, contents, strict=True) if key not in vectors}
        for batch in self._computed(new, device) if new else ():
            if is_kept:
                disk_cache.keep(shelf, batch)
            vectors |= batch
        rows = np.frombuffer(bytearray().join(vectors[key] for key in keys), "<f4")
        return rows.reshape(len(keys), self.width)

    def embed_names(self, names: Sequence[str], device: str = "auto") -> Array | None:
        """For each class's name, a unit vector that points as its images do. None unless this encoder reads both."""
        if self.kind != "image" or self.version == 1 or not _reads_texts(self.name, self.revision):
            return None
        words = [" ".join(name.replace("_", " ").lower().split()) for name in names]
        vectors = replace(self, kind="text").embed([each.format(word) for word in words for each in _PROMPTS], device)
        return _unit(_unit(vectors).reshape(len(names), -1, self.width).mean(axis=1))

    def fresh_tower(self, *, bare: bool = False) -> Any:
        """A copy of its network, as ``towers.fresh_tower`` gives it."""
        from shiftgauge.data.encoders import towers

        if self.module is not None:
            return towers.ModuleTower(copy.deepcopy(self.module), self.name).eval()
        return towers.fresh_tower(self.name, self.revision, self.kind, self.version, bare=bare)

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
        may_halve = self.kind == "image" and self.version >= 4 and devices.has_bfloat16(where)
        if self.revision.startswith(own_modules.PREFIX):
            tower = self.fresh_tower()
        else:
            tower = _tower(self.name, self.revision, self.kind, self.version, may_halve)
        size = _BATCH[where.type]
        # bfloat16 rounds otherwise in a batch of another size. A CPU loses little by taking each image alone.
        is_halved = any(weights.dtype == torch.bfloat16 for weights in tower.parameters())
        at_once = 1 if is_halved and where.type == "cpu" else size
        # Texts of like length waste little on padding.
        keys = sorted(contents, key=lambda key: -len(contents[key])) if self.kind == "text" else list(contents)
        turn = nullcontext() if where.type == "cpu" else torch_turn(own_settings=False)  # Calls share the tower.
        with progress.task(f"Embedding {self.kind}s", len(keys)) as advance, turn, devices.lent(tower, where):
            for start in range(0, len(keys), size):
                batch = keys[start : start + size]
                with torch_turn(), torch.no_grad():
                    items = [contents[key] for key in batch]
                    parts = [tower.embed(items[first : first + at_once]) for first in range(0, len(items), at_once)]
                    vectors = torch.cat(parts).float().cpu().numpy().astype("<f4")
                yield {key: vector.tobytes() for key, vector in zip(batch, vectors, strict=True)}
                advance(len(batch))


def choose_encoder(given: GivenEncoder, kind: Kind) -> Encoder:
    """The encoder of this hub name, timm name, local folder or torch module, or the default for the kind of input.

    A hub name keeps to the revision that it had when first used, for as long as the cache is kept.
    """
    given = given.get(kind) if isinstance(given, Mapping) else given
    if isinstance(given, Encoder):
        return given
    if not isinstance(given, str | os.PathLike | None):
        return _of_module(given, kind)
    name = DEFAULTS[kind] if given is None else os.fspath(given)
    require_extra(f"Embedding {kind}s", "encoders", "transformers", "PIL", "torch")
    revision = None
    if name and (local := Path(name).expanduser()).is_dir():
        name, revision = str(local.resolve()), pretrained.local_revision(local)
    key = json.dumps([name, revision, kind, _VERSION])
    if known := disk_cache.recall("encoders", [key]):
        return _from_cache(known[key])

    from shiftgauge.data.encoders.towers import width_of

    name = timm_models.hub_name(name) if kind == "image" and revision is None else name
    progress.announce(f"{'Loading' if revision else 'Fetching'} the encoder {name}.")
    folder = pretrained.locate(name, revision)
    if kind not in (kinds := ["image"] if timm_models.is_timm_model(folder) else pretrained.kinds(folder)):
        needed = "preprocessor_config.json for images" if kind == "image" else "tokenizer"
        cause = f"is an encoder of {kinds[0]}s, and this data has {kind}s" if kinds else f"has no {needed}"
        raise InputError(f"{name} {cause}. Leave out --encoder to use {DEFAULTS[kind]}, or name one like it.")
    revision = revision or folder.name
    with pretrained.loading(name), torch_turn():
        encoder = Encoder(name, revision, width_of(_tower(name, revision, kind, _VERSION, False)), kind)
    disk_cache.keep("encoders", {key: _to_cache(encoder)})
    return encoder


def _of_module(module: Any, kind: Kind) -> Encoder:
    if not is_a(module, "torch", "Module") or kind != "image":
        raise InputError(
            f"encoder takes a model's name, a folder, or for images a torch module. It is a {type(module).__name__}, "
            f"and this data has {kind}s."
        )
    from shiftgauge.data.encoders.towers import ModuleTower, width_of

    name = type(module).__name__
    with torch_turn():
        revision, copied = own_modules.register(module)
        return Encoder(name, revision, width_of(ModuleTower(copied, name).eval()), kind, module=copied)


def _reads_texts(name: str, revision: str) -> bool:
    """Whether an image encoder has a side for texts, in the same space."""
    if revision.startswith(own_modules.PREFIX):
        return False
    if not (known := disk_cache.recall("encoders", [key := json.dumps([revision, "reads texts"])])):
        folder = pretrained.locate(name, revision)
        config = pretrained.settings(folder, "config.json")
        is_paired = {"text_config", "vision_config"} <= config.keys() and "text" in pretrained.kinds(folder)
        is_paired = is_paired and getattr(_tower(name, revision, "text", _VERSION, False), "kind", None) == "text"
        disk_cache.keep("encoders", known := {key: bytes([is_paired])})
    return bool(known[key][0])


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)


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
def _tower(name: str, revision: str, kind: Kind, version: int, may_halve: bool) -> Any:
    from shiftgauge.data.encoders.towers import fresh_tower

    tower = fresh_tower(name, revision, kind, version)
    if may_halve and sum(weights.numel() for weights in tower.parameters()) >= _BFLOAT16_FROM:
        tower.model.bfloat16()
    return tower


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
