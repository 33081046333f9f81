"""Signs that a column broke on its way to the model, each with a severity from 0 to 1.

Most faults put rows into a state: missing, one constant, an unseen category, or outside the source's range. If the
share of rows in that state rose from p to q, with the odds ratio R,

    severity = (q - p) / (1 - p) * R^2 / (R^2 + 100^2)

The first factor is the share of the other rows that fell into the state. The second is near 0 for the odds ratios
that a change of population gives. The score and its thresholds are this library's own heuristic.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import subsample

Kind = Literal["frozen", "emptied", "new_categories", "rescaled", "leak"]
# From this severity, a column is named as a fault.
SEVERE = 0.2
# The rise in a state's odds at which a fault and a change of population are taken to be equally likely.
_EVEN_ODDS_RATIO = 100
# A column with so few values is a code: moving its rows between them is no change of scale.
_FEW_VALUES = 10
# A column whose ranks follow the label's more closely than this is no measurement of it, but the label itself.
_COPY_CORRELATION = 1 - 1e-5
_PERCENTILES = np.linspace(0.01, 0.99, 99)
# The source's range is taken with each of these shares trimmed from both ends, so that outliers cannot stretch it.
_TRIMS = (0, 0.001, 0.005, 0.02)
# The correlation of the quantiles is raised to this power, so that only a nearly unchanged shape counts as rescaled.
_SHAPE_POWER = 8
_RANKED_ROWS = 3000
# The logarithm of the split score falls by this much for each unit of overlap,
_OVERLAP_PENALTY = 10
# and by 1 where the samples lie this share of their summed interquartile ranges apart.
_SPLIT_DISTANCE = 0.6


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
        """The column as it may have been. Lost values are imputed from ``donors``, a source value a row."""
        if self.line is not None:
            return self.line[0] * values + self.line[1]
        return donors if self.values is None else np.where(pd.Series(values).isin(self.values), donors, values)


def find_column_fault(
    source: Array, target: Array, units: tuple[int, int], *, codes: bool, alone: float
) -> ColumnFault:
    """The most severe sign of a fault between two samples of a column, with NaN for a missing value.

    Args:
        units: how many independent rows each sample has.
        codes: whether the values stand for categories.
        alone: how far this column moved while the others stayed, from 0 to 1.
    """
    source_values, target_values = (np.sort(x[~np.isnan(x)]) for x in (source, target))

    def fault_of_state(kind: Kind, before: float, after: float, values: Array | None = None) -> ColumnFault:
        return ColumnFault(kind, _severity(before, after, units), before, after, values)

    missing_before = 1 - len(source_values) / len(source)
    missing_after = 1 - len(target_values) / len(target)
    faults = [fault_of_state("emptied", missing_before, missing_after, np.array([np.nan]))]
    if len(source_values) and len(target_values):
        target_levels, target_counts = np.unique(target_values, return_counts=True)
        source_levels, source_counts = np.unique(source_values, return_counts=True)
        mode = target_levels[[target_counts.argmax()]]
        new = np.setdiff1d(target_levels, source_levels, assume_unique=True)
        if codes:
            # The source's one-off values say how often a fresh sample of it would hold a new one.
            expected_new = np.sum(source_counts == 1) / len(source)
            faults.append(fault_of_state("new_categories", expected_new, np.isin(target, new).mean(), new))
        faults.append(fault_of_state("frozen", np.mean(source == mode), np.mean(target == mode), mode))
        if not codes and (len(new) or len(source_levels) > _FEW_VALUES):
            faults.append(_rescaling(source_values, target_values, units, alone))
    # A frozen column may lie outside the source's range too, and is better called frozen.
    severe = [fault for fault in faults if fault.severity >= SEVERE]
    return severe[0] if severe else max(faults, key=lambda fault: fault.severity)


def find_leak(values: Array, y: Array) -> ColumnFault:
    """How nearly a column's states give the label away.

    The states of a column of many numbers are: missing, its commonest value, and any other.
    """
    states = pd.factorize(values, use_na_sentinel=False)[0]
    counts = np.bincount(y)
    if states.max() >= min(max(_FEW_VALUES, 2 * len(counts)), len(y) / 5):
        missing = np.isnan(values)
        mode = np.bincount(states, ~missing).argmax()
        states = np.select([missing, states == mode], [2, 1], default=0)
    table = np.zeros((states.max() + 1, len(counts)))
    np.add.at(table, (states, y), 1)
    errors = len(y) - table.max(axis=1).sum()
    majority_errors = len(y) - counts.max()
    return ColumnFault("leak", _odds_weight(majority_errors / (errors + 0.5)), after=1 - errors / len(y))


def find_copy(values: Array, y: Array) -> ColumnFault:
    """A leak of severity 1 if a column is a monotone function of a numeric label, by their rank correlation."""
    ranks = [pd.Series(each[subsample(y, _RANKED_ROWS)]).rank().to_numpy() for each in (np.nan_to_num(values), y)]
    if min(len(np.unique(each)) for each in ranks) <= _FEW_VALUES:
        return ColumnFault("leak", 0.0)
    correlation = abs(float(np.corrcoef(ranks)[0, 1]))
    return ColumnFault("leak", 1.0 if correlation > _COPY_CORRELATION else 0.0, after=correlation)


def _severity(before: float, after: float, units: tuple[int, int]) -> float:
    """The share of the other rows that fell into a state, if its odds rose by more than populations differ."""
    if after <= before:
        return 0.0
    odds = [(share * n + 0.5) / ((1 - share) * n + 0.5) for share, n in zip((before, after), units, strict=True)]
    return float((after - before) / (1 - before) * _odds_weight(odds[1] / odds[0]))


def _odds_weight(odds_ratio: float) -> float:
    """From 0 to 1: how far an odds ratio exceeds what a change of population gives."""
    return float(odds_ratio**2 / (odds_ratio**2 + _EVEN_ODDS_RATIO**2))


def _rescaling(source: Array, target: Array, units: tuple[int, int], alone: float) -> ColumnFault:
    """The sign of a changed unit or zero: values left the source's range, or moved alone and kept their shape.

    Both samples are sorted, and have no missing values.
    """
    shares_outside = []
    for trim in _TRIMS:
        trimmed = int(trim * len(source))
        low, high = source[trimmed], source[-1 - trimmed]
        shares_outside.append([float(np.mean((x < low) | (x > high))) for x in (source, target)])
    before, after = max(shares_outside, key=lambda shares: _severity(shares[0], shares[1], units))

    source_quantiles, target_quantiles = (x[(_PERCENTILES * len(x)).astype(int)] for x in (source, target))
    source_mean, target_mean = source_quantiles.mean(), target_quantiles.mean()
    slope = 1.0
    correlation = 0.0
    if source_quantiles[0] < source_quantiles[-1] and target_quantiles[0] < target_quantiles[-1]:
        slope = source_quantiles.std() / target_quantiles.std()
        correlation = abs(np.corrcoef(source_quantiles, target_quantiles)[0, 1])
        mirrored = abs(np.corrcoef(source_quantiles, target_quantiles[::-1])[0, 1])
        # The means must lie about as far on each side of 0, or an offset from near 0 would pass for a change of sign.
        if 2 * abs(source_mean + target_mean) < abs(source_mean - target_mean) and mirrored > correlation:
            slope = -slope
            correlation = mirrored
    return ColumnFault(
        "rescaled",
        max(_severity(before, after, units), float(alone * correlation**_SHAPE_POWER)),
        before,
        after,
        line=(slope, source_mean - slope * target_mean),
        likeness=float(correlation),
        cut=_split_score(source_quantiles, target_quantiles),
    )


def _split_score(source: Array, target: Array) -> float:
    """From 0 to 1: how much two samples, given as percentiles 1 to 99, look like one population split at a threshold.

    Such samples do not overlap, yet rows crowd the edge where they meet. A column that drifted as far would
    leave a gap, or thin tails, between them.
    """
    low, high = sorted((source, target), key=np.median)
    overlap = np.mean(low > high[0]) + np.mean(high < low[-1])
    interquartile_ranges = low[74] - low[24] + high[74] - high[24]
    if not interquartile_ranges:
        return 0.0
    distance = high[9] - low[89]  # From the lower sample's 90th percentile to the higher one's 10th.
    return float(np.exp(-_OVERLAP_PENALTY * overlap - (distance / (_SPLIT_DISTANCE * interquartile_ranges)) ** 4))
