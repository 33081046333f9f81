"""How far apart the domains lie on the columns that matter, and what follows for adapting a table."""

import numpy as np
from scipy import sparse
from scipy.special import erf

from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import flags, moments, thinned
from shiftgauge.workflows.adaptation.split import Split

_ROWS = 5000
# Up to this AUC of the domain classifier, the domains are taken to overlap.
_OVERLAPPING = 0.98


def separation(split: Split, use: Array) -> float:
    """The total variation between the domains, averaged over the columns by a model's ``use`` of each.

    Each column is taken as normal, and sampling noise is taken off the distance between its means.
    """
    if not use.any():
        return 0.0
    scaler, sides = split.problems[None].scalers("source", narrow=False)[0], (split.source, split.target)
    assert scaler is not None
    parts = [side.X[thinned(side.X, _ROWS)] for side in sides]
    (mean, variance), (moved, moved_variance) = (moments(X if sparse.issparse(X) else scaler(X)) for X in parts)
    noise = 2 * sum(1 / min(len(np.unique(side.units)), _ROWS) for side in sides)
    distance = (mean - moved) ** 2 / ((variance + moved_variance) / 2 + 1e-12) - noise
    # Squared, so that the scraps of use that trees find for a column of noise count for nothing.
    return float(np.average(erf(np.sqrt(np.maximum(distance, 0) / 8)), weights=use**2))


def cut_columns(source: Array, target: Array) -> Array:
    """Which columns one population was cut on, as by age or date: the two ranges meet, and rows crowd the edge.

    That says nothing of drift. A column that drifted as far would leave a gap, or thin tails, between the ranges.
    """
    filled = ~(np.isnan(source).all(axis=0) | np.isnan(target).all(axis=0) | flags(source))
    levels = [0, 0.1, 0.25, 0.75, 0.9, 1]
    ours, theirs = (np.nanquantile(X[thinned(X, _ROWS)][:, filled], levels, axis=0) for X in (source, target))
    low, high = np.where(ours[0] < theirs[0], [ours, theirs], [theirs, ours])
    cut = np.zeros(len(filled), bool)
    apart = (low[0] < low[5]) & (low[5] <= high[0]) & (high[0] < high[5])
    cut[filled] = apart & (high[1] - low[4] < 0.6 * (low[3] - low[2] + high[3] - high[2]))
    return cut


def table_trust(split: Split, separated: float) -> float:
    """The adapted candidates' share of the vote on a table.

    Where the domains overlap, the source has labelled rows like the target's, and the population has more likely
    changed than the meaning of a column. Aligning would then do harm. So the adapted candidates lead in two
    cases only: the unadapted must extrapolate, or new class shares explain the whole shift.
    """
    shares = split.problems[None].shares
    auc = split.shift_test[1]
    if auc > _OVERLAPPING and (cut := cut_columns(split.source.X, split.target.X)).any():
        auc = 0.5 if cut.all() else split.test_domains(np.flatnonzero(~cut))[1]
    apart = np.interp(auc, (_OVERLAPPING, 0.999), (0, 1)) * np.interp(
        separated, (0, 0.1, 0.5, 0.7), (0, 0.55, 0.55, 0.75)
    )
    drift = shares.drift - min(len(split.source), len(split.target)) ** -0.5  # Less what sampling could give.
    only_shares = np.interp(shares.explained, (0.8, 0.95), (0, 1)) * np.interp(drift, (0.03, 0.07), (1, 0))
    return float(max(0.15 + apart, 0.9 * only_shares))
