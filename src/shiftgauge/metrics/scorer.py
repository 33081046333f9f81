"""One metric, ready to be read on any rows under any weights, whatever the task. Labels have the rows last."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import Metric, costs_of
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts, known_labels
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.regression import CustomLoss, Errors

_PLAIN = "accuracy", "cost", "log_loss", "brier"


@dataclass(frozen=True, eq=False)
class Ruler:
    """Each task has its own."""

    metric: Metric

    def of(self, predictions: Predictions, labels: Array, weights: Array) -> Array:
        """The metric for each labelling, or for each row of ``weights``."""
        weights = np.atleast_2d(weights)
        if self.metric.simulated:  # A function that takes no weights gets each row a whole number of times.
            weights = np.floor(weights / weights.mean(where=weights > 0) + np.arange(weights.shape[1]) * 0.618034 % 1)
        return self._of(predictions, labels, weights)

    def known(self, y: Array) -> Array:
        """Real labels as one labelling."""
        raise NotImplementedError

    def losses(self, predictions: Predictions, labels: Array) -> tuple[Array, Array]:
        """For each row, over all the labellings: its loss, and how much it counts.

        On any set of rows, the first's sum over the second's rises as the metric gets worse, exactly or roughly.
        """
        raise NotImplementedError

    def is_defined(self, predictions: Predictions, labels: Array, weights: Array) -> bool:
        """Whether these rows hold what the metric is about."""
        return bool(self.losses(predictions, labels)[1] @ weights > 0)

    def _of(self, predictions: Predictions, labels: Array, weights: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class ClassRuler(Ruler):
    """Labels are (labellings, classes, rows). What a row's lack of 1 is a class that the source does not have."""

    positive: int | None
    counted: AveragedClasses
    costs: Array | None = None

    def known(self, y: Array) -> Array:
        return known_labels(y, len(self.counted.seen)).astype(np.float32)

    def losses(self, predictions: Predictions, labels: Array) -> tuple[Array, Array]:
        chances, name, ones = labels.mean(axis=0, dtype=float), self.metric.name, np.ones(len(predictions))
        said = predictions.codes == np.arange(len(chances))[:, None]
        if name == "cost" and self.costs is not None:
            return np.sum(chances * costs_of(self.costs - self.costs.min(), predictions.codes), axis=0), ones
        if name in _PLAIN or self.metric.simulated:
            return 1 - np.sum(chances * said, axis=0), ones
        if self.positive is not None and name in ("precision", "recall", "specificity", "f1"):
            real, flagged = chances[self.positive], said[self.positive] * 1.0
            false, missed = flagged * (1 - real), real * (1 - flagged)
            return {
                "precision": (false, flagged),
                "recall": (missed, real),
                "specificity": (false, 1 - real),
                "f1": (false + missed, real + flagged),
            }[name]
        alike = chances / (chances.mean(axis=1, keepdims=True) + 1 / len(predictions))  # Every class counts the same.
        if self.metric.needs == "scores" and predictions.scores is not None:
            below = (predictions.scores.argsort(axis=0).argsort(axis=0).T + 0.5) / len(predictions)
            return np.sum(alike * (1 - below), axis=0), alike.sum(axis=0)
        return np.sum(alike * ~said, axis=0), alike.sum(axis=0)

    def is_defined(self, predictions: Predictions, labels: Array, weights: Array) -> bool:
        present = labels.mean(axis=0) @ (weights > 0) >= 0.5
        if self.metric.needs == "scores":
            return bool(present.sum() > 1 and (self.positive is None or present[self.positive]))
        return super().is_defined(predictions, labels, weights)

    def _of(self, predictions: Predictions, labels: Array, weights: Array) -> Array:
        lacking = 1 - labels.sum(axis=1)
        foreign = np.sum(np.where(lacking > 1e-4, lacking, 0) * weights, axis=1)
        counted, present = self.counted, labels.mean(axis=0) @ weights.any(axis=0) >= 0.5
        if (counted.labelled & present).any():  # An average is over the classes that these rows have.
            answered = np.bincount(predictions.codes + 1, weights.any(axis=0), len(present) + 1)[1:] > 0
            counted = AveragedClasses(counted.labelled & present, counted.seen & (present | answered))
        return self.metric.of(SoftCounts(predictions, labels, weights, self.positive, counted, foreign))


@dataclass(frozen=True, eq=False)
class NumberRuler(Ruler):
    """Labels are (labellings, rows)."""

    own: CustomLoss | None = None

    def known(self, y: Array) -> Array:
        return y[None]

    def losses(self, predictions: Predictions, labels: Array) -> tuple[Array, Array]:
        errors = predictions.codes - labels
        if self.metric.signed:
            return np.abs(errors.mean(axis=0)), np.ones(len(predictions))
        return np.abs(errors).mean(axis=0), np.ones(len(predictions))

    def _of(self, predictions: Predictions, labels: Array, weights: Array) -> Array:
        own = self.own if self.metric.simulated else None
        return self.metric.of(Errors(predictions.codes, None, own).against(labels, weights))
