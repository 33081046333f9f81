"""A slide is no fault: a new population in which a normal column has another mean, and the others follow it.

Reweighting a normal density by exp(a x) moves it and keeps its shape, and exp(a x^2) makes it narrower or wider. So
where a column is normal and goes with no other, a line and a new population are one distribution, and no amount of rows
can tell them apart.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, ndtr

from shiftgauge.core.types import Array
from shiftgauge.stats.faults.base import AT_ANY_LEVEL, Candidates, ColumnFault
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.likelihood import SCREENING, log_likelihoods
from shiftgauge.stats.faults.lines import Line, has_scale

# A slide fits as well as a fault unless its log-likelihood is lower by this much.
_AS_WELL = 6.0
# Its chance halves at a move of so many standard deviations, and then falls with this power.
_FAR, _STEEP = 3.7, 10
# The chance of a new spread, if it is more than a slight one and its ratio to the old lies in this range.
_A_SPREAD, _SLIGHT, _NARROWEST, _WIDEST = 1e-3, 0.12, 0.15, 1.6


def candidates(cells: Cells) -> Candidates | None:
    """A normal column with the target's mean and its own spread."""
    if not has_scale(cells.bins):
        return None
    source, target = cells.bins.known
    if not _NARROWEST < (ratio := target.std() / source.std()) < _WIDEST or abs(np.log(ratio)) < _SLIGHT:
        return None
    chance = np.array([_A_SPREAD * _is_near(cells)])
    return Candidates([Line(cells.column)], np.zeros(1), chance, _normal(cells, target.std())[None], AT_ANY_LEVEL)


def matched(cells: Cells, faults: Sequence[ColumnFault], likelihoods: Array) -> Array:
    """For each fault, the chance that it is an offset which a slide fits as well."""
    offsets = np.array([isinstance(each, Line) and each.factor == 1 for each in faults], float)
    if not offsets.any():
        return offsets
    as_a_slide = log_likelihoods(cells, _normal(cells, cells.bins.known[0].std())[None], SCREENING).max()
    return np.asarray(offsets * _is_near(cells) * expit(as_a_slide - likelihoods + _AS_WELL))


def _is_near(cells: Cells) -> float:
    source, target = cells.bins.known
    return float(expit(-_STEEP * np.log(abs(target.mean() - source.mean()) / (_FAR * source.std()) + 1e-9)))


def _normal(cells: Cells, deviation: float) -> Array:
    """(bins, context bins): the shares if the column is normal with the target's mean, and its context is as it was."""
    bins, (source, target) = cells.bins, cells.bins.known
    marginal = np.diff(ndtr((bins.edges - target.mean()) / deviation), prepend=0, append=1)
    # Each bin has the contexts of the source's rows that are nearest to it: its own, or else those at the edge.
    ranks = np.searchsorted(source, np.concatenate([[-np.inf], bins.edges, [np.inf]]))
    middles, reach = (ranks[:-1] + ranks[1:]) // 2, max(len(source) // 8, 1)
    starts = (middles - reach).clip(0, max(len(source) - 2 * reach, 0))
    contexts = cells.cumulative[np.minimum(starts + 2 * reach, len(source))] - cells.cumulative[starts]
    known = 1 - cells.expected[-1].sum()
    return np.vstack([known * marginal[:, None] * contexts / contexts.sum(axis=1, keepdims=True), cells.expected[-1]])
