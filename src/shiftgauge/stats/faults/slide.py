"""A slide is no fault: a new population in which a normal column has another mean, and the others follow it.

Reweighting a normal density by exp(a x) moves it and keeps its shape, however far. So where a column is normal and goes
with no other, an offset and a new population are one distribution, and no amount of rows can tell them apart.
"""

import numpy as np
from scipy.special import ndtr

from shiftgauge.core.types import Array
from shiftgauge.stats.faults.cells import Cells


def expected(cells: Cells) -> Array:
    """(bins, context bins): the shares if the column is normal with the target's mean, and its context is as it was."""
    bins, (source, target) = cells.bins, cells.bins.known
    marginal = np.diff(ndtr((bins.edges - target.mean()) / source.std()), prepend=0, append=1)
    # Each bin has the contexts of the source's rows that are nearest to it: its own, or else those at the edge.
    ranks = np.searchsorted(source, np.concatenate([[-np.inf], bins.edges, [np.inf]]))
    middles, reach = (ranks[:-1] + ranks[1:]) // 2, max(len(source) // 8, 1)
    starts = (middles - reach).clip(0, max(len(source) - 2 * reach, 0))
    contexts = cells.cumulative[np.minimum(starts + 2 * reach, len(source))] - cells.cumulative[starts]
    known = 1 - cells.expected[-1].sum()
    return np.vstack([known * marginal[:, None] * contexts / contexts.sum(axis=1, keepdims=True), cells.expected[-1]])
