"""A default filled in or a value frozen, in any share of the rows."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.stats.faults.base import Candidates, Kind
from shiftgauge.stats.faults.cells import Bins, Cells
from shiftgauge.stats.faults.filled import Filled, filled_at_random, written

# The chance that it is this value which was filled in.
_THIS_VALUE = 0.3


@dataclass(frozen=True, eq=False)
class Frozen(Filled):
    """Its one value is a number, a date or a category."""

    @property
    def kind(self) -> Kind:
        return "frozen"

    def describe(self) -> str:
        return f"is frozen at {written(self.column, self.values[0])} {self.where}"


def commonest_gain(bins: Bins) -> float | None:
    """The common value whose share of the rows has grown most, if there is one."""
    before, after = (np.bincount(each, minlength=len(bins)) / len(each) for each in (bins.of_source, bins.of_target))
    gains = np.where(bins.is_level, after - before, 0)[: -2 if bins.column.kind == "category" else -1]
    if not len(gains) or gains.max() <= 0:
        return None
    values, counts = np.unique(bins.target[bins.of_target == gains.argmax()], return_counts=True)
    return float(values[counts.argmax()])


def candidates(cells: Cells) -> Candidates | None:
    """That value, in as many rows as it has gained."""
    value = commonest_gain(cells.bins)
    return None if value is None else filled_at_random(Frozen, cells, np.array([value]), _THIS_VALUE)
