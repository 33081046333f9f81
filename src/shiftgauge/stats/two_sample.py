"""Two-sample tests of single columns: which differ between two samples of independent rows, and by how much.

    numbers     effect = max_x |CDF_S(x) - CDF_T(x)|    Kolmogorov-Smirnov test
    categories  effect = sum_k |P_S(k) - P_T(k)| / 2    Pearson's chi-squared test
    embeddings  as for numbers, on held-out rows projected on the difference of the means

Every effect is on one scale from 0 to 1: the largest difference between the two samples' shares of rows, below any
threshold or within any set of values. Across columns, the Benjamini-Yekutieli procedure controls false discoveries;
SciPy's ``false_discovery_control`` implements it and gives the references.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from shiftgauge.core.types import Array

FALSE_DISCOVERY_RATE = 0.05
_MAX_LEVELS = 30
# The chi-squared approximation needs about this many expected rows in each cell.
_MIN_EXPECTED = 5


class Difference(NamedTuple):
    """One column's effect size and the p-value of no difference."""

    effect: float
    p_value: float


def difference(kind: str, source: Array, target: Array) -> Difference:
    """A column's effect size and p-value, by the test that suits its ``kind`` and shape."""
    if kind == "category":
        # A missing value becomes the level 0.
        source, target = (np.nan_to_num(codes, nan=-1).astype(int) + 1 for codes in (source, target))
        return category_difference(source, target)
    return number_difference(source, target) if source.ndim == 1 else vector_difference(source, target)


def simes(p_values: Sequence[float]) -> float:
    """Simes's p-value for "no null is false", min_k n p_(k) / k. The tests may be positively dependent."""
    return float(stats.false_discovery_control(p_values).min()) if p_values else 1.0


def number_difference(source: Array, target: Array) -> Difference:
    """Kolmogorov-Smirnov. A missing value counts as the lowest, so a change in what is missing shows too.

    SciPy's ``ks_2samp`` takes several times as long, once for every column: see benchmarks/library_versions.py.
    """
    source, target = (np.sort(np.where(np.isnan(x), -np.inf, x)) for x in (source, target))
    pooled = np.concatenate([source, target])
    source_cdf, target_cdf = (np.searchsorted(x, pooled, side="right") / len(x) for x in (source, target))
    statistic = float(np.abs(source_cdf - target_cdf).max())
    # The limiting distribution is conservative for small samples and for ties.
    return Difference(
        statistic, float(special.kolmogorov(statistic * np.sqrt(len(source) * len(target) / len(pooled))))
    )


def category_difference(source: Array, target: Array) -> Difference:
    """Total variation and a chi-squared test, on codes. Levels too rare for the test are pooled.

    It equals SciPy's ``chi2_contingency``, whose checks of its input take most of a small window's time.
    """
    _, codes, counts = np.unique(np.concatenate([source, target]), return_inverse=True, return_counts=True)
    min_count = _MIN_EXPECTED * len(codes) / min(len(source), len(target))
    common = [level for level in np.argsort(-counts, kind="stable")[:_MAX_LEVELS] if counts[level] >= min_count]
    if 0 < len(codes) - counts[common].sum() < min_count:
        common = common[:-1]  # The pooled level needs enough rows too.
    pooled = np.where(np.isin(codes, common), codes + 1, 0)
    table = np.array([np.bincount(x, minlength=len(counts) + 1) for x in np.split(pooled, [len(source)])])
    table = table[:, table.any(axis=0)]
    effect = np.abs(table[0] / len(source) - table[1] / len(target)).sum() / 2
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    yates_correction = 0.5 if table.shape[1] == 2 else 0.0
    deviations = np.maximum(np.abs(table - expected) - yates_correction, 0)
    p_value = special.chdtrc(table.shape[1] - 1, np.sum(deviations**2 / expected)) if table.shape[1] > 1 else 1.0
    return Difference(float(effect), float(p_value))


def vector_difference(source: Array, target: Array) -> Difference:
    """Kolmogorov-Smirnov for an embedding, along the difference of the means. The rows must be in random order.

    Half of the rows give the direction, and the other half are tested on it.
    """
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


def one_row_per_unit(source_groups: Array, target_groups: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """One random row of each group, as positions in each domain, in random order.

    A group that is in both domains gives a row to only one of them. Choosing within each domain instead would drop more
    of the larger one's copies, which looks like a shift.
    """
    groups = np.concatenate([source_groups, target_groups])
    order = rng.permutation(len(groups))
    chosen = rng.permutation(order[np.unique(groups[order], return_index=True)[1]])
    return chosen[chosen < len(source_groups)], chosen[chosen >= len(source_groups)] - len(source_groups)
