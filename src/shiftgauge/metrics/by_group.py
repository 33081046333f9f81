"""The positive class's rates within groups of rows, such as bands of the score or the values of a column.

Each group's rate is a metric of its own, so that one estimate on the same labellings gives them all.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.metrics.counts import SoftCounts, ratio
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions

Rate = Literal["label_rate", "true_positive_rate", "false_positive_rate"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Grouped(Predictions):
    """Predictions that carry each row's group, counted from 0, or -1 for a row in none."""

    groups: Array

    @classmethod
    def of(cls, predictions: Predictions, groups: Array) -> Self:
        """These predictions, with these groups."""
        return cls(predictions.values, predictions.scores, predictions.probabilities, groups=groups)

    def take(self, rows: Array) -> "Grouped":
        return Grouped.of(super().take(rows), self.groups[rows])

    def followed_by(self, more: Predictions) -> "Grouped":
        assert isinstance(more, Grouped)
        return Grouped.of(super().followed_by(more), np.append(self.groups, more.groups))

    @cached_property
    def members(self) -> Array:
        """(rows, groups + 1): 1 where a row is in a group. The last column is for a group that has no row."""
        return (self.groups[:, None] == np.arange(self.groups.max(initial=-1) + 2)).astype(np.float32)


def group_rates(rate: Rate, groups: int) -> list[Metric]:
    """One metric a group. Where no row of a group counts, it has the rate of all groups, and so widens no gap."""
    last: list[tuple[SoftCounts, Array]] = []

    def of_group(group: int, counts: SoftCounts) -> Array:
        if not last or last[0][0] is not counts:  # A scorer asks every metric in turn about the same counts.
            last[:] = [(counts, _rates(rate, counts))]
        rates = last[0][1]
        return rates[:, min(group, rates.shape[1] - 1)]

    functions: list[Callable[[SoftCounts], Array]] = [partial(of_group, group) for group in range(groups)]
    return [Metric(f"{rate} {group}", rate, function) for group, function in enumerate(functions)]


def _rates(rate: Rate, counts: SoftCounts) -> Array:
    predictions, positive = counts.predictions, counts.positive
    assert isinstance(predictions, Grouped)
    real, every = counts.mass[:, positive], counts.mass.sum(axis=1)
    if rate == "label_rate":
        above, below = real, every
    else:
        below = real if rate == "true_positive_rate" else every - real
        above = below * (predictions.values == positive)
    above, below = above @ predictions.members, below @ predictions.members
    overall = ratio(above.sum(axis=1, keepdims=True), below.sum(axis=1, keepdims=True))
    return np.where(below > 0, ratio(above, below), overall)
