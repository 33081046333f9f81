"""What the move of the columns' means says of its own cause."""

import numpy as np
from scipy import sparse

from shiftgauge.core.types import Array, Matrix
from shiftgauge.stats.normal_scale import NormalScale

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
    """For each target value, the part of its move that reweighting the source on one column would give too.

    That column, x, is the one that moved most. If it is normal on some scale, weights of exp(a x) move its mean and
    keep its shape, exactly as a drift does, and the other columns follow by their slopes on it. The two differ only as
    far as x is not normal, or the others have not followed.
    """
    observed = ~(np.isnan(source).any(axis=0) | np.isnan(target).any(axis=0)) & (np.ptp(source, axis=0) > 0)
    if not observed.any():
        return np.zeros_like(target)
    before, rows = source[:, observed].astype(float), len(source)
    mean, deviation = before.mean(axis=0), before.std(axis=0)
    moves = (target.mean(axis=0, dtype=float)[observed] - mean) / deviation
    lead, standardised = int(np.abs(moves).argmax()), (before - mean) / deviation
    along = standardised.T @ standardised[:, lead] / rows
    by_chance = 2 * np.log(len(moves) + 1) * (noise + moves[lead] ** 2 / rows)
    unfollowed = np.max((moves - along * moves[lead]) ** 2) - by_chance

    values = target[:, np.flatnonzero(observed)[lead]].astype(float)
    scale = NormalScale.of(before[:, lead], values)
    old, new = scale(before[:, lead]), scale(values)
    fit = np.exp(-scale.misfit / _NOT_NORMAL - max(unfollowed, 0) / _NOT_FOLLOWED)
    step = fit * np.clip(new.mean() - old.mean(), -_FARTHEST * old.std(), _FARTHEST * old.std())
    slopes = np.zeros(target.shape[1], target.dtype)
    slopes[observed] = along * deviation / deviation[lead]
    return np.outer((values - scale.inverse(new - step)).astype(target.dtype), slopes)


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
