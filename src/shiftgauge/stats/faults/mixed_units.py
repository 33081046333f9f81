"""A far larger or smaller unit in only some rows. It has no repair, as values do not always tell those apart."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.features import column_values
from shiftgauge.stats.faults.base import Candidates, ColumnFault, Kind
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.lines import has_scale

_FACTORS = np.array([10, 12, 24, 60, 100, 1e3, 3600, 1e6])
_SHARES = 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9
# The largest or the smallest sizes must have moved by this factor. A population imitates this share of the prior.
_MOVED, _IMITATED = 4.0, 1e-3


@dataclass(frozen=True, eq=False)
class MixedUnits(ColumnFault):
    """A ``share`` of the rows are multiplied by the ``factor``: those whose size lies beyond the ``edge``, roughly."""

    factor: float
    share: float
    edge: float

    @property
    def kind(self) -> Kind:
        return "rescaled"

    def describe(self) -> str:
        how = f"multiplied by {self.factor:.10g}" if self.factor > 1 else f"divided by {1 / self.factor:.10g}"
        return f"is in another unit in about {self.share:.0%} of the target's rows: {how}"

    def lost(self, X: Array) -> Array:
        sizes = np.abs(column_values(self.column, X))
        return np.asarray((sizes > 0) & (sizes >= self.edge if self.factor > 1 else sizes <= self.edge), float)

    def strikes(self, X: Array) -> Array:
        return np.full(len(X), self.share)


def candidates(cells: Cells) -> Candidates | None:
    """The two customary factors that are nearest to how far the sizes have moved, in each share."""
    if not has_scale(cells.bins):
        return None
    source, target = (np.abs(each[each != 0]) for each in cells.bins.known)
    low, high = np.log(np.quantile(target, [0.04, 0.96]) / np.quantile(source, [0.04, 0.96]))
    if abs(move := high if high > -low else low) < np.log(_MOVED):
        return None
    factors = _FACTORS[np.argsort(np.abs(np.log(_FACTORS) - abs(move)), kind="stable")[:2]] ** np.sign(move)
    struck = cells.under_lines(factors, np.zeros(2))
    edges = np.quantile(target, [1 - share if move > 0 else share for share in _SHARES]).tolist()
    faults = [MixedUnits(cells.column, f, *each) for f in factors.tolist() for each in zip(_SHARES, edges, strict=True)]
    expected = np.array([share * own + (1 - share) * cells.expected for own in struck for share in _SHARES])
    prior = np.full(len(faults), 1 / (2 * len(_FACTORS) * len(_SHARES)))
    return Candidates(faults, prior, _IMITATED * prior, expected)
