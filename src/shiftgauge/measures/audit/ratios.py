"""The metrics that an audit can guarantee: ratios of two weighted sums over the rows, and means of such ratios.

    ratio = sum_i w_i numerator(label_i, prediction_i) / sum_i w_i denominator(label_i, prediction_i)

Accuracy and cost have the denominator 1. Precision, recall, specificity and F1 are a ratio for each class. Strata are
sampled by Neyman allocation: in proportion to the standard deviation of the linearised metric within each.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.measures.audit.strata import Strata
from shiftgauge.metrics.counts import AveragedClasses

# Averaged over more classes than this, a guaranteed interval would span nearly everything.
MOST_CLASSES = 50
# A label's variance is taken to be at least this share of its squared span, since beliefs run over-confident.
_VARIANCE_FLOOR = 0.03
# The share of the draws that are spread evenly, so that every stratum can be drawn.
_UNIFORM_SHARE = 0.05

# A row's numerator and denominator, from indicators of whether its label, and its prediction, is the class.
_OF_ONE_CLASS: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "precision": lambda actual, predicted: (actual * predicted, predicted),
    "recall": lambda actual, predicted: (actual * predicted, actual),
    "specificity": lambda actual, predicted: ((1 - actual) * (1 - predicted), 1 - actual),
    "f1": lambda actual, predicted: (2 * actual * predicted, actual + predicted),
}


@dataclass(frozen=True, eq=False)
class Ratio:
    """A ratio of two sums over the rows.

    Attributes:
        contributions: (2, strata, labels), what one unit of weight adds to the numerator and to the denominator. The
            last label is a class that the model does not have. NaN stands for an amount that is not known.
        limits: the lowest and highest values that the ratio can have.
    """

    contributions: Array
    limits: tuple[float, float] = (0.0, 1.0)

    def negated(self) -> "Ratio":
        """The ratio whose lower bound is this one's upper bound, with the sign changed."""
        return Ratio(self.contributions * np.array([-1, 1])[:, None, None], (-self.limits[1], -self.limits[0]))

    def extremes(self) -> tuple[Array, Array]:
        """The contributions, each (2, strata), of the labels that lower and that raise the ratio most."""
        numerator, denominator = self.contributions
        influence = numerator - np.mean(self.limits) * denominator
        strata = np.arange(len(influence))
        lowest = self.contributions[:, strata, np.nanargmin(influence, axis=1)]
        highest = self.contributions[:, strata, np.nanargmax(influence, axis=1)]
        return lowest, highest

    def expected(self, strata: Strata) -> Array:
        """(2, strata): the contributions that the belief expects, with errors spread evenly over the other classes."""
        by_class = self.contributions[..., :-1]
        if_right = self.contributions[:, np.arange(len(strata.prediction)), strata.prediction]
        other_classes = by_class.shape[2] - 1
        return strata.right * if_right + (1 - strata.right) * (by_class.sum(axis=2) - if_right) / other_classes

    def variance(self, strata: Strata, values: Array) -> Array:
        """(values, strata): a bound on the variance of numerator - value * denominator under the belief, plus a floor.

        A quantity with a given mean varies most when it takes only its two extremes.
        """
        lowest, highest = self.extremes()
        low, mean, high = (
            numerator - values[:, None] * denominator
            for numerator, denominator in np.array([lowest, self.expected(strata), highest], lowest.dtype)
        )
        return (high - mean) * (mean - low) + _VARIANCE_FLOOR * (high - low) ** 2


def ratios_of(
    metric: str, strata: Strata, positive: int | None, averaged: AveragedClasses, costs: Array | None
) -> list[Ratio]:
    """The ratios whose mean is this metric, or none if it has no such form."""
    labels, predictions = np.meshgrid(np.arange(len(averaged.seen) + 1), strata.prediction)
    if metric == "accuracy":
        return [Ratio(np.array([labels == predictions, np.ones(labels.shape)], np.float32))]
    if metric == "cost" and costs is not None:
        numerator = np.column_stack([costs.T[strata.prediction], np.full(len(labels), np.nan)])
        return [Ratio(np.array([numerator, np.ones(labels.shape)]), (float(costs.min()), float(costs.max())))]
    if metric == "balanced_accuracy":
        metric = "recall"
        classes = np.flatnonzero(averaged.labelled)
    else:
        classes = np.flatnonzero(averaged.seen) if positive is None else np.array([positive])
    if metric not in _OF_ONE_CLASS or len(classes) > MOST_CLASSES:
        return []
    terms = _OF_ONE_CLASS[metric]
    return [Ratio(np.array(terms((labels == k).astype(float), (predictions == k).astype(float)))) for k in classes]


def with_neyman_rates(strata: Strata, ratios: list[Ratio]) -> Strata:
    """The strata with Neyman's rates for the mean of these ratios. Every stratum keeps a chance."""
    share = strata.weight / strata.weight.sum()
    variance = np.zeros(len(strata.weight))
    for ratio in ratios:
        numerator, denominator = ratio.expected(strata) @ share + 1e-9
        variance += (
            ratio.variance(strata, np.clip([numerator / denominator], *ratio.limits))[0] / max(denominator, 1e-3) ** 2
        )
    std = np.sqrt(variance) if variance.any() else np.ones(len(share))
    return replace(strata, rate=np.round(_UNIFORM_SHARE + (1 - _UNIFORM_SHARE) * std / (std @ share), 3))
