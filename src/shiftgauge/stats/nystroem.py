"""Smooth functions of where a row lies: the leading principal components of a Gaussian kernel's Nystroem features.

A sum of them with independent normal weights approximates a Gaussian process. They have mean 0 and a total variance
of 1 on the rows that they were fitted to.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import subsample

COMPONENTS = 20
_LANDMARKS, _FITTED_ROWS = 100, 2000


@dataclass(frozen=True, eq=False)
class KernelBasis:
    """``projection @ exp(-|landmark - row|^2 / bandwidth) - centre``."""

    landmarks: Matrix
    bandwidth: float
    projection: Array
    centre: Array

    @classmethod
    def of(cls, points: Matrix) -> "KernelBasis":
        """The basis of these points. The bandwidth is their median squared distance."""
        points = points[subsample(points, _FITTED_ROWS)]
        marks = subsample(points, _LANDMARKS)
        distances = euclidean_distances(points[marks], points, squared=True).astype(float)
        bandwidth = float(np.median(distances[distances > 1e-6])) if distances.max() > 1e-6 else 1.0
        kernel = np.exp(-distances / bandwidth)
        values, vectors = np.linalg.eigh(kernel[:, marks])
        whitening = (vectors / np.sqrt(np.maximum(values, 1e-3))).T
        centred = whitening @ (kernel - kernel.mean(axis=1, keepdims=True))
        axes = np.linalg.eigh(centred @ centred.T)[1][:, ::-1][:, :COMPONENTS].T
        features = axes @ centred
        signs = np.sign(np.sum(features**3, axis=1, keepdims=True))  # An eigenvector's own sign is arbitrary.
        projection = signs * (axes @ whitening) / np.sqrt(max(features.var(axis=1).sum(), 1e-3))
        return cls(points[marks], bandwidth, projection, projection @ kernel.mean(axis=1, keepdims=True))

    def __call__(self, points: Matrix) -> Array:
        """(components, rows)."""
        kernel = np.exp(-euclidean_distances(self.landmarks, points, squared=True) / self.bandwidth)
        return (self.projection @ kernel - self.centre).astype(np.float32)
