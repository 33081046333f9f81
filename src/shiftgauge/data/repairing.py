"""The user's own rows with repairs applied, and every other cell as it was."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shiftgauge.data.encode.repairs import Name, Repair
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.stream import spelling_of
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.raw import raw_columns
from shiftgauge.data.read.inputs import load
from shiftgauge.data.read.matching import aligned, missing_columns
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.table import Expected, Table


def repaired(rows: Any, schema: Schema, repairs: Sequence[Repair], reading: ReadOptions) -> Any:
    """A copy of a frame or an array as what it is. A file, or any other table, comes as a pandas frame."""
    if isinstance(rows, np.ndarray):
        flat = pd.DataFrame(rows.reshape(len(rows), -1))
        mended = repaired(flat, schema, repairs, reading).to_numpy()
        return mended.reshape(rows.shape).astype(np.result_type(rows.dtype, mended.dtype))
    if isinstance(rows, pd.DataFrame):
        table = Table("The input", {str(name): cells.reset_index(drop=True) for name, cells in rows.items()})
        copy, names = rows.copy(), list(table.columns)
        for name, cells in mended_columns(table, schema, repairs, reading).items():
            copy.isetitem(names.index(name), cells.set_axis(rows.index))
        return copy
    table = read_rows(rows, schema, reading)
    if table.array is not None:
        return repaired(table.array, schema, repairs, reading) if repairs else table.array.copy()
    changed = mended_columns(table, schema, repairs, reading)
    if isinstance(rows, pa.Table):
        for name, cells in changed.items():
            rows = rows.set_column(rows.column_names.index(name), name, pa.array(cells))
        return rows
    if table.container == "polars":
        import polars

        return rows.with_columns(polars.Series(name, pa.array(cells)) for name, cells in changed.items())
    return typed(with_columns(table, changed), schema, reading)


def read_rows(rows: Any, schema: Schema, reading: ReadOptions) -> Table:
    """Any rows, with all of their columns."""
    return load(rows, "The input", Expected(schema.header, schema.label, labelled=schema.form == "table"), reading)


def mended_columns(
    table: Table, schema: Schema, repairs: Sequence[Repair], reading: ReadOptions
) -> dict[str, pd.Series]:
    """The columns that the repairs change, under the table's own names."""
    own: dict[Name, str] = {name: name for name in table.columns}
    if schema.form == "table" and repairs:
        as_source = aligned(table, schema.header, schema.label, [column.name for column in schema.columns])
        own = dict(zip(as_source.columns, table.columns, strict=True))
    spelling = spelling_of(schema, lambda: [table], reading)
    changed: dict[str, pd.Series] = {}
    for repair in repairs:
        if missing := [str(name) for name in repair.columns if str(name) not in own]:
            raise missing_columns(table, missing, schema.header, "The repair is of that column.")
        current = with_columns(table, changed)
        parts = {name: Part(current, own[str(name)], spelling) for name in repair.columns}
        changed |= {own[str(name)]: cells for name, cells in repair.mended_cells(parts).items()}
    return changed


def with_columns(table: Table, changed: dict[str, pd.Series]) -> Table:
    """The table with these columns in place of its own."""
    renamed = {name: cells.rename(table.columns[name].name) for name, cells in changed.items()}
    return replace(table, columns=table.columns | renamed, padded=table.without(*changed).padded)


def typed(table: Table, schema: Schema, reading: ReadOptions) -> pd.DataFrame:
    """A table as a frame. A text file's numbers become numbers, as they would for a model."""
    kinds = {column.name: column.kind for column in schema.columns}
    spelling = spelling_of(schema, lambda: [table], reading)
    parts = [Part(table, name, spelling) for name in table.columns]
    columns = {each.cells.series.name: raw_columns(kinds.get(each.name) or _kind_of(each), [each])[0] for each in parts}
    return pd.DataFrame(columns).set_axis(pd.RangeIndex(len(table)) if table.index is None else table.index)


def _kind_of(part: Part) -> str:
    """Of a column that is no feature, such as a score: a number only if every cell that is filled in is one."""
    if not part.table.untyped:
        return "apart"
    cells = part.cells.series.astype(object).replace("", None)
    return "number" if pd.to_numeric(cells, errors="coerce").count() == cells.count() > 0 else "apart"
