"""Rows of any kind of data as a table that a person can read."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.vectors import vector
from shiftgauge.models.rows import dense

_MOST_COLUMNS, _MOST_FEATURES, _MOST_OF_A_VECTOR = 500, 20, 6


def readable(domain: Domain, rows: Array, schema: Schema) -> pd.DataFrame:
    """The rows at these positions. Pixels have no columns to show; wide arrays show their largest values."""
    if isinstance(domain.raw, pd.DataFrame):
        table = domain.raw.iloc[rows, :_MOST_COLUMNS].reset_index(drop=True).rename(columns=str)
        vectors = [column.name for column in schema.columns if column.kind == "block" and column.name in table]
        return table.assign(**{name: table[name].map(_vector_start) for name in vectors})
    if schema.image_shape is not None:
        return pd.DataFrame(index=range(len(rows)))
    if schema.form == "sparse" or schema.width > _MOST_COLUMNS:
        return pd.DataFrame({"largest features": [_largest(domain.X[row : row + 1], schema) for row in rows]})
    return pd.DataFrame(dense(domain.raw[rows]).reshape(len(rows), -1)).rename(columns=str)


def names_of(domain: Domain, schema: Schema, ids: pd.Series | None) -> dict[str, Any]:
    """What every row goes by, as text: its identifier, and its image's file."""
    raw = domain.raw.rename(columns=str) if isinstance(domain.raw, pd.DataFrame) else pd.DataFrame()
    names = [schema.identifier, *(column.name for column in schema.columns if column.kind == "image")]
    found = {str(name): raw[name] for name in names if name in raw} | ({} if ids is None else {str(ids.name): ids})
    return {name: as_texts(series) for name, series in found.items()}


def as_texts(series: pd.Series) -> Any:
    """A column as it reads: beside a missing value, 12 stays 12."""
    cells = Cells(series)
    return pd.array(cells.spread([*cells.texts[:-1], None], object), "string")


def _vector_start(cell: object) -> str | None:
    if (numbers := vector(cell)) is None:
        return None
    shown = [f"{number:.6g}" for number in numbers.flat[:_MOST_OF_A_VECTOR]]
    return f"[{', '.join(shown + ['...'] * (numbers.size > len(shown)))}]"


def _largest(row: Matrix, schema: Schema) -> str:
    row, names = sparse.csr_matrix(row), schema.kept or range(schema.width)
    order = np.argsort(-np.abs(row.data), kind="stable")[:_MOST_FEATURES]
    return " ".join(f"[{names[row.indices[i]]}] {row.data[i]:.4g}" for i in order)
