"""One model's gain over another as a function of totals: weighted means, over the rows, of something that a label sets.

With a and b the two models' outputs, and for one class y the indicator of the label and P its prevalence:

    accuracy, cost, Brier score, log loss    mean of loss(a, label) - loss(b, label)
    MAE                                      the same, which lies within |a - b| of 0 whatever the label
    precision                                mean of y (b / mean of b - a / mean of a)
    recall                                   mean of y (b - a), over P
    specificity                              mean of (1 - y) (a - b), over 1 - P
    F1                                       2 mean of y b / (P + mean of b) - 2 mean of y a / (P + mean of a)
    ROC AUC                                  mean of y (rank under b - rank under a), over P (1 - P)

A row on which the models agree adds nothing to the first total of any. That is how their PHD bounds the gain.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import costs_of
from shiftgauge.metrics.counts import ratio
from shiftgauge.metrics.predictions import Predictions

# Averaged over more classes than this, a guaranteed interval would span nearly everything.
MOST_CLASSES = 10
_LEAST_CHANCE, _LEAST_VARIANCE, _NEARLY_NONE, _PREVALENCES = 0.02, 0.03, 1e-12, 201


@dataclass(frozen=True, eq=False)
class Total:
    """Arrays have an entry for each row.

    Attributes:
        at: the values of the rows at some positions, given their labels. NaN is a value that is not known.
        low, high: the least and the most that any label gives.
        expected, variance: guesses, which set an interval's width and never its coverage.
    """

    at: Callable[[Array, Array], Array]
    low: Array
    high: Array
    expected: Array
    variance: Array

    def negated(self) -> "Total":
        """The total whose lower bound is this one's upper bound, with the sign changed."""
        return Total(lambda rows, y: -self.at(rows, y), -self.high, -self.low, -self.expected, self.variance)


class GainForm(NamedTuple):
    """The gain, as a function ``of`` its totals' values. Of several, the last is P, and it is linear in the others."""

    totals: Sequence[Total]
    of: Callable[..., Array] = lambda total: total

    def extremes(self, intervals: Sequence[Sequence[float]]) -> tuple[float, float]:
        """The least and the greatest gain, if each total lies in its interval."""
        if len(intervals) == 1:
            return intervals[0][0], intervals[0][1]
        *linear, (low, high) = intervals
        prevalence = np.linspace(low, high, _PREVALENCES)
        prevalence = np.append(prevalence, np.clip(0.5, low, high)).clip(_NEARLY_NONE, 1 - _NEARLY_NONE)
        gains = self.of(*np.meshgrid(*linear, prevalence)).clip(-1, 1)
        return float(gains.min()), float(gains.max())


def gain_forms(
    metric: str, a: Predictions, b: Predictions, shares: Array, classes: Sequence[int], costs: Array | None = None
) -> list[GainForm]:
    """The forms whose mean is b's gain over a, or none if the metric has no such form.

    Args:
        shares: the rows' weights, which sum to one.
        classes: the positive one, or those that the metric is averaged over.
    """
    if metric == "mae":

        def closer(rows: Array, y: Array) -> Array:
            return np.abs(a.values[rows] - y) - np.abs(b.values[rows] - y)

        return [GainForm([_within(np.abs(a.values - b.values), closer)])]
    if metric == "accuracy":

        def righter(rows: Array, y: Array) -> Array:
            return (b.values[rows] == y).astype(float) - (a.values[rows] == y)

        return [GainForm([_within((a.values != b.values).astype(float), righter)])]
    if metric in ("cost", "brier", "log_loss"):
        return [GainForm([_by_class(_losses(metric, a, costs) - _losses(metric, b, costs), _chances(a, b))])]
    of_class = _OF_ONE_CLASS.get("recall" if metric == "balanced_accuracy" else metric)
    if of_class is None or len(classes) > MOST_CLASSES:
        return []
    return [of_class(_OneClass(a, b, code, shares)) for code in classes]


def _within(size: Array, at: Callable[[Array, Array], Array]) -> Total:
    return Total(at, -size, size, 0 * size, size**2)


def _losses(metric: str, model: Predictions, costs: Array | None) -> Array:
    """(classes, rows): the loss under each label."""
    if metric == "cost":
        assert costs is not None
        return costs_of(costs, model.values)
    scores = model.scores
    assert scores is not None
    if metric == "brier":
        return (np.sum(scores**2, axis=1) - 2 * scores.T + 1) / (2 if scores.shape[1] == 2 else 1)
    least = np.finfo(scores.dtype).eps
    return -np.log(np.clip(scores.T, least, 1 - least))


def _chances(a: Predictions, b: Predictions) -> Callable[[int], Array]:
    """A guess at each row's chance of a class."""

    def chance(code: int) -> Array:
        own = [
            each.scores[:, code] if each.probabilities and each.scores is not None else each.values == code
            for each in (a, b)
        ]
        return np.clip(np.mean(own, axis=0), _LEAST_CHANCE, 1 - _LEAST_CHANCE)

    return chance


def _by_class(values: Array, chance: Callable[[int], Array]) -> Total:
    """From (classes, rows). These metrics leave out a class that the models lack, so its value is not known."""
    chances = np.array([chance(code) for code in range(len(values))])
    expected, low, high = np.average(values, 0, chances), values.min(axis=0), values.max(axis=0)
    variance = (high - expected) * (expected - low) + _LEAST_VARIANCE * (high - low) ** 2
    return Total(lambda rows, y: np.where(y < 0, np.nan, values[y.clip(0), rows]), low, high, expected, variance)


class _OneClass:
    """Two models on one class against the rest."""

    def __init__(self, a: Predictions, b: Predictions, code: int, shares: Array) -> None:
        self._models, self._code, self._shares, self._chance = (a, b), code, shares, _chances(a, b)(code)
        self.a, self.b = ((each.values == code).astype(float) for each in (a, b))
        self.a_share, self.b_share = shares @ self.a, shares @ self.b

    def total(self, factor: Array) -> Total:
        """The mean of y times this factor."""
        code, p = self._code, self._chance
        ends = np.minimum(factor, 0), np.maximum(factor, 0)
        variance = factor**2 * (p * (1 - p) + _LEAST_VARIANCE)
        return Total(lambda rows, y: factor[rows] * (y == code), *ends, factor * p, variance)

    @property
    def prevalence(self) -> Total:
        return self.total(np.ones(len(self.a)))

    @property
    def ranks(self) -> list[Array]:
        """For each model, the weight of the rows that score less than each row, and half of those that tie."""
        found = []
        for model in self._models:
            order, ends = model.ranking(self._code)
            above = np.cumsum(self._shares[order])[ends]
            found.append(np.empty(len(order)))
            found[-1][order] = np.repeat(1 - above + np.diff(above, prepend=0) / 2, np.diff(ends, prepend=-1))
        return found


def _precision(c: _OneClass) -> GainForm:
    return GainForm([c.total(ratio(c.b, c.b_share) - ratio(c.a, c.a_share))])


def _recall(c: _OneClass) -> GainForm:
    return GainForm([c.total(c.b - c.a), c.prevalence], lambda more, p: more / p)


def _specificity(c: _OneClass) -> GainForm:
    return GainForm([c.total(c.b - c.a), c.prevalence], lambda more, p: (more + c.a_share - c.b_share) / (1 - p))


def _f1(c: _OneClass) -> GainForm:
    def gain(more: Array, hits: Array, p: Array) -> Array:
        return 2 * (hits + more) / (p + c.b_share) - 2 * hits / (p + c.a_share)

    return GainForm([c.total(c.b - c.a), c.total(c.a), c.prevalence], gain)


def _roc_auc(c: _OneClass) -> GainForm:
    before, after = c.ranks
    return GainForm([c.total(after - before), c.prevalence], lambda higher, p: higher / (p * (1 - p)))


_OF_ONE_CLASS = {
    "precision": _precision,
    "recall": _recall,
    "specificity": _specificity,
    "f1": _f1,
    "roc_auc": _roc_auc,
}
