"""The frame that every public call runs in."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.core import libraries, notes, parallel, progress
from shiftgauge.core.outputs import PathLike
from shiftgauge.data.encoders.frozen import GivenEncoder
from shiftgauge.data.read.locations import Location
from shiftgauge.models import named
from shiftgauge.storage.model.model import Model
from shiftgauge.storage.outputs import check_file_output

_MOST_SOURCES = 1000


@contextmanager
def call(quiet: bool, scheduler: str | None) -> Iterator[notes.Log]:
    """The frame of one public call: its notes, its progress bars, its cluster and its libraries' settings."""
    with (
        notes.collect() as log,
        progress.shown(quiet),
        parallel.cluster(scheduler),
        libraries.shared_settings,
        np.errstate(all="warn", under="ignore"),
    ):
        yield log


def check_outputs(outputs: list[PathLike | None], inputs: Sequence[PathLike], sheet: PathLike | None = None) -> None:
    """Refuse, before any work, output files that cannot be written, or that clash with an input or each other."""
    given = [path for path in outputs if path is not None]
    for number, path in enumerate(given):
        check_file_output(path, [*inputs, *given[:number]])
    if sheet is not None:  # Whoever writes it checks that it replaces no labels.
        check_file_output(sheet, [*inputs, *given], replaces="sheet")


def opened_encoder(given: GivenEncoder) -> GivenEncoder:
    """The module that MODULE:NAME stands for. Anything else stays as it is."""
    return named.imported(given) if named.is_import(given) else given


def paths_in(*inputs: Any) -> tuple[Path, ...]:
    """Every file and folder that the inputs name, or were loaded from."""
    paths: list[Path] = []
    for given in inputs:
        if named.is_import(given):
            paths += paths_in(named.file_of(given))
        elif isinstance(given, str | os.PathLike):
            paths.append(Path(Location.of(given)).absolute())
        elif isinstance(given, Model):
            paths += given._folders
        elif isinstance(given, Mapping | list | tuple) and len(given) <= _MOST_SOURCES:
            parts = given.values() if isinstance(given, Mapping) else given
            paths += paths_in(*filter(_may_name_files, parts))
    return tuple(paths)


def _may_name_files(part: Any) -> bool:
    """Whether an entry of a list may be a path or a pair that holds one, and not a row or a text."""
    if not isinstance(part, str):
        return isinstance(part, tuple | os.PathLike)
    return os.path.lexists(os.path.expanduser(part)) or ("*" in part and " " not in part)  # noqa: PTH111
