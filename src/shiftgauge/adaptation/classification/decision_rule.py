"""The Bayes decision rule for a metric: how to turn probabilities into the predictions that are best for it."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.classification.scorer import ClassScorer

# The steps, in log-odds, by which the search for the best value favours a class.
_STEPS = (2.0, 1.0, 0.5, 0.25, 0.1, 0.04)
_MOST_SEARCHED = 20


@dataclass(frozen=True, eq=False)
class DecisionRule:
    """The rule for a scorer's one metric."""

    scorer: ClassScorer

    @property
    def metric(self) -> Metric:
        """What the predictions should be good at."""
        return self.scorer.metric

    def utility(self, predictions: Predictions, labels: Array) -> Array:
        """The metric under each of these expected labels, negated if it is a loss."""
        values = self.scorer(predictions, labels)[:, 0]
        return -values if self.metric.is_loss else values

    def gains(self, probabilities: Array, believed: Array) -> Array:
        """A ``ClassMixture``'s: the best way to predict from these probabilities, if ``believed`` are the true ones."""
        classes = probabilities.shape[1]
        if self.metric.name == "cost":
            assert self.scorer.costs is not None
            return -self.scorer.costs
        if self.metric.name == "balanced_accuracy":
            return np.diag(1 / (believed.mean(axis=0) + 1 / len(believed)))
        if self.metric.name == "accuracy" or self.metric.needs != "predictions":
            return np.eye(classes)
        if self.metric.name != "f1" or classes > 2 or self.scorer.positive is None:
            return np.diag(self._searched(probabilities, believed))
        cut = _best_cut(probabilities[:, self.scorer.positive], believed[:, self.scorer.positive])
        return np.diag(np.where(np.arange(2) == self.scorer.positive, 1 - cut, cut))

    def _searched(self, probabilities: Array, believed: Array) -> Array:
        """A factor for each class, by steps that shrink. Of many classes, only the rarest have one."""
        classes, labels = probabilities.shape[1], believed.T[None]

        def utility(favour: Array) -> float:
            return float(self.utility(Predictions((probabilities * np.exp(favour)).argmax(axis=1)), labels)[0])

        searched = (
            np.argsort(believed.mean(axis=0))[:_MOST_SEARCHED]
            if self.scorer.positive is None
            else [self.scorer.positive]
        )
        # No row may be predicted positive at first, and then no small step would change anything.
        starts = [np.zeros(classes), -np.log(believed.mean(axis=0) + 1 / len(believed))]
        favour = max(starts, key=utility)
        best = utility(favour)
        for step in (size * sign * np.eye(classes)[code] for size in _STEPS for code in searched for sign in (1, -1)):
            while (tried := utility(favour + step)) > best:
                favour, best = favour + step, tried
        return np.exp(favour - favour.max())


def _best_cut(scores: Array, chances: Array) -> float:
    """The threshold with the greatest expected F1, midway between two scores."""
    values, places = np.unique(-scores, return_inverse=True)
    best = int(np.argmax(np.cumsum(np.bincount(places, chances)) / (np.cumsum(np.bincount(places)) + chances.sum())))
    return float(-np.append(values, 0)[best : best + 2].mean())


def decided(probabilities: Array, gains: Array) -> Predictions:
    """What a mixture with these gains predicts."""
    return Predictions((probabilities @ gains).argmax(axis=1), probabilities, probabilities=True)


def threshold_of(gains: Array, positive: int | None) -> float | None:
    """Of two classes, the probability above which the positive one is the prediction."""
    if len(gains) != 2 or positive is None:
        return None
    lost = gains[1 - positive, 1 - positive] - gains[1 - positive, positive]
    won = np.diff(gains[positive])[0]
    won *= 1 if positive else -1
    return float(lost / (lost + won)) if lost > 0 < won else None
