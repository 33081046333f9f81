"""Columns that give the source's labels away. The scores and their limits are this library's own heuristic."""

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import subsample

# A column is a leak if guessing the commonest class makes at least so many times as many errors as it does.
_FEWER_ERRORS = 50
# A column with so few values is a code.
_FEW_VALUES = 10
# A column whose ranks follow the label's more closely than this is no measurement of it, but the label itself.
_COPY_CORRELATION = 1 - 1e-5
_RANKED_ROWS = 3000


def find_leak(values: Array, y: Array) -> float | None:
    """If a column's states give a class away, the share of the rows in which they do.

    The states of a column of many numbers are: missing, its commonest value, and any other.
    """
    states = pd.factorize(values, use_na_sentinel=False)[0]
    counts = np.bincount(y)
    if states.max() >= min(max(_FEW_VALUES, 2 * len(counts)), len(y) / 5):
        missing = np.isnan(values)
        mode = np.bincount(states, ~missing).argmax()
        states = np.select([missing, states == mode], [2, 1], default=0)
    table = np.zeros((states.max() + 1, len(counts)))
    np.add.at(table, (states, y), 1)
    errors = len(y) - table.max(axis=1).sum()
    return float(1 - errors / len(y)) if len(y) - counts.max() >= _FEWER_ERRORS * (errors + 0.5) else None


def find_copy(values: Array, y: Array) -> float | None:
    """If a column is a monotone function of a numeric label, their rank correlation."""
    ranks = [pd.Series(each[subsample(y, _RANKED_ROWS)]).rank().to_numpy() for each in (np.nan_to_num(values), y)]
    if min(len(np.unique(each)) for each in ranks) <= _FEW_VALUES:
        return None
    correlation = abs(float(np.corrcoef(ranks)[0, 1]))
    return correlation if correlation > _COPY_CORRELATION else None
