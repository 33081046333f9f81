"""From labels that are quantities to numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import as_text, listed
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.labels.placeholders import is_unlabelled
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.table import Table


def read_quantities(table: Table, cells: pd.Series, decimal: str | None, what: str = "label") -> Array:
    """A number for each cell, and NaN for a blank label. Anything else is refused."""
    values, unread = quantities_in(table, cells, decimal)
    unread = unread if what == "label" else np.flatnonzero(np.isnan(values))
    if len(unread):
        raise InputError(not_numbers(table, cells, unread, what))
    return values


def quantities_in(table: Table, cells: pd.Series, decimal: str | None) -> tuple[Array, Array]:
    """Each cell's number, and the rows that are neither a number nor blank. The table settles the decimal mark."""
    name = str(cells.name or "label")
    cells = cells.reset_index(drop=True)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(object)
    whole = replace(table, columns={**table.columns, name: cells})
    values = Spelling(lambda: [whole], decimal, None).numbers(whole, name, Cells(cells)).values.astype(float)
    unparsed = np.flatnonzero(np.isnan(values))
    return values, unparsed[~is_unlabelled(cells.iloc[unparsed])]


def not_numbers(table: Table, cells: pd.Series, unread: Array, what: str = "label") -> str:
    """The error message for the cells at the rows ``unread``, which are not numbers."""
    text = as_text(cells.iloc[unread[0]])
    infinite = "inf" in text.casefold() or "∞" in text or np.isfinite(pd.to_numeric(text, errors="coerce"))
    more = f", nor are {len(unread) - 1:,} more" if len(unread) > 1 else ""
    number = "finite number" if infinite else "number"
    return (
        f"{table.where}, {table.place(int(unread[0]))}: the {what} {listed([text])} is not a "
        f"{number}{more}. Regression needs numbers: correct it, or leave the cell blank."
    )


def require_variety(y: Array, where: str) -> None:
    """Refuse labels that are all one value."""
    if np.ptp(y) == 0:
        raise InputError(
            f"{where} has the single value {y[0]:g} for a label, so there is nothing to predict. Check --label."
        )
