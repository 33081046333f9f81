"""A cut is no fault: the target lies just beyond the source in a column, as the next months or ages do."""

import numpy as np

from shiftgauge.stats.faults.base import Candidates
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.lines import Line, has_scale
from shiftgauge.stats.moves import cut_score

_CHANCE, _LEAST_SCORE, _MOST_SHARED = 0.3, 0.6, 0.02
# If one side is so many times as wide as the other, a new unit is what makes them meet.
_WIDER = 8
# The share of the source's rows that lie at its edge.
_EDGE = 0.25


def candidates(cells: Cells) -> Candidates | None:
    """The target's values as they are, with the context of the source's rows that lie nearest to them."""
    bins = cells.bins
    if not has_scale(bins) or (score := cut_score(*bins.known)) < _LEAST_SCORE:
        return None
    narrow, wide = sorted(np.ptp(np.quantile(each, [0.25, 0.75])) for each in bins.known)
    if 0 < _WIDER * narrow < wide:
        return None
    if np.minimum(cells.expected.sum(axis=1), cells.observed.sum(axis=1))[:-1][bins.is_level[:-1]].sum() > _MOST_SHARED:
        return None  # A cut does not go through a common value, as a new sign does through a count's zeros.
    rows = bins.order[:: 1 if bins.known[1].mean() < bins.known[0].mean() else -1][: int(_EDGE * len(bins.order)) + 1]
    context = np.bincount(cells.of_source[rows], minlength=cells.width) / len(rows)
    expected = np.outer(cells.observed.sum(axis=1), context)
    return Candidates([Line(cells.column)], np.zeros(1), np.array([_CHANCE * score**6]), expected[None])
