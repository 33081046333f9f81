"""Preprocessing, which is part of every fit: fill gaps, tame skew, standardise, and narrow wide data."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from shiftgauge.core.types import Array, Matrix

Scaling = Literal["source", "per_domain", "none"]
SCALINGS = ("source", "per_domain", "none")
NARROW_WIDTH = 256
_FIT_ROWS = 4000
# A value far outside the fitted range says "extreme" no better for being larger, and would swamp the rest.
_CLIP = 6.0


@dataclass(frozen=True, eq=False)
class Scaler:
    """Maps rows to ``clip((root(x) - centre) * gain) @ basis``; a missing value goes to the centre.

    ``root`` is the signed square root on the columns marked in ``rooted``. Sparse rows are not clipped, and
    are centred only on their way through a basis.
    """

    rooted: Array
    centre: Array
    gain: Array
    basis: Array | None = None

    def __call__(self, X: Matrix) -> Matrix:
        if sparse.issparse(X):
            scaled = _root(X, self.rooted)
            scaled.data *= self.gain[scaled.indices]
            if self.basis is None:
                return scaled
            return np.asarray(scaled @ self.basis - (self.centre * self.gain) @ self.basis, dtype=np.float32)
        scaled = _root(X, self.rooted)
        scaled -= self.centre
        scaled *= self.gain
        np.nan_to_num(np.clip(scaled, -_CLIP, _CLIP, out=scaled), copy=False)
        return scaled if self.basis is None else scaled @ self.basis


def fit_scaler(X: Matrix, *, pixels: bool = False) -> Scaler:
    """A scaler from one domain's rows. Pixels, and sparse counts, share one scale; other columns get their own."""
    X = _thinned(X)
    if sparse.issparse(X):
        rooted = np.zeros(X.shape[1], bool)
        mean, variance = _moments(X)
        # Halfway to standardising: rare words count for more than common ones, but cannot dominate.
        gain = np.where(variance > 0, (variance + variance.mean() / 10 + 1e-30) ** -0.25, 0.0)
        gain /= np.sqrt(np.mean(variance * gain**2)) or 1.0
        return Scaler(rooted, mean.astype(np.float32), gain.astype(np.float32))
    if pixels:
        centre, gain = np.full(X.shape[1], np.nanmean(X)), np.full(X.shape[1], 1 / (np.nanstd(X) or 1.0))
        return Scaler(np.zeros(X.shape[1], bool), centre.astype(np.float32), gain.astype(np.float32))
    flags = _flags(X)
    everywhere = np.ones(X.shape[1], bool)
    rooted = ~flags & (np.abs(_skew(_root(X, everywhere))) < np.abs(_skew(X)) - 0.5)
    mean, variance = _moments(_root(X, rooted))
    # Standardising a rare category would turn its few rows into outliers.
    gain = np.where(flags, 2.0, 1 / np.sqrt(np.maximum(variance, 1e-60))) * (variance > 1e-12 * mean**2)
    return Scaler(rooted, mean.astype(np.float32), gain.astype(np.float32))


def refit_scaler(scaler: Scaler, source: Matrix, target: Matrix) -> Scaler:
    """The source's scaler, moved so that the target comes out with the source's means and spreads."""
    source, target = (_root(_thinned(X), scaler.rooted) for X in (source, target))
    (_, source_variance), (mean, variance) = _moments(source), _moments(target)
    if sparse.issparse(target):
        return replace(scaler, centre=mean.astype(np.float32))
    ratio = np.sqrt(source_variance / np.maximum(variance, 1e-60))
    ratio = np.where(_flags(source) | (variance == 0), 1.0, np.clip(ratio, 0.2, 5.0))
    centre = np.where(np.isnan(target).all(axis=0), scaler.centre, mean)
    return replace(scaler, centre=centre.astype(np.float32), gain=(scaler.gain * ratio).astype(np.float32))


def fit_basis(views: list[tuple[Scaler, Matrix]]) -> Array:
    """The leading principal axes of the scaled rows of all views, scaled to a mean output variance of one."""
    parts = [scaler(_thinned(X, _FIT_ROWS // len(views))) for scaler, X in views]
    rows = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
    _, lengths, axes = randomized_svd(rows, min(NARROW_WIDTH, *rows.shape), n_iter=2, random_state=0)
    basis = np.zeros((rows.shape[1], NARROW_WIDTH), np.float32)
    basis[:, : len(axes)] = axes.T / (np.sqrt(np.sum(lengths**2) / rows.shape[0] / NARROW_WIDTH) or 1.0)
    return basis


def _thinned(X: Matrix, rows: int = 5 * _FIT_ROWS) -> Matrix:
    return X if X.shape[0] <= rows else X[np.linspace(0, X.shape[0] - 1, rows).astype(int)]


def _root(X: Matrix, rooted: Array) -> Matrix:
    """A float32 copy with the marked columns under the signed square root."""
    X = X.astype(np.float32)
    if sparse.issparse(X):
        np.nan_to_num(X.data, copy=False)
        X.data = np.where(rooted[X.indices], np.copysign(np.sqrt(np.abs(X.data)), X.data), X.data)
    elif rooted.any():
        np.copysign(np.sqrt(np.abs(X)), X, out=X, where=rooted)
    return X


def _flags(X: Array) -> Array:
    return np.all((X == 0) | (X == 1) | np.isnan(X), axis=0)


def _moments(X: Matrix) -> tuple[Array, Array]:
    """Each column's mean and variance over the values that it has; zeros where it has none."""
    X = X.astype(np.float64)
    if sparse.issparse(X):
        np.nan_to_num(X.data, copy=False)
        mean = np.asarray(X.mean(axis=0)).ravel()
        return mean, np.maximum(np.asarray(X.multiply(X).mean(axis=0)).ravel() - mean**2, 0.0)
    count = np.maximum(np.sum(~np.isnan(X), axis=0), 1)
    mean = np.nansum(X, axis=0) / count
    return mean, np.nansum((X - mean) ** 2, axis=0) / count


def _skew(X: Array) -> Array:
    mean, variance = _moments(X)
    z = np.nan_to_num((X - mean) / np.sqrt(np.maximum(variance, 1e-60)))
    return np.sum(z * z * z, axis=0) / np.maximum(np.sum(~np.isnan(X), axis=0), 1)
