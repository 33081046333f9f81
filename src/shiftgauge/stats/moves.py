"""What the move of the columns' means says of its own cause."""

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from shiftgauge.core.types import Array, Matrix

# A squared move, in variances, that is too small to tell from what any two batches differ by.
_SLIGHT = 0.01
# The misfit to a normal distribution, and the squared move in other columns, at which a reweighting fits e times worse.
_NOT_NORMAL, _NOT_FOLLOWED = 0.01, 0.1
# No new population lies further from the source than so many standard deviations.
_FARTHEST = 3.0

_PERCENTILES = np.linspace(0.01, 0.99, 99)
# The logarithm of the cut score falls by this much for each unit of overlap,
_OVERLAP_PENALTY = 10
# and by 1 where the samples lie this share of their summed interquartile ranges apart.
_CUT_DISTANCE = 0.6


def moved_columns(source: Matrix, target: Matrix, weights: Array, noise: float) -> float:
    """How many columns moved, beyond what chance gives. Rows are standardised, and each column counts by its weight.

    The count is an effective one, so that columns without weight change nothing. ``noise`` is 1 / n_S + 1 / n_T.
    """
    (before, variance), (after, new_variance) = _moments(source), _moments(target)
    squared = (after - before) ** 2 / ((variance + new_variance) / 2 + _SLIGHT)
    moved = squared / (squared + 4 * noise + _SLIGHT) - noise / (5 * noise + _SLIGHT)
    return float(weights @ moved * weights.sum() / (weights @ weights + 1e-12))


def move_by_reweighting(source: Array, target: Array, noise: float) -> Array:
    """For the column x that moved most, the part of its move that weighting the source by exp(a x) would give too.

    If x is normal, that moves its mean and keeps its shape, exactly as an offset does. The two differ only as far as x
    is not normal, or the other columns have not moved along by their correlations with it.
    """
    observed = ~(np.isnan(source).any(axis=0) | np.isnan(target).any(axis=0)) & (np.ptp(source, axis=0) > 0)
    found = np.zeros(source.shape[1])
    if not observed.any():
        return found
    source, target = source[:, observed].astype(float), target[:, observed].astype(float)
    mean, deviation = source.mean(axis=0), source.std(axis=0)
    source, moves = (source - mean) / deviation, (target.mean(axis=0) - mean) / deviation
    lead, rows = int(np.abs(moves).argmax()), len(source)
    along = source.T @ source[:, lead] / rows
    normal = ndtri((np.arange(rows) + 0.5) / rows)
    misfit = 1 - np.corrcoef(np.sort(source[:, lead]), normal)[0, 1] ** 2 - 5 / rows
    by_chance = 2 * np.log(len(moves) + 1) * (noise + moves[lead] ** 2 / rows)
    unfollowed = np.max((moves - along * moves[lead]) ** 2) - by_chance
    fit = np.exp(-max(misfit, 0) / _NOT_NORMAL - max(unfollowed, 0) / _NOT_FOLLOWED)
    found[np.flatnonzero(observed)[lead]] = fit * np.clip(moves[lead], -_FARTHEST, _FARTHEST) * deviation[lead]
    return found


def _moments(X: Matrix) -> tuple[Array, Array]:
    if not sparse.issparse(X):
        return X.mean(axis=0), X.var(axis=0)
    mean = np.ravel(X.mean(axis=0))
    return mean, np.ravel(X.multiply(X).mean(axis=0)) - mean**2


def cut_score(source: Array, target: Array) -> float:
    """From 0 to 1: how much two sorted samples of a number look like one population that was cut in two on it.

    Such samples do not overlap, yet rows crowd the edge where they meet, as with ages or dates. A column that drifted
    as far would leave a gap, or thin tails, between them.
    """
    if not (len(source) and len(target)):
        return 0.0
    low, high = sorted((each[(_PERCENTILES * len(each)).astype(int)] for each in (source, target)), key=np.median)
    overlap = np.mean(low > high[0]) + np.mean(high < low[-1])
    interquartile_ranges = low[74] - low[24] + high[74] - high[24]
    if not interquartile_ranges:
        return 0.0
    distance = high[9] - low[89]  # From the lower sample's 90th percentile to the higher one's 10th.
    return float(np.exp(-_OVERLAP_PENALTY * overlap - (distance / (_CUT_DISTANCE * interquartile_ranges)) ** 4))
