"""The metrics that an audit can guarantee: means of ratios of two sums over the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.measures.audit.strata import Strata
from shiftgauge.metrics.counts import AveragedClasses

# Averaged over more classes than this, a guaranteed interval would span nearly everything.
MOST_CLASSES = 50
# The least variance that a label is taken to have, and the share of draws that are spread evenly.
_LEAST_VARIANCE, _EVEN = 0.03, 0.05

# What a row adds above and below the line, given whether it has the class and whether it was answered with it.
_OF_ONE_CLASS: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "precision": lambda has, said: (has * said, said),
    "recall": lambda has, said: (has * said, has),
    "specificity": lambda has, said: ((1 - has) * (1 - said), 1 - has),
    "f1": lambda has, said: (2 * has * said, has + said),
}


@dataclass(frozen=True, eq=False)
class Ratio:
    """What one unit of weight adds above the line and below it, as (2, strata, labels).

    The last label is a class that the model does not have. NaN stands for an amount that is not known.
    """

    adds: Array
    limits: tuple[float, float] = (0.0, 1.0)

    def negated(self) -> "Ratio":
        """The ratio whose lower bound is this one's upper bound, with the sign changed."""
        return Ratio(self.adds * np.array([-1, 1])[:, None, None], (-self.limits[1], -self.limits[0]))

    def extremes(self) -> tuple[Array, Array]:
        """(2, strata): what the label adds that lowers the ratio most, and the one that raises it most."""
        pull, strata = self.adds[0] - np.mean(self.limits) * self.adds[1], np.arange(self.adds.shape[1])
        return self.adds[:, strata, np.nanargmin(pull, axis=1)], self.adds[:, strata, np.nanargmax(pull, axis=1)]

    def expected(self, strata: Strata) -> Array:
        """(2, strata): what the belief expects, with its mistakes spread evenly over the other classes."""
        known, right = self.adds[..., :-1], self.adds[:, np.arange(len(strata.answer)), strata.answer]
        return strata.right * right + (1 - strata.right) * (known.sum(axis=2) - right) / (known.shape[2] - 1)

    def variance(self, strata: Strata, values: Array) -> Array:
        """(values, strata): that of above - value * below. Beliefs run over-confident, so it has a floor."""
        least, expected, most = (
            above - values[:, None] * below for above, below in np.insert(self.extremes(), 1, self.expected(strata), 0)
        )
        return (most - expected) * (expected - least) + _LEAST_VARIANCE * (most - least) ** 2


def ratios_of(
    metric: str, strata: Strata, positive: int | None, counted: AveragedClasses, costs: Array | None
) -> list[Ratio]:
    """The ratios whose mean is this metric, or none if it has no such form."""
    labels, predictions = np.meshgrid(np.arange(len(counted.seen) + 1), strata.answer)
    if metric == "accuracy":
        return [Ratio(np.array([labels == predictions, np.ones(labels.shape)], np.float32))]
    if metric == "cost" and costs is not None:
        above = np.column_stack([costs.T[strata.answer], np.full(len(labels), np.nan)])
        return [Ratio(np.array([above, np.ones(labels.shape)]), (float(costs.min()), float(costs.max())))]
    if metric == "balanced_accuracy":
        metric, classes = "recall", np.flatnonzero(counted.labelled)
    else:
        classes = np.flatnonzero(counted.seen) if positive is None else np.array([positive])
    if metric not in _OF_ONE_CLASS or len(classes) > MOST_CLASSES:
        return []
    return [Ratio(np.array(_OF_ONE_CLASS[metric](1.0 * (labels == k), 1.0 * (predictions == k)))) for k in classes]


def aimed(strata: Strata, ratios: list[Ratio]) -> Strata:
    """The strata with Neyman's rates for the mean of these ratios. Every stratum keeps a chance."""
    share, variance = strata.weight / strata.weight.sum(), np.zeros(len(strata.weight))
    for ratio in ratios:
        above, below = ratio.expected(strata) @ share + 1e-9
        variance += ratio.variance(strata, np.clip([above / below], *ratio.limits))[0] / max(below, 1e-3) ** 2
    spread = np.sqrt(variance) if variance.any() else np.ones(len(share))
    return replace(strata, rate=np.round(_EVEN + (1 - _EVEN) * spread / (spread @ share), 3))
