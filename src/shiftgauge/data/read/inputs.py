"""Anything that may be passed as a source or a target, as tables."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import note
from shiftgauge.data.read.files import stem
from shiftgauge.data.read.formats.arrow import fetched, is_stream
from shiftgauge.data.read.formats.datasets import are_inputs, gathered, is_dataset, rows_and_labels
from shiftgauge.data.read.formats.image_cells import image_list
from shiftgauge.data.read.formats.images import has_image_suffix
from shiftgauge.data.read.formats.objects import from_object, label_series
from shiftgauge.data.read.locations import Location
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.parts import joined, read_location
from shiftgauge.data.read.strays import without_blank_rows
from shiftgauge.data.read.table import EmptyInput, Expected, Table


def is_path(given: object) -> bool:
    """Whether an input names a file, a folder, a pattern or a URL."""
    return isinstance(given, str | os.PathLike)


def named_sources(sources: Any) -> dict[str, Any]:
    """Each source under a name of its own."""
    if isinstance(sources, Mapping):
        named = {str(name): source for name, source in sources.items()}
    elif isinstance(sources, list | tuple) and all(map(is_path, sources)):
        if len(sources) > 1 and all(has_image_suffix(os.fspath(source)) for source in sources):
            raise InputError("The source's images need labels. Pass a pair (paths, labels), or their folder.")
        named = dict(zip(_path_names([Path(Location.of(source)) for source in sources]), sources, strict=True))
    elif isinstance(sources, list) and all(map(_is_whole_source, sources)):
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
    return stem(Path(Location.of(given))) if isinstance(given, str | os.PathLike) else role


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
    return is_stream(rows) or hasattr(rows, "shape") or is_path(rows) or isinstance(rows, list | tuple | Mapping)


def _is_whole_source(given: Any) -> bool:
    return hasattr(given, "columns") or _is_pair(given) or is_stream(given) or is_dataset(given)


def held(given: Any) -> Any:
    """The input in a form that can be read twice: a stream is fetched whole."""
    if _is_pair(given):
        return held(given[0]), given[1]
    return fetched(given) if is_stream(given) else given


def pieces(
    given: Any, where: str, expected: Expected, reading: ReadOptions, rows: int | None = None
) -> Iterator[Table]:
    """An input in pieces. Labels that were passed beside it are looked at only if they are expected."""
    given = gathered(given, where) if (batched := is_dataset(given)) else given
    labels = None
    if isinstance(given, tuple) and (batched or _is_pair(given) or are_inputs(given)):
        given, labels = rows_and_labels(given, where, expected, batched=batched)
    if labels is not None:
        table = load(given, where, expected, reading)
        yield replace(table, labels=label_series(labels, len(table), table.where))
    elif is_path(given):
        location = Location.of(given)
        yield from (replace(each, folder=location.folder) for each in read_location(location, expected, reading, rows))
    else:
        yield image_list(given, where) or from_object(given, where)


def pieces_if_any(given: Any, where: str, expected: Expected, reading: ReadOptions, rows: int) -> Iterator[Table]:
    """An input in pieces, like ``pieces``, except that an input with no rows gives none."""
    try:
        yield from filter(len, map(without_blank_rows, pieces(given, where, expected, reading, rows)))
    except EmptyInput:
        note(f"{_shown(given, where)} holds no rows.")


def load(given: Any, where: str, expected: Expected, reading: ReadOptions) -> Table:
    """A whole input, without its blank rows."""
    return without_blank_rows(joined(list(pieces(given, where, expected, reading)), _shown(given, where)), noted=True)


def _shown(given: Any, where: str) -> str:
    return Location.of(given).name if is_path(given) else where
