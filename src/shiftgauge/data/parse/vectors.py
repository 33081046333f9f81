"""Columns with a vector in each cell: embeddings, token ids, windows of readings."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.read.table import Table

# As JSON, Python and NumPy write a vector. Two numbers in brackets are more often a range.
_WRITTEN = re.compile(r"\[\s*(?:[-+.\deE]+[,\s]+){2,}[-+.\deE]+\s*\]")
_PROBE = 100


def vector(cell: Any) -> Array | None:
    """The numbers in a cell, if it holds an array or a list of them, or spells one."""
    try:
        if isinstance(cell, str):
            words = re.findall(r"[^][,\s]+", cell) if _WRITTEN.fullmatch(cell) else None
            return None if words is None else np.asarray(pd.to_numeric(words))
        if not isinstance(cell, list | tuple) and not getattr(cell, "ndim", 0):
            return None
        array = np.asarray(cell.detach().cpu() if hasattr(cell, "detach") else cell)
        array = np.array(array.tolist()) if array.dtype == object else array  # Arrow nests arrays in arrays.
    except ValueError:
        return None
    return array if array.size and array.dtype.kind in "biuf" else None


def vector_shape(series: pd.Series) -> tuple[int, ...] | None:
    """The commonest shape of a column's cells, or for sequences the largest, if nearly all are vectors."""
    filled = series.dropna()
    cells = [vector(cell) for cell in filled.iloc[:: len(filled) // _PROBE + 1]]
    found = [cell for cell in cells if cell is not None]
    if len(found) <= 0.8 * len(cells):
        return None
    if _is_sequence(found[0]):
        return max(found, key=np.size).shape
    shape, count = Counter(cell.shape for cell in found).most_common(1)[0]
    return shape if count > 0.8 * len(cells) else None


def _is_sequence(numbers: Array) -> bool:
    """Token ids and windows may be of any length, and an embedding may not."""
    return numbers.dtype.kind != "f" or numbers.ndim > 1


def flat_vectors(table: Table, name: str, width: int) -> Array:
    """A column's vectors as rows of float32, with NaN for empty cells, infinities, and past a sequence's end."""
    series = table.columns[name]
    rows = np.full((len(series), width), np.nan, np.float32)
    for row, cell in series.dropna().items():
        if (numbers := vector(cell)) is None and str(cell) == "[]":
            continue
        if numbers is None or (numbers.size != width and not _is_sequence(numbers)):
            holds = "no vector of numbers" if numbers is None else f"{numbers.size:,} numbers"
            raise InputError(
                f"{table.where}, {table.place(row)}: the column {name!r} holds {holds}, where the source's cells "
                f"hold {width:,}. Give every cell the same length, or pass --drop {name!r}."
            )
        rows[row, : numbers.size] = numbers.ravel()[:width]
    return np.where(np.isinf(rows), np.nan, rows)
