"""Anything that may be passed as a source or a target, as tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.data.read.files import joined, read_file, stem
from shiftgauge.data.read.objects import from_object, label_series
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.table import Expected, Table


def is_path(given: object) -> bool:
    """Whether an input names a file or folder."""
    return isinstance(given, str | os.PathLike)


def named_sources(sources: Any) -> dict[str, Any]:
    """Each source under a name of its own."""
    if isinstance(sources, Mapping):
        named = {str(name): source for name, source in sources.items()}
    elif isinstance(sources, list | tuple) and all(map(is_path, sources)):
        named = dict(zip(_path_names([Path(source) for source in sources]), sources, strict=True))
    elif isinstance(sources, list) and all(hasattr(s, "columns") or _is_pair(s) for s in sources):
        named = {f"source {i}": source for i, source in enumerate(sources, 1)}
    elif isinstance(sources, list) and len(sources) == 2 and np.ndim(sources[1]) == 1:
        named = {"source": tuple(sources)}
    else:
        named = {name_of(sources, "source"): sources}
    if not named:
        raise InputError("No source was given. Pass at least one table with labels.")
    return named


def name_of(given: object, role: str) -> str:
    """A file's stem, or the role of data that has no name."""
    return stem(Path(given)) if isinstance(given, str | os.PathLike) else role


def _path_names(paths: list[Path]) -> list[str]:
    for name in (stem, lambda p: p.name, lambda p: f"{p.resolve().parent.name}/{stem(p)}", str):
        names = [name(path) for path in paths]
        if len(set(names)) == len(names):
            return names
    return [f"{stem(path)} ({i})" for i, path in enumerate(paths, 1)]


def _is_pair(given: object) -> bool:
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    rows = given[0]
    return hasattr(rows, "shape") or is_path(rows) or isinstance(rows, list | tuple | Mapping)


def pieces(
    given: Any, where: str, expected: Expected, reading: ReadOptions, rows: int | None = None
) -> Iterator[Table]:
    """An input in pieces, without any labels that were passed beside it."""
    given = given[0] if _is_pair(given) else given
    if is_path(given):
        yield from read_file(Path(given).expanduser(), expected, reading, rows)
    else:
        yield from_object(given, where)


def load(given: Any, where: str, expected: Expected, reading: ReadOptions) -> Table:
    """A whole input. The second half of an (X, y) pair is looked at only if labels are expected."""
    table = joined(list(pieces(given, where, expected, reading)))
    if _is_pair(given) and expected.labelled:
        return replace(table, labels=label_series(given[1], len(table), table.where))
    return table
