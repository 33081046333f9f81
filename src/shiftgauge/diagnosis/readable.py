"""Rows of any kind of data as a table that a person can read."""

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.schema import Schema

_MOST_COLUMNS, _MOST_FEATURES = 500, 20


def readable(domain: Domain, rows: Array, schema: Schema) -> pd.DataFrame:
    """The rows at these positions. Pixels have no columns to show; wide arrays show their largest values."""
    if isinstance(domain.raw, pd.DataFrame):
        return domain.raw.iloc[rows, :_MOST_COLUMNS].reset_index(drop=True).rename(columns=str)
    if schema.image_shape is not None:
        return pd.DataFrame(index=range(len(rows)))
    if sparse.issparse(domain.raw) or schema.width > _MOST_COLUMNS:
        return pd.DataFrame({"largest features": [_largest(domain.X[row : row + 1]) for row in rows]})
    return pd.DataFrame(np.reshape(domain.raw[rows], (len(rows), -1))).rename(columns=str)


def _largest(row: Matrix) -> str:
    row = sparse.csr_matrix(row)
    order = np.argsort(-np.abs(row.data), kind="stable")[:_MOST_FEATURES]
    return " ".join(f"[{row.indices[i]}] {row.data[i]:.4g}" for i in order)
