"""Which columns differ between two samples of independent rows, and by how much.

Every effect is on one scale from 0 to 1: the largest gap between the two samples' shares of rows,
below any threshold (numbers) or within any set of values (categories).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from shiftgauge.core.types import Array

FALSE_DISCOVERY_RATE = 0.05
_MOST_LEVELS = 30


class Difference(NamedTuple):
    """One column's effect size and the p-value of no difference."""

    effect: float
    p_value: float


def difference(kind: str, source: Array, target: Array) -> Difference:
    """The test that suits a column of this kind."""
    if kind == "category":
        return category_difference(
            np.nan_to_num(source, nan=-1).astype(int) + 1, np.nan_to_num(target, nan=-1).astype(int) + 1
        )
    return (number_difference if source.ndim == 1 else vector_difference)(source, target)


def simes(p_values: Sequence[float]) -> float:
    """One p-value for "none of these differs", valid for tests that are independent or rise together."""
    return float(stats.false_discovery_control(p_values).min()) if p_values else 1.0


def number_difference(source: Array, target: Array) -> Difference:
    """Kolmogorov-Smirnov. A missing value counts as the lowest, so a change in what is missing shows too.

    SciPy's ``ks_2samp`` takes several times as long, once for every column: see benchmarks/library_versions.py.
    """
    source, target = (np.sort(np.where(np.isnan(x), -np.inf, x)) for x in (source, target))
    pooled = np.concatenate([source, target])
    below = [np.searchsorted(x, pooled, side="right") / len(x) for x in (source, target)]
    gap = float(np.abs(below[0] - below[1]).max())
    # The limiting distribution errs on the safe side for small samples and for ties.
    return Difference(gap, float(special.kolmogorov(gap * np.sqrt(len(source) * len(target) / len(pooled)))))


def category_difference(source: Array, target: Array) -> Difference:
    """Total variation and a chi-squared test, on codes. Levels too rare for the test are pooled.

    It equals SciPy's ``chi2_contingency``, whose checks of its input take most of a small window's time.
    """
    _, codes, counts = np.unique(np.concatenate([source, target]), return_inverse=True, return_counts=True)
    enough = 5 * len(codes) / min(len(source), len(target))  # Five rows expected in the smaller sample.
    common = [level for level in np.argsort(-counts, kind="stable")[:_MOST_LEVELS] if counts[level] >= enough]
    if 0 < len(codes) - counts[common].sum() < enough:
        common = common[:-1]
    pooled = np.where(np.isin(codes, common), codes + 1, 0)
    table = np.array([np.bincount(x, minlength=len(counts) + 1) for x in np.split(pooled, [len(source)])])
    table = table[:, table.any(axis=0)]
    effect = np.abs(table[0] / len(source) - table[1] / len(target)).sum() / 2
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    gaps = np.maximum(np.abs(table - expected) - 0.5 * (table.shape[1] == 2), 0)  # Yates's correction.
    p_value = special.chdtrc(table.shape[1] - 1, np.sum(gaps**2 / expected)) if table.shape[1] > 1 else 1.0
    return Difference(float(effect), float(p_value))


def vector_difference(source: Array, target: Array) -> Difference:
    """For an embedding: half of the rows, given in random order, find the direction to test the rest on."""
    if min(len(source), len(target)) < 2:
        return Difference(0.0, 1.0)
    source, target = np.nan_to_num(source), np.nan_to_num(target)
    direction = target[::2].mean(axis=0) - source[::2].mean(axis=0)
    return number_difference(source[1::2] @ direction, target[1::2] @ direction)


def moved(differences: Sequence[Difference]) -> list[int]:
    """The positions of the columns that differ, largest effect first.

    The Benjamini-Yekutieli procedure holds false discoveries to 5% however the columns depend on each other.
    """
    if not differences:
        return []
    adjusted = stats.false_discovery_control([d.p_value for d in differences], method="by")
    found = np.flatnonzero(adjusted <= FALSE_DISCOVERY_RATE).tolist()
    return sorted(found, key=lambda column: -differences[column].effect)


def one_row_per_unit(source_units: Array, target_units: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Positions in each domain, in random order. A unit in both domains gives a row to only one of them.

    Choosing within each domain instead would thin the larger one's copies more, which looks like a shift.
    """
    units = np.concatenate([source_units, target_units])
    order = rng.permutation(len(units))
    chosen = rng.permutation(order[np.unique(units[order], return_index=True)[1]])
    return chosen[chosen < len(source_units)], chosen[chosen >= len(source_units)] - len(source_units)
