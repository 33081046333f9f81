"""A slide is no fault: a new population in which a normal column has another mean, and the others follow it.

Reweighting a normal density by exp(a x) moves it and keeps its shape, and exp(a x^2) makes it narrower or wider. So
where a column is normal and goes with no other, a line and a new population are one distribution, and no amount of rows
can tell them apart. Where its logarithm is normal, the same goes for a new unit.
"""

import numpy as np
from scipy.special import expit, ndtr

from shiftgauge.core.types import Array
from shiftgauge.stats.faults.base import AT_ANY_LEVEL, Candidates, ColumnFault
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.likelihood import log_likelihoods
from shiftgauge.stats.faults.lines import Line, has_scale
from shiftgauge.stats.normal_scale import NormalScale

# A slide fits as well as a fault if their log-likelihoods are within this much, and is then the cause this often.
_AS_WELL, _A_POPULATION = 6.0, 0.55
# Its chance halves at a move of so many standard deviations, and then falls with this power.
_FAR, _STEEP = 3.7, 10
# On a scale that makes it a factor, it halves at this one too, however wide the column.
_MOST_GROWTH = 2.5
# A bin's contexts come from at least this share of the source: much where they hardly vary, and little where they do.
_NEAREST = 0.25, 0.02
_AS_IT_IS = NormalScale(1.0, 0.0)
# The chance of a new spread, if it is more than a slight one and its ratio to the old lies in this range.
_A_SPREAD, _SLIGHT, _NARROWEST, _WIDEST = 1e-3, 0.12, 0.15, 1.6


def candidates(cells: Cells) -> Candidates | None:
    """A normal column with the target's mean and its own spread."""
    if not has_scale(cells.bins):
        return None
    source, target = cells.bins.known
    if not _NARROWEST < (ratio := target.std() / source.std()) < _WIDEST or abs(np.log(ratio)) < _SLIGHT:
        return None
    chance = np.array([_A_SPREAD * _is_near(cells, _AS_IT_IS)])
    expected = _normal(cells, _AS_IT_IS, target.std(), _NEAREST[0])
    return Candidates([Line(cells.column)], np.zeros(1), chance, expected[None], AT_ANY_LEVEL)


def chance_instead(cells: Cells, fault: ColumnFault, likelihood: float) -> float:
    """That what looks like this fault, with this log-likelihood at best, is a slide."""
    if not (isinstance(fault, Line) and fault.factor > 0):
        return 0.0
    scale = NormalScale.of(*cells.bins.known)
    source = scale(cells.bins.known[0])
    # Amounts that grow spread out in proportion, and a root takes only a part of that away.
    deviations = {source.std(), source.std() * (1 if scale.power == 1 else _growth(cells, scale) ** scale.power)}
    expected = [_normal(cells, scale, each, share) for each in deviations for share in _NEAREST]
    lead = log_likelihoods(cells, np.array(expected)).max() - likelihood
    chance = _A_POPULATION * expit(lead + _AS_WELL) + (1 - _A_POPULATION) * expit(lead - _AS_WELL)
    return float(chance * _is_near(cells, scale))


def _growth(cells: Cells, scale: NormalScale) -> float:
    before, after = scale.inverse(np.array([scale(each).mean() for each in cells.bins.known]))
    return float(after / before)


def _is_near(cells: Cells, scale: NormalScale) -> float:
    source, target = (scale(each) for each in cells.bins.known)
    far = abs(target.mean() - source.mean()) / (_FAR * source.std())
    if scale.power != 1:
        far = max(far, abs(np.log(_growth(cells, scale))) / np.log(_MOST_GROWTH))
    return float(expit(-_STEEP * np.log(far + 1e-9)))


def _normal(cells: Cells, scale: NormalScale, deviation: float, share: float) -> Array:
    """(bins, context bins): the shares if the column is normal with the target's mean, and its context is as it was."""
    bins, (source, target) = cells.bins, cells.bins.known
    marginal = np.diff(ndtr((scale(bins.edges) - scale(target).mean()) / deviation), prepend=0, append=1)
    # Each bin has the contexts of the source's rows that are nearest to it: its own, or else those at the edge.
    ranks = np.searchsorted(source, np.concatenate([[-np.inf], bins.edges, [np.inf]]))
    sizes = np.maximum(np.diff(ranks), max(int(share * len(source)), 1))
    starts = ((ranks[:-1] + ranks[1:] - sizes) // 2).clip(0, len(source) - sizes)
    contexts = cells.cumulative[starts + sizes] - cells.cumulative[starts]
    known = 1 - cells.expected[-1].sum()
    return np.vstack([known * marginal[:, None] * contexts / contexts.sum(axis=1, keepdims=True), cells.expected[-1]])
