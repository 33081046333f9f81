"""Metrics of a predicted number. Each follows from a few moments, and on real labels equals scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.counts import ratio

# A user's function of one labelling, the predictions and the weights.
CustomLoss = Callable[[Array, Array, Array], float]

# The first so many moments are sizes, and are never negative.
SIZES = 3


class Moments(NamedTuple):
    """For each labelling: the mean absolute, squared and signed error, the labels' variance, and a user's metric."""

    absolute: Array
    squared: Array
    variance: Array
    signed: Array
    own: Array

    def moved(self, before: "Moments", after: "Moments", share: Array | float = 1.0) -> "Moments":
        """These, changed by a share of what took ``before`` to ``after``: sizes in proportion.

        Args:
            share: one for all the moments, or one for each.
        """
        steps = list(zip(self, before, after, np.broadcast_to(share, len(self)), strict=True))
        sized = [np.where(b > 0, own * _part(ratio(a, b), k), own + k * a) for own, b, a, k in steps[:SIZES]]
        return Moments(*sized, *(own + k * (a - b) for own, b, a, k in steps[SIZES:]))

    def mean(self) -> "Moments":
        """Over the labellings."""
        return Moments(*np.array(self).mean(axis=1, keepdims=True))


def _part(factor: Array, share: Array | float) -> Array:
    """A share of a factor. A rise is shared by its logarithm, since one wild label can make it any size."""
    return np.where(factor > 1, factor**share, 1 + share * (factor - 1))


@dataclass(frozen=True, eq=False)
class Errors:
    """A model's predictions for some rows, and how much each row counts."""

    predicted: Array
    weights: Array | None = None
    own: CustomLoss | None = None

    def take(self, rows: Array) -> "Errors":
        """Those of these rows."""
        return Errors(self.predicted[rows], None if self.weights is None else self.weights[rows], self.own)

    def against(self, labels: Array, times: Array | None = None) -> Moments:
        """Labels are (labellings, rows), and so are the ``times`` that a row counts. One of either may serve all."""
        weights = np.atleast_2d((1.0 if self.weights is None else self.weights) * (1 if times is None else times))
        labels, weights = np.atleast_2d(labels), weights * np.ones(len(self.predicted))
        shares = ratio(weights, weights.sum(axis=1, keepdims=True))

        def mean(values: Array) -> Array:
            return np.einsum("ln,ln->l", *np.broadcast_arrays(values, shares))

        error, centred = self.predicted - labels, labels - labels[0, 0]
        own = np.zeros(max(len(labels), len(weights)))
        if self.own is not None:
            own[:] = [
                self.own(y, self.predicted, w) for y, w in zip(*np.broadcast_arrays(labels, weights), strict=True)
            ]
        variance = np.maximum(mean(centred * centred) - mean(centred) ** 2, 0)
        return Moments(mean(np.abs(error)), mean(error * error), variance, mean(error), own)


def _r2(moments: Moments) -> Array:
    """Labels that do not vary give 1 if they are met exactly, and otherwise 0."""
    return np.where(moments.variance > 0, 1 - ratio(moments.squared, moments.variance), moments.squared == 0)


_SIZE, _ANY = (0.0, np.inf), (-np.inf, np.inf)
ERROR_METRICS = {
    metric.name: metric
    for metric in (
        Metric("mae", "MAE", lambda m: m.absolute, is_loss=True, in_points=False, limits=_SIZE),
        Metric("rmse", "RMSE", lambda m: np.sqrt(m.squared), is_loss=True, in_points=False, limits=_SIZE),
        Metric("r2", "R2", _r2, limits=(-np.inf, 1.0), percent=False),
        Metric("bias", "Bias", lambda m: m.signed, is_loss=True, in_points=False, limits=_ANY, signed=True),
    )
}


def own_error_metric(name: str, is_loss: bool) -> Metric:
    """The metric that reads a user's function."""
    title = "MAPE" if name == "mape" else name
    return Metric(name, title, lambda m: m.own, is_loss=is_loss, limits=_ANY, simulated=True, in_points=not is_loss)
