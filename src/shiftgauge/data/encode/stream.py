"""Encoding new rows with a saved schema, a bounded number at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.arrays import array_features
from shiftgauge.data.encode.features import Unread, reading_of, write_features
from shiftgauge.data.encode.schema import Column, Schema
from shiftgauge.data.encode.unread import KINDS, with_empty
from shiftgauge.data.encoders.images import ImageFile
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.formats.image_cells import with_image_column
from shiftgauge.data.read.formats.objects import as_columns
from shiftgauge.data.read.inputs import held, pieces
from shiftgauge.data.read.matching import aligned, missing_columns
from shiftgauge.data.read.options import ReadOptions, checked
from shiftgauge.data.read.strays import refuse_strays
from shiftgauge.data.read.table import Expected, Table

_MAX_CHUNK_CELLS = 20_000_000


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows: their features, their cells, their file names if they are images, and their identifiers."""

    X: Matrix
    table: Table
    spelling: Spelling
    names: list[str] | None = None
    ids: pd.Series | None = None


def stream(
    schema: Schema,
    data: Any,
    *,
    chunk_rows: int = 50_000,
    device: str = "auto",
    side: int | None = None,
    **reading: Unpack[ReadOptions],
) -> Iterator[Chunk]:
    """The rows of ``data`` in order, encoded as they would be in the study that made ``schema``.

    With ``side``, images come as ``Pixels`` of that size instead. A Series of column names is one row.
    """
    if isinstance(data, pd.Series) and len(schema.columns) > 1:
        data = pd.DataFrame([data.tolist()], columns=data.index)
    options = checked(reading)
    if chunk_rows < 1:
        raise InputError(f"chunk_rows must be 1 or more, not {chunk_rows}.")
    if schema.form != "sparse":
        chunk_rows = min(chunk_rows, max(1, _MAX_CHUNK_CELLS // schema.width))
    return _chunks(schema, held(data), chunk_rows, device, side, options)


def encode_all(schema: Schema, rows: Any, device: str = "auto") -> Matrix:
    """The features of new raw rows, given in any form that a target may have, all at once."""
    parts = [chunk.X for chunk in stream(schema, rows, device=device)]
    if schema.form == "sparse":
        return sparse.vstack([sparse.csr_matrix((0, schema.width), dtype=np.float32), *parts], format="csr")
    return parts[0] if len(parts) == 1 else np.vstack([np.empty((0, schema.width), np.float32), *parts])


def _chunks(
    schema: Schema, data: Any, rows: int, device: str, side: int | None, options: ReadOptions
) -> Iterator[Chunk]:
    names = [column.name for column in schema.columns]

    def tables() -> Iterator[Table]:
        expected = Expected(schema.header, schema.label, labelled=False)
        seen: set[str] = set()
        for piece in pieces(data, "The data", expected, options, rows):
            yield matched(schema, piece, seen)

    def features_only() -> Iterator[Table]:
        return (replace(t, columns={name: t.columns[name] for name in names}) for t in tables())

    spelling = spelling_of(schema, features_only, options)
    unread = Unread()
    for table in tables():
        if schema.form != "table":
            X = array_features(schema, as_array(table, schema))
            for some in (slice(start, start + rows) for start in range(0, X.shape[0], rows)):
                yield Chunk(X[some], table if X.shape[0] <= rows else table.take(some), spelling)
            continue
        for start in range(0, len(table), rows):
            part = table if len(table) <= rows else table.take(slice(start, start + rows))
            images = [part.columns[c.name] for c in schema.columns if c.kind == "image"]
            yield Chunk(
                encode(schema, part, spelling, unread, device) if side is None else _pixels(images[0], side),
                part,
                spelling,
                [str(image) for image in images[0]] if images else None,
                None if schema.identifier is None else part.columns.get(schema.identifier),
            )
    unread.report()


def spelling_of(schema: Schema, parts: Callable[[], Iterable[Table]], options: ReadOptions) -> Spelling:
    """How new rows are read: by their own cells, then by the options, and then as the schema's were."""
    return Spelling(
        parts,
        options.get("decimal", schema.decimal),
        options.get("dayfirst", schema.dayfirst),
        options.get("time_format", schema.time_format),
    )


def _pixels(cells: pd.Series, side: int) -> Pixels:
    if not all(isinstance(cell, ImageFile) for cell in cells):
        raise InputError("This model was fine-tuned on images. Pass a folder or a zip of them.")
    return Pixels(cells.tolist(), side)


def matched(
    schema: Schema, table: Table, seen: set[str], on_absent: Callable[[Table, str], None] | None = None
) -> Table:
    """A piece under the schema's names, without its labels. ``seen`` gathers the columns of the pieces so far.

    Args:
        on_absent: if given, it is told of each column that the piece lacks, which is then taken as empty.
    """
    if schema.form != "table":
        return table
    names = [column.name for column in schema.columns]
    for image in (column.name for column in schema.columns if column.kind == "image"):
        table = with_image_column(table, image)
    if table.array is not None and table.array.ndim == 1 and len(names) > 1:
        table = replace(table, array=table.array[None])
    table = aligned(as_columns(table), schema.header, schema.label, names).without(schema.label)
    # JSON rows may leave out a key that earlier rows had.
    for name in seen.difference(table.columns):
        table.columns[name] = pd.Series([None] * len(table), name=name)
    seen.update(table.columns)
    if on_absent is not None and any(name in table.columns for name in names):
        for column in (each for each in schema.columns if each.name not in table.columns and each.kind in KINDS):
            on_absent(table, column.name)
            table = with_empty(table, [column.name])
    if missing := [name for name in names if name not in table.columns]:
        raise missing_columns(table, missing, schema.header, "The model needs every column that it learnt from.")
    refuse_strays(table)
    return table


def as_array(table: Table, schema: Schema) -> Table:
    """Columns of numbers as the array that the schema was made from."""
    if table.array is not None:
        return table
    table = table.without(schema.label)
    spelling = Spelling(lambda: [table], None, None)
    readings = [Part(table, name, spelling).numbers for name in table.columns]
    if not readings or any(reading.words for reading in readings):
        raise InputError(f"{table.where} must hold only numbers: the model learnt from an array. Pass one.")
    return Table(table.where, array=np.column_stack([reading.values for reading in readings]))


def encode(
    schema: Schema, table: Table, spelling: Spelling, unread: Unread, device: str, *, lenient: bool = False
) -> Array:
    """The features of a matched table. If it is ``lenient``, words in place of numbers are missing values."""
    X = np.zeros((len(table), schema.width), np.float32)
    for column in schema.columns:
        part = Part(table, column.name, spelling)
        write_features(column, part, X, device)
        unread.add(column, part)
        if not lenient:
            refuse_words(column, part)
    return X


def refuse_words(column: Column, part: Part) -> None:
    """Refuse a column of numbers or dates that has become one of words."""
    if column.kind in ("number", "date") and reading_of(column, part).words > max(len(part.table) / 2, 9):
        raise InputError(
            f"{part.table.where}, column {column.name!r}: the model needs {column.kind}s, and most cells are "
            f"words such as {part.probe[0][:40]!r}. Write the column as it was in the source."
        )
