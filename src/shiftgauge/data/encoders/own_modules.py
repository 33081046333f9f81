"""The user's torch modules that serve as encoders. No file holds their code, so they are known by a digest."""

import copy
import hashlib
from typing import Any
from weakref import WeakValueDictionary

from shiftgauge.core.errors import InputError

# What the revision of such an encoder starts with.
PREFIX = "sha256-torch:"
_IN_USE: WeakValueDictionary[str, Any] = WeakValueDictionary()


def register(module: Any) -> tuple[str, Any]:
    """The module's revision, and a copy of it, which ``registered`` finds for as long as the caller keeps it."""
    import torch

    copied = copy.deepcopy(module).float().cpu().eval()
    digest = hashlib.sha256(type(module).__name__.encode())
    for tensor in copied.state_dict().values():
        digest.update(tensor.contiguous().flatten().view(torch.uint8).numpy().tobytes())
    _IN_USE[revision := PREFIX + digest.hexdigest()] = copied
    return revision, copied


def registered(name: str, revision: str) -> Any:
    """The module of this revision."""
    if (module := _IN_USE.get(revision)) is None:
        raise InputError(
            f"The images go through your own torch module, {name}, whose code is not saved. Pass it again as "
            "encoder= or --encoder MODULE:NAME. It must have the very weights that it had then, before any fine-tuning."
        )
    return module
