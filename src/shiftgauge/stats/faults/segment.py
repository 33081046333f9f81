"""A default filled in, or a column emptied, in every row of one segment: one shop, one device or one version."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.stats.faults.base import Candidates
from shiftgauge.stats.faults.cells import Bins, Cells
from shiftgauge.stats.faults.emptied import Emptied
from shiftgauge.stats.faults.filled import Segment
from shiftgauge.stats.faults.frozen import Frozen, commonest_gain

# Nearly all of a segment's target rows must have the value, and this much more than its source rows and the others.
_NEARLY_ALL, _MORE, _FEWEST_ROWS = 0.97, 0.3, 15
# The chance that it is this segment and this value, and that a new population imitates that if the source nearly did.
_THIS_ONE, _IMITATED = 0.02, 0.003


class StruckSegment(NamedTuple):
    """A segment, its rows in each domain, and the value that a column has throughout the target's."""

    segment: Segment
    in_source: Array
    in_target: Array
    value: float


def find_segment(bins: Bins, others: Sequence[Bins]) -> StruckSegment | None:
    """Among the common values of the other columns, the one whose rows have gained most of one value."""
    best, found = float(_FEWEST_ROWS), None
    for value in (commonest_gain(bins), np.nan):
        place = bins(np.array([np.nan if value is None else value]))[0]
        before, after = bins.of_source == place, bins.of_target == place
        if value is None or after.sum() - before.mean() * len(after) < best or after.all():
            continue
        for other in others:
            sizes, had, size, has = (
                np.bincount(each, weights, len(other))[:-1]
                for each, marked in ((other.of_source, before), (other.of_target, after))
                for weights in (None, marked)
            )
            outside = (after.sum() - has) / np.maximum(len(after) - size, 1)
            usual = np.maximum(had / np.maximum(sizes, 1), outside)
            is_struck = other.is_level[:-1] & (sizes > 0) & (size < len(after)) & (has >= _NEARLY_ALL * size)
            gains = np.where(is_struck & (usual < 1 - _MORE), has - usual * size, 0)
            if len(gains) and gains.max() > best:
                level = float(np.quantile(other.target[other.of_target == gains.argmax()], 0.5, method="lower"))
                rows = other.source == level, other.target == level
                if rows[0].any():
                    best, found = gains.max(), StruckSegment(Segment(other.column, level), *rows, value)
    return found


def candidates(cells: Cells, struck: StruckSegment) -> Candidates:
    """The one fault. The ``cells`` have the segment as a context bin of its own."""
    bins = cells.bins
    place = bins(np.array([struck.value]))[0]
    shares = float(struck.in_target.mean()), float(cells.expected[place].sum()), float(cells.observed[place].sum())
    fault = (Emptied if np.isnan(struck.value) else Frozen)(cells.column, (struck.value,), *shares, struck.segment)
    imitated = _THIS_ONE * _IMITATED * np.mean(bins.of_source[struck.in_source] == place)
    expected = cells.with_values(np.where(struck.in_source, struck.value, bins.source))
    return Candidates([fault], np.array([_THIS_ONE]), np.array([imitated]), expected[None])
