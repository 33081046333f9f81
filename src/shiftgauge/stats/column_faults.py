"""Signs that a column broke on its way to the model, each with a severity from 0 to 1."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import subsample

Kind = Literal["frozen", "emptied", "new_categories", "rescaled", "leak"]
# From this severity, a column is named as a fault.
SEVERE = 0.2
# The rise in a state's odds at which a break and a change of population are taken to be equally likely.
_ODDS = 100
# A column with so few values is a code: moving its rows between them is no change of scale.
_FEW_VALUES = 10
# A column whose ranks follow the label's more closely than this is no measurement of it, but the label itself.
_COPY = 1 - 1e-5
_LEVELS = np.linspace(0.01, 0.99, 99)


@dataclass(frozen=True, eq=False)
class ColumnFault:
    """One way in which one column may have broken.

    Attributes:
        before, after: the share of rows in the broken state, in the source and in the target.
        values: those that mark a broken row. With none, and no ``line``, any row may be broken.
        line: the slope and intercept that bring a rescaled column back.
        likeness: for such a column, the correlation between the domains' quantiles.
        cut: how much it looks as if one population was cut in two on it, as by age or date, from 0 to 1.
    """

    kind: Kind
    severity: float
    before: float = 0.0
    after: float = 0.0
    values: Array | None = None
    line: tuple[float, float] | None = None
    likeness: float = 0.0
    cut: float = 0.0

    def undone(self, values: Array, donors: Array) -> Array:
        """The column as it may have been. What was lost is drawn from the source's ``donors``."""
        if self.line is not None:
            return self.line[0] * values + self.line[1]
        return donors if self.values is None else np.where(pd.Series(values).isin(self.values), donors, values)


def find_column_fault(
    source: Array, target: Array, units: tuple[int, int], *, codes: bool, alone: float
) -> ColumnFault:
    """The worst sign of a break between two samples of a column, with NaN for a missing value.

    Args:
        units: how many independent rows each sample has.
        codes: whether the values stand for categories.
        alone: how far this column moved while the others stayed, from 0 to 1.
    """
    ours, theirs = (np.sort(x[~np.isnan(x)]) for x in (source, target))

    def surge(kind: Kind, before: float, after: float, values: Array | None = None) -> ColumnFault:
        return ColumnFault(kind, _surge(before, after, units), before, after, values)

    found = [surge("emptied", 1 - len(ours) / len(source), 1 - len(theirs) / len(target), np.array([np.nan]))]
    if len(ours) and len(theirs):
        (values, counts), (seen, times) = (np.unique(x, return_counts=True) for x in (theirs, ours))
        commonest, new = values[[counts.argmax()]], np.setdiff1d(values, seen, assume_unique=True)
        if codes:  # The source's one-off values say how often a fresh sample of it would hold a new one.
            found.append(surge("new_categories", np.sum(times == 1) / len(source), np.isin(target, new).mean(), new))
        found.append(surge("frozen", np.mean(source == commonest), np.mean(target == commonest), commonest))
        if not codes and (len(new) or len(seen) > _FEW_VALUES):
            found.append(_rescaling(ours, theirs, units, alone))
    # A frozen column may lie outside the source's range too, and is better called frozen.
    return next((sign for sign in found if sign.severity >= SEVERE), max(found, key=lambda sign: sign.severity))


def find_leak(values: Array, y: Array) -> ColumnFault:
    """How nearly a column's states give the label away.

    The states of a column of many numbers are: missing, its commonest value, and any other.
    """
    states = pd.factorize(values, use_na_sentinel=False)[0]
    counts = np.bincount(y)
    if states.max() >= min(max(_FEW_VALUES, 2 * len(counts)), len(y) / 5):
        states = np.where(np.isnan(values), 2, states == np.bincount(states, ~np.isnan(values)).argmax())
    table = np.zeros((states.max() + 1, len(counts)))
    np.add.at(table, (states, y), 1)
    errors, guessing = len(y) - table.max(axis=1).sum(), len(y) - counts.max()
    return ColumnFault("leak", _strength(guessing / (errors + 0.5)), after=1 - errors / len(y))


def find_copy(values: Array, y: Array) -> ColumnFault:
    """How nearly a column is a numeric label over again, in any unit or on any scale: whether their ranks agree."""
    ranks = [pd.Series(each[subsample(y, 3000)]).rank().to_numpy() for each in (np.nan_to_num(values), y)]
    if min(len(np.unique(each)) for each in ranks) <= _FEW_VALUES:
        return ColumnFault("leak", 0.0)
    likeness = abs(float(np.corrcoef(ranks)[0, 1]))
    return ColumnFault("leak", float(likeness > _COPY), after=likeness)


def _surge(before: float, after: float, units: tuple[int, int]) -> float:
    """The share of the other rows that fell into a state, if its odds rose by more than populations differ."""
    if after <= before:
        return 0.0
    odds = [(share * n + 0.5) / ((1 - share) * n + 0.5) for share, n in zip((before, after), units, strict=True)]
    return float((after - before) / (1 - before) * _strength(odds[1] / odds[0]))


def _strength(odds_ratio: float) -> float:
    return float(odds_ratio**2 / (odds_ratio**2 + _ODDS**2))


def _rescaling(source: Array, target: Array, units: tuple[int, int], alone: float) -> ColumnFault:
    """Values that left the source's range, or that moved alone and kept their shape. Both samples are sorted."""
    # The range is taken at several depths, so that a few stray source rows cannot stretch it.
    ends = [source[[int(depth * len(source)), -1 - int(depth * len(source))]] for depth in (0, 0.001, 0.005, 0.02)]
    outside = [[float(np.mean((x < low) | (x > high))) for x in (source, target)] for low, high in ends]
    before, after = max(outside, key=lambda shares: _surge(shares[0], shares[1], units))
    ours, theirs = (x[(_LEVELS * len(x)).astype(int)] for x in (source, target))
    slope, likeness = 1.0, 0.0
    if ours[0] < ours[-1] and theirs[0] < theirs[-1]:
        same, mirrored = (abs(np.corrcoef(ours, theirs[::step])[0, 1]) for step in (1, -1))
        # The means must lie about as far on each side of 0, or an offset from near 0 would pass for a change of sign.
        negated = 2 * abs(ours.mean() + theirs.mean()) < abs(ours.mean() - theirs.mean()) and mirrored > same
        slope, likeness = (-1 if negated else 1) * ours.std() / theirs.std(), mirrored if negated else same
    severity = max(_surge(before, after, units), float(alone * likeness**8))
    return ColumnFault(
        "rescaled",
        severity,
        before,
        after,
        line=(slope, ours.mean() - slope * theirs.mean()),
        likeness=float(likeness),
        cut=_cut(ours, theirs),
    )


def _cut(source: Array, target: Array) -> float:
    """From percentiles: the domains do not overlap, yet rows crowd the edge where they meet.

    A column that drifted as far would leave a gap, or thin tails, between them.
    """
    low, high = sorted((source, target), key=np.median)
    overlap = np.mean(low > high[0]) + np.mean(high < low[-1])
    spread = low[74] - low[24] + high[74] - high[24]
    return float(np.exp(-10 * overlap - ((high[9] - low[89]) / (0.6 * spread)) ** 4)) if spread else 0.0
