"""What a frozen, an emptied and an unknown value share: some rows were given it in place of their own."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.notation.words import listed
from shiftgauge.stats.faults.base import Candidates, ColumnFault
from shiftgauge.stats.faults.cells import Cells

# The chance that every row is struck, and that of any one other share, as closely as that can be known.
_EVERY_ROW, _A_SHARE = 0.4, 0.6 / 20
# A fault that changes fewer of the rows than this is less likely in proportion: rare values come and go.
_FEW_CHANGED = 0.2
# So is one that makes a value's odds grow by less than this ratio, as a new population often does.
_USUAL_RATIO = 25
# The chance that a new population imitates the fault is this over that ratio.
_IMITATED = 0.02


class Segment(NamedTuple):
    """The rows in which a column has one value."""

    column: Column
    value: float

    def holds(self, X: Array) -> Array:
        """Which of these rows are in it."""
        return np.asarray(column_values(self.column, X) == self.value)

    def __str__(self) -> str:
        return f"{self.column.name!r} is {written(self.column, self.value)}"


@dataclass(frozen=True, eq=False)
class Filled(ColumnFault):
    """A random ``share`` of the rows, or all of one ``segment``, were given one of the ``values``.

    Attributes:
        before, after: the share of each domain's rows that have such a value.
    """

    values: tuple[float, ...]
    share: float
    before: float
    after: float
    segment: Segment | None = None

    @property
    def is_marked(self) -> bool:
        return True

    def marks(self, X: Array) -> Array:
        """Which target rows have such a value, within any segment."""
        own = column_values(self.column, X)
        marked = np.isin(own, self.values) | (np.isnan(own) & np.isnan(self.values).any())
        return np.asarray(marked if self.segment is None else marked & self.segment.holds(X))

    def lost(self, X: Array) -> Array:
        return self.marks(X) * (min(self.share / self.after, 1.0) if self.segment is None else 1.0)

    def strikes(self, X: Array) -> Array:
        return np.full(len(X), self.share) if self.segment is None else 1.0 * self.segment.holds(X)

    @property
    def where(self) -> str:
        """The rows that have such a value, in words."""
        shares = f"in {self.after:.0%} of the target's rows, against {self.before:.0%} of the source's"
        return shares if self.segment is None else f"wherever {self.segment}, and so {shares}"


def filled_at_random(kind: type[Filled], cells: Cells, values: Array, chance: float = 1.0) -> Candidates | None:
    """The fault that gives these values as many rows as they have gained, if any. It is they with this ``chance``."""
    bins, expected, observed = cells.bins(values), cells.expected, cells.observed.sum(axis=1)
    before, after = float(expected[bins].sum()), float(observed[bins].sum())
    if after <= before + 1e-9:
        return None
    share = min((after - before) / (1 - before), 1.0)
    gained = np.zeros(len(observed))
    gained[bins] = observed[bins] / after
    shares = (1 - share) * expected + share * np.outer(gained, expected.sum(axis=0))
    chance *= (_EVERY_ROW if share > 1 - 1e-9 else _A_SHARE) * _A_SHARE ** (len(bins) - 1)
    odds_ratio = after * (1.001 - before) / ((1.001 - after) * before + 1e-12)
    prior = chance * min((after - before) / _FEW_CHANGED, 1) ** 2 / (1 + (_USUAL_RATIO / odds_ratio) ** 2)
    fault = kind(cells.column, tuple(values.tolist()), share, before, after)
    return Candidates([fault], np.array([prior]), np.array([chance * _IMITATED / odds_ratio]), shares[None])


def written(column: Column, value: float) -> str:
    """One of a column's values, for a message."""
    if column.kind == "category":
        return listed([column.levels[int(value)]])
    return listed([np.datetime64(int(value), "D")]) if column.kind == "date" else f"{value:.6g}"
