"""Clusters of like images, texts or vectors, as conditions."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np

from shiftgauge.belief.reference import Reference
from shiftgauge.core.types import Array, Matrix
from shiftgauge.diagnosis.segments.conditions import Condition
from shiftgauge.methods.scaling import Scaler, fit_basis, subsample, unit

_ROWS_A_CLUSTER, _MOST_CLUSTERS, _AXES, _FITTED_ROWS = 25, 16, 32, 2000


class Clusters:
    """By k-means, on the leading principal axes of the features that are no single value."""

    def __init__(self, reference: Reference, X: Matrix) -> None:
        from sklearn.cluster import KMeans

        schema = reference.schema
        scaler = reference.ensemble.scaler
        X = X[subsample(X, _FITTED_ROWS)]
        gain = scaler.gain.copy()
        for column in reference.columns if len(reference.columns) < len(schema.columns) else ():
            gain[column.span] = 0
        self._scaler = Scaler(scaler.rooted, scaler.centre, gain)
        self._basis = fit_basis([(self._scaler, X)], _AXES)
        self._origin = np.asarray(self._scaler(X) @ self._basis).mean(axis=0)
        count = int(np.clip(X.shape[0] // _ROWS_A_CLUSTER, 2, _MOST_CLUSTERS))
        with warnings.catch_warnings(action="ignore"):  # Rows may have fewer distinct places than that.
            self._centres = KMeans(count, n_init=1, random_state=0).fit(self._points(X)).cluster_centers_
        self._last: tuple[Matrix, Array] | None = None

    def conditions(self) -> Iterator[Condition]:
        """One for each cluster."""
        return (Condition("", "", partial(self._holds, k), is_cluster=True) for k in range(len(self._centres)))

    def central(self, X: Matrix) -> Array:
        """These rows' positions, from the nearest to their own centre."""
        points = self._points(X)
        return np.argsort(-points @ points.mean(axis=0), kind="stable")

    def _points(self, X: Matrix) -> Array:
        return unit(np.asarray(self._scaler(X) @ self._basis) - self._origin)

    def _holds(self, number: int, X: Matrix) -> Array:
        if self._last is None or self._last[0] is not X:
            self._last = X, np.argmax(self._points(X) @ self._centres.T - (self._centres**2).sum(axis=1) / 2, axis=1)
        return self._last[1] == number
