"""The population stability index (Siddiqi 2006), over bins with the shares p in the source and q in the target:

    PSI = sum_b (q_b - p_b) ln(q_b / p_b)

A number's bins are the source's tenths, a category's are its values, and missing values have one of their own.
"""

import numpy as np

from shiftgauge.core.types import Array

BINS = 10
# The share that stands for an empty bin's, whose logarithm would be infinite.
EMPTY_SHARE = 1e-4


def decile_edges(source: Array) -> Array:
    """The upper edge of every bin but the last. A bin holds its upper edge, and has some of these values."""
    known = source[~np.isnan(source)]
    if len(distinct := np.unique(known)) <= BINS:
        return distinct[:-1]
    edges = np.unique(np.quantile(known, np.arange(1, BINS) / BINS, method="inverted_cdf"))
    if edges[-1] == distinct[-1]:  # So many rows have the greatest value that it is a bin by itself.
        edges = np.unique(np.append(edges[:-1], distinct[-2]))
    return edges


def binned(values: Array, edges: Array) -> Array:
    """Each value's bin, counted from 0. A missing value stays missing."""
    return np.where(np.isnan(values), np.nan, np.searchsorted(edges, values))


def stability_index(source: Array, target: Array, weights: tuple[Array | None, Array | None] = (None, None)) -> float:
    """From each row's bin, or NaN.

    >>> round(stability_index(np.array([0, 0, 1, 1]), np.array([0, 1, 1, 1])), 4)
    0.2747
    """
    codes = [np.nan_to_num(each + 1.0, nan=0).clip(min=0).astype(int) for each in (source, target)]
    bins = max(each.max() for each in codes) + 1
    counts = [np.bincount(own, own_weights, bins) for own, own_weights in zip(codes, weights, strict=True)]
    before, after = (np.where(each > 0, each / each.sum(), EMPTY_SHARE) for each in counts)
    return float((after - before) @ np.log(after / before))
