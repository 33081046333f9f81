"""Metrics of a predicted number, as functions of its residuals. On real labels each equals scikit-learn's.

A new one is an entry in ``ERROR_METRICS``.
"""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.metrics.counts import ratio
from shiftgauge.metrics.metric import Metric


@dataclass(frozen=True, eq=False)
class Residuals:
    """Predicted numbers against labels.

    Attributes:
        labels, weights: (labellings, rows). Either may hold one labelling that serves for all.
    """

    predicted: Array
    labels: Array
    weights: Array

    @cached_property
    def errors(self) -> Array:
        """(labellings, rows): prediction less label."""
        return self.predicted - self.labels

    def mean(self, values: Array) -> Array:
        """For each labelling, the weighted mean of a value that each row has."""
        return np.einsum("ln,ln->l", *np.broadcast_arrays(values, self._shares))

    @cached_property
    def squared(self) -> Array:
        """The mean squared error."""
        return self.mean(self.errors * self.errors)

    @cached_property
    def _shares(self) -> Array:
        return ratio(self.weights, self.weights.sum(axis=1, keepdims=True))


def _r2(residuals: Residuals) -> Array:
    """Labels that do not vary give 1 if they are met exactly, and otherwise 0."""
    centred = residuals.labels - residuals.labels[:, :1]
    variance = residuals.mean(centred * centred) - residuals.mean(centred) ** 2
    varies = variance > 1e-12 * residuals.mean(centred * centred)
    return np.where(varies, 1 - ratio(residuals.squared, variance), residuals.squared == 0)


_SIZE, _ANY = (0.0, np.inf), (-np.inf, np.inf)
ERROR_METRICS = {
    metric.name: metric
    for metric in (
        Metric("mae", "MAE", lambda r: r.mean(np.abs(r.errors)), is_loss=True, in_points=False, limits=_SIZE),
        Metric("rmse", "RMSE", lambda r: np.sqrt(r.squared), is_loss=True, in_points=False, limits=_SIZE),
        Metric("r2", "R2", _r2, limits=(-np.inf, 1.0), percent=False),
        Metric("bias", "Bias", lambda r: r.mean(r.errors), is_loss=True, in_points=False, limits=_ANY, ideal=0.0),
        Metric(
            "label_mean",
            "Label mean",
            lambda r: r.mean(r.labels),
            "nothing",
            in_points=False,
            limits=_ANY,
            ideal="source",
        ),
    )
}
