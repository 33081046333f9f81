"""A selection is no fault: the target has more of one category, in rows like the source's that have it.

It is the commonest change there is, and needs no other column to have moved. Where the category goes with no other
column, it is one distribution with a value frozen in some rows.
"""

import numpy as np

from shiftgauge.stats.faults.base import AT_ANY_LEVEL, Candidates
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.frozen import Frozen, commonest_gain

# The chance of this share of the category, which halves once its odds have grown by this ratio; and that it is all.
_A_SHARE, _LARGE_RATIO, _EVERY_ROW = 3e-2, 20, 2e-4


def candidates(cells: Cells) -> Candidates | None:
    """Of the category that has gained most."""
    if not cells.bins.is_code or (value := commonest_gain(cells.bins)) is None:
        return None
    own = np.arange(len(cells.bins)) == cells.bins(np.array([value]))
    before, after = float(cells.expected[own].sum()), float(cells.observed[own].sum())
    if not 0 < before < after:
        return None
    expected = cells.expected * np.where(own, after / before, (1 - after) / (1 - before))[:, None].clip(min=0)
    inverse_ratio = before * (1 - after) / (after * (1 - before))
    chance = _EVERY_ROW if after > 1 - 1e-9 else _A_SHARE * inverse_ratio / (inverse_ratio + 1 / _LARGE_RATIO)
    fault = Frozen(cells.column, (value,), 0.0, before, after)
    return Candidates([fault], np.zeros(1), np.array([chance]), expected[None], AT_ANY_LEVEL)
