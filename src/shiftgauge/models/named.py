"""A model that is named by text: an ONNX file, or MODULE:NAME."""

import importlib
import os
import re
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.data.read.files import PICKLES
from shiftgauge.models.kinds.onnx_sessions import open_session

_IMPORT = re.compile(r"([^\W\d][\w./]*):([^\W\d][\w.]*)")


def is_import(given: object) -> bool:
    """Whether ``given`` is text of the form MODULE:NAME, and no file's name."""
    return isinstance(given, str) and _IMPORT.fullmatch(given) is not None and not os.path.lexists(given)


def imported(given: str) -> Any:
    """The object that MODULE:NAME names. As a server does for its app, this looks in the working folder first."""
    name, attribute = given.split(":")
    name = name.removesuffix(".py").replace("/", ".")
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.insert(0, here)  # And it stays, for what the module imports later.
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(name)
    except (Exception, SystemExit) as error:  # The user's own code runs here.
        absent = isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}.")
        hint = " Run from the folder that holds it, or add that to PYTHONPATH." if absent else ""
        raise InputError(f"Cannot import {name} for {given}: {type(error).__name__}: {error}.{hint}") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise InputError(f"The module {name} has no {attribute!r}.{did_you_mean(attribute, vars(module))}") from None


def file_of(given: str) -> str | None:
    """The file that MODULE:NAME was imported from, once it has been."""
    return getattr(sys.modules.get(given.split(":")[0].removesuffix(".py").replace("/", ".")), "__file__", None)


def model_in_file(path: Path) -> Any:
    """The model in a file, which only ONNX can hold without code."""
    if not path.is_file():
        near = did_you_mean(path.name, (each.name for each in path.parent.glob("*")))
        raise InputError(
            f"There is no model at {path}.{near} Pass a saved folder, an .onnx file, a name on the hub, or MODULE:NAME."
        )
    if path.suffix.lower() == ".onnx":
        return open_session(path)
    if path.suffix == ".py":
        raise InputError(f"Name the model inside {path} too, as --model {path.stem}:NAME.")
    what = "a pickle, which could run code and is never loaded" if path.suffix.lower() in PICKLES else "not ONNX"
    loader = "torch.load({!r}, weights_only=False)" if path.suffix in (".pt", ".pth") else "joblib.load({!r})"
    raise InputError(
        f"{path} is {what}. If you trust it, load it yourself in Python:\n"
        f"    model = {(loader if path.suffix.lower() in PICKLES else 'your_loader({!r})').format(str(path))}\n"
        '    shiftgauge.assess(source, target, label="...", model=model)\n'
        "Or put that first line in my_model.py, with its import, and pass --model my_model:model."
    )
