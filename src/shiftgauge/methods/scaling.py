"""Preprocessing, which is part of every fit: impute missing values, reduce skew, standardise, and project wide rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from shiftgauge.core.types import Array, Matrix

_FIT_ROWS = 20_000
_BASIS_ROWS = 4000
# A value far outside the fitted range says "extreme" no better for being larger, and would swamp the rest.
CLIP = 6.0
# A column is taken under the square root if that lowers its absolute skewness by more than this.
_SKEW_REDUCTION = 0.5
# Standardising a rare category would turn its few rows into outliers, so a 0/1 column gets the gain of an even one.
_BINARY_GAIN = 2.0
# The limits on the factor by which a target column is stretched to match the source's spread.
_STRETCH_LIMITS = (0.2, 5.0)


@dataclass(frozen=True, eq=False)
class Scaler:
    """Maps a dense row to ``clip((root(x) - centre) * gain)``, and a sparse one to ``unit(x * gain)``.

    ``root`` is the signed square root on the columns marked in ``rooted``, a missing value goes to the centre,
    and ``unit`` scales a row to a mean square of one. With a basis, that result z becomes
    ``unit(z @ basis - origin)``. Saved models hold these fields, so their meaning must not change.
    """

    rooted: Array
    centre: Array
    gain: Array
    basis: Array | None = None
    origin: Array | None = None

    def __call__(self, X: Matrix) -> Matrix:
        scaled = _root(X, self.rooted)
        if sparse.issparse(X):
            scaled.data *= self.gain[scaled.indices]
            scaled = unit(scaled)
        else:
            scaled -= self.centre
            scaled *= self.gain
            np.clip(scaled, -CLIP, CLIP, out=scaled)
            scaled[np.isnan(scaled)] = 0.0
        return scaled if self.basis is None else unit(scaled @ self.basis - self.origin)


def unit(X: Matrix) -> Matrix:
    """Rows scaled in place to a mean square of one; a row of zeros stays so."""
    if sparse.issparse(X):
        squares = np.asarray(X.multiply(X).sum(axis=1)).ravel() / X.shape[1]
        X.data /= np.repeat(np.sqrt(squares) + 1e-12, np.diff(X.indptr))
    else:
        X /= np.sqrt(np.mean(X * X, axis=1, keepdims=True)) + 1e-12
    return X


def fit_scaler(X: Matrix, *, pixels: bool = False) -> Scaler:
    """A scaler from these rows. Pixels share one centre and gain; other columns get their own."""
    X = X[subsample(X)]
    rooted = np.zeros(X.shape[1], bool)
    if sparse.issparse(X):
        variance = moments(X)[1]
        # Rare words count for more than common ones, but the floor keeps the rarest from dominating.
        gain = np.where(variance > 0, 1 / np.sqrt(variance + variance.mean() / 10 + 1e-30), 0.0)
        centre = np.zeros(X.shape[1])
    elif pixels:
        centre = np.full(X.shape[1], np.nanmean(X))
        gain = np.full(X.shape[1], 1 / (np.nanstd(X) or 1.0))
    else:
        binary = flags(X)
        measured = X[:, ~binary]
        all_rooted = _root(measured, np.ones(measured.shape[1], bool))
        rooted[~binary] = np.abs(_skew(all_rooted)) < np.abs(_skew(measured)) - _SKEW_REDUCTION
        centre, variance = moments(_root(X, rooted))
        varies = variance > 1e-14 * centre**2
        gain = np.where(varies, np.where(binary, _BINARY_GAIN, 1 / np.sqrt(np.maximum(variance, 1e-60))), 0.0)
    return Scaler(rooted, centre.astype(np.float32), gain.astype(np.float32))


def align_scaler(scaler: Scaler, source: Matrix, weights: Array, target: Matrix) -> Scaler:
    """The source's scaler, moved so that the target comes out with the weighted source's means and spreads."""
    rows = subsample(source)
    source = _root(source[rows], scaler.rooted)
    target = _root(target[subsample(target)], scaler.rooted)
    source_mean, source_variance = moments(source, weights[rows])
    mean, variance = moments(target)
    ratio = np.sqrt(source_variance / np.maximum(variance, 1e-60))
    ratio = np.where(flags(source) | (variance == 0), 1.0, np.clip(ratio, *_STRETCH_LIMITS))
    centre = np.where(np.isnan(target).all(axis=0), scaler.centre, mean - (source_mean - scaler.centre) / ratio)
    return replace(scaler, centre=centre.astype(np.float32), gain=(scaler.gain * ratio).astype(np.float32))


def fit_basis(views: list[tuple[Scaler, Matrix]], width: int) -> Array:
    """The leading principal axes of the views' scaled rows, padded with zeros to ``width``."""
    parts = [scaler(X[subsample(X, _BASIS_ROWS // len(views))]) for scaler, X in views]
    rows = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else unit(np.concatenate(parts))
    basis = np.zeros((rows.shape[1], width), np.float32)
    used = np.arange(rows.shape[1])
    if sparse.issparse(rows):
        present = np.unique(rows.indices)
        if 0 < len(present) < len(used) / 2:  # The cost follows the columns, empty or not.
            rows = rows[:, present]
            used = present
    axes = randomized_svd(rows, min(width, *rows.shape), n_oversamples=width // 2, n_iter=4, random_state=0)[2]
    basis[used, : len(axes)] = axes.T
    return basis


def projected_mean(scaler: Scaler, basis: Array, X: Matrix, weights: Array | None = None) -> Array:
    """The mean of the scaled rows along the basis."""
    rows = subsample(X)
    projected = scaler(X[rows]) @ basis
    return np.average(projected, axis=0, weights=None if weights is None else weights[rows]).astype(np.float32)


def subsample(X: Matrix, most: int = _FIT_ROWS) -> Array:
    """The positions of at most ``most`` rows, evenly spread."""
    return np.linspace(0, X.shape[0] - 1, min(most, X.shape[0])).round().astype(int)


def flags(X: Array) -> Array:
    """Which columns hold only zeros and ones."""
    return np.all((X == 0) | (X == 1) | np.isnan(X), axis=0)


def moments(X: Matrix, weights: Array | None = None) -> tuple[Array, Array]:
    """Each column's mean and variance over the values that it has; zeros where it has none."""
    X = X.astype(np.float64)
    if sparse.issparse(X):
        np.nan_to_num(X.data, copy=False)
        mean = np.asarray(X.mean(axis=0)).ravel()
        return mean, np.maximum(np.asarray(X.multiply(X).mean(axis=0)).ravel() - mean**2, 0.0)
    weights = np.ones(len(X)) if weights is None else weights
    present = ~np.isnan(X)
    if present.all():  # The same sums as below, without three copies.
        mean = weights @ X / max(weights.sum(), 1e-12)
        X -= mean
        return mean, weights @ np.square(X, out=X) / max(weights.sum(), 1e-12)
    total = np.maximum(weights @ present, 1e-12)
    mean = weights @ np.where(present, X, 0.0) / total
    return mean, weights @ np.where(present, X - mean, 0.0) ** 2 / total


def _root(X: Matrix, rooted: Array) -> Matrix:
    """A float32 copy with the marked columns under the signed square root."""
    X = X.astype(np.float32)
    if sparse.issparse(X):
        np.nan_to_num(X.data, copy=False)
    elif rooted.any():
        np.copysign(np.sqrt(np.abs(X)), X, out=X, where=rooted)
    return X


def _skew(X: Array) -> Array:
    mean, variance = moments(X)
    z = (X - mean) / np.sqrt(np.maximum(variance, 1e-60))
    return moments(z * z * z)[0]
