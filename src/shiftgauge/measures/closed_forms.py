"""Distances between two samples that have a closed form, and so need no training.

The discrepancy distance (Mansour et al. 2009) is sup_{h, h'} |R_T(h, h') - R_S(h, h')|, with R the mean loss between
two hypotheses. It is tractable in two cases:

    thresholds on one column, 0-1 loss:    max D - min D,  with D = CDF_S - CDF_T
    h(x) = w . x, |w| <= r, squared loss:  4 r^2 max |eig(M_S - M_T)|,  with M = X'X / n

The L1 distance (Lee et al. 2019, section 2.2) is sum_c |P_S(c) - P_T(c)|, over the cells c of a joint histogram.
"""

from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.notes import warn
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.measures.samples import Samples, dense, require_count

_DENSE_COLUMNS = 500
_MIN_ROWS_PER_CELL = 5


def discrepancy(X_source: Any, X_target: Any, *, loss: str = "zero_one", radius: float = 1.0, seed: int = 0) -> float:
    """The discrepancy distance, sup over pairs of |R_T(h, h') - R_S(h, h')| (Mansour et al. 2009), exactly.

    Args:
        loss: "zero_one" is for thresholds on one column, where the distance is max D - min D, with D the
            difference between the two distribution functions. "squared" is for h(x) = w . x with
            |w| <= ``radius``, where it is 4 radius^2 max |eig(M_S - M_T)|, with the uncentred M = X'X / n.
        seed: starts the eigenvalue iteration that takes the place of M above 500 columns.

    Examples:
        >>> from shiftgauge.measures import discrepancy
        >>> discrepancy([0, 1, 2, 3], [2, 3, 4, 5])  # Half of the rows have moved past the others.
        0.5
        >>> discrepancy([-1, 1], [-2, 2], loss="squared")  # 4 * |1 - 4|
        12.0
    """
    require_choice("loss", loss, ("zero_one", "squared"))
    samples = Samples.of(X_source, X_target)
    source, target = samples.source.astype(np.float64), samples.target.astype(np.float64)
    if loss == "squared":
        if not 0 < radius < np.inf:
            raise InputError(f"radius must be positive, not {radius!r}.")
        return 4 * radius**2 * _spectral_norm_of_difference(source, target, seed)
    if source.shape[1] != 1:
        raise InputError(
            f"The 0-1 discrepancy distance is tractable for one column, not {source.shape[1]}. "
            "Pass one column, or use loss='squared', d_h or s_disc."
        )
    sorted_samples = [np.sort(dense(X)[:, 0]) for X in (source, target)]
    source_cdf, target_cdf = (
        np.searchsorted(x, np.concatenate(sorted_samples), "right") / len(x) for x in sorted_samples
    )
    return float(np.ptp(source_cdf - target_cdf))  # The difference is 0 at the largest value.


def _spectral_norm_of_difference(source: Matrix, target: Matrix, seed: int) -> float:
    """max |eig(M_S - M_T)|, with M a sample's uncentred second moments. Wide rows never form M."""
    n, m = source.shape[0], target.shape[0]
    columns = source.shape[1]
    if columns <= _DENSE_COLUMNS:
        return float(np.abs(np.linalg.eigvalsh(dense(source.T @ source / n - target.T @ target / m))).max())
    from scipy.sparse.linalg import LinearOperator, eigsh

    def difference_times(v: Array) -> Array:
        return source.T @ (source @ v) / n - target.T @ (target @ v) / m

    start = generator(seed, "eigenvalue").normal(size=columns)
    if np.linalg.norm(difference_times(start)) <= 1e-12 * np.linalg.norm(source.T @ (source @ start)) / n:
        return 0.0  # The iteration cannot converge on rounding error.
    operator = LinearOperator((columns, columns), difference_times, dtype=np.float64)
    return float(abs(eigsh(operator, 1, v0=start, tol=1e-9, return_eigenvectors=False)[0]))


def l1(X_source: Any, X_target: Any, *, bins: int = 10, seed: int = 0) -> float:
    """The L1 distance, the sum over cells of |P_S - P_T|, from 0 to 2 (Lee et al. 2019, section 2.2).

    Each column is cut at the pooled rows' quantiles into at most ``bins`` bins, and a cell is one bin of
    every column. That suits a few columns; with more, rows are alone in their cells and the value nears 2
    whatever the domains, which raises a warning. Nothing is random: ``seed`` is there so that all measures
    are called alike.

    Examples:
        >>> from shiftgauge.measures import l1
        >>> l1([0] * 10 + [1] * 10, [0] * 5 + [1] * 15)  # |0.5 - 0.25| + |0.5 - 0.75|
        0.5
    """
    require_count("bins", bins, 2)
    samples = Samples.of(X_source, X_target, missing=True)
    n = samples.source.shape[0]
    pooled = samples.pooled()
    pooled = pooled.tocsc() if hasattr(pooled, "tocsc") else pooled
    cells = np.zeros(pooled.shape[0], np.int64)
    for column in range(pooled.shape[1]):
        values = dense(pooled[:, [column]])[:, 0]
        # Renumbering the occupied cells after each column keeps their numbers from overflowing.
        cells = np.unique(cells * (bins + 1) + _bin_numbers(values, bins), return_inverse=True)[1]
    count = int(cells.max()) + 1
    if count * _MIN_ROWS_PER_CELL > len(cells):
        warn(
            f"L1 has {len(cells):,} rows in {count:,} cells, so it is inflated even on identical domains. "
            "Use fewer bins or columns, or the lower bound 2 * d_h."
        )
    source, target = (np.bincount(side, minlength=count) / len(side) for side in (cells[:n], cells[n:]))
    return float(np.abs(source - target).sum())


def _bin_numbers(values: Array, bins: int) -> Array:
    """Bin numbers. A column with few distinct values gets a bin for each; missing values get their own."""
    missing = np.isnan(values)
    edges = np.unique(values[~missing])
    if len(edges) > bins:
        edges = np.quantile(values[~missing], np.arange(1, bins) / bins)
    return np.where(missing, bins, np.searchsorted(edges, values))
