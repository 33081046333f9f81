"""A scorer: some metrics, with all that they need to be evaluated on any rows, labellings and weights.

Labels have the rows last and come in two forms. Real or drawn labels are (labellings, rows). *Expected* labels stand
for a whole distribution over labels, in whatever form the task scores best: see ``tasks``.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions

# Many labellings are scored a few at a time, with about this many cells, which stay in the processor's cache.
CHUNK_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class Scorer(ABC):
    """Each task has its own. Results have a last axis of metrics.

    Attributes:
        positive: the class that precision and its like are about, if there is one.
    """

    metrics: Sequence[Metric]
    positive: int | None = None

    @property
    def names(self) -> list[str]:
        """The metrics' names, in order."""
        return [metric.name for metric in self.metrics]

    @property
    def metric(self) -> Metric:
        """The metric of a scorer that has only one."""
        (metric,) = self.metrics
        return metric

    def only(self, *names: str) -> Self:
        """A scorer of these metrics alone."""
        return replace(self, metrics=[self.metrics[self.names.index(name)] for name in names])

    def __call__(self, predictions: Predictions, labels: Array, weights: Array | None = None) -> Array:
        """(labellings, metrics). Weights are (rows,), or (labellings, rows) beside a single labelling."""
        weights = np.ones(len(predictions)) if weights is None else weights
        return self._score(predictions, labels, np.atleast_2d(weights))

    def under(self, predictions: Predictions, expected: Array, weights: Array | None = None) -> Array:
        """(metrics,): the values to expect under a distribution of labels."""
        return self.centre(self(predictions, expected, weights))

    @abstractmethod
    def centre(self, values: Array) -> Array:
        """(metrics,): the estimate, from (labellings, metrics) of equally likely values."""

    def realised(self, predictions: Predictions, y: Array, weights: Array) -> tuple[Array, dict[str, str]]:
        """Each metric on rows that all have labels, as scikit-learn gives it; or NaN, with the reason by name."""
        undefined = self.undefined(predictions, y)
        return np.where(
            [name in undefined for name in self.names], np.nan, self(predictions, y[None], weights)[0]
        ), undefined

    def moved(self, values: Array, before: Array, after: Array, share: Any = 1.0) -> Array:
        """``Metric.moved`` for every metric."""
        columns = np.moveaxis(np.array(np.broadcast_arrays(values, before, after, share), float), -1, 0)
        return np.stack([metric.moved(*own) for metric, own in zip(self.metrics, columns, strict=True)], axis=-1)

    def clipped(self, values: Array) -> Array:
        """The nearest values that the metrics can take."""
        return np.clip(values, *np.transpose([metric.limits for metric in self.metrics]))

    @abstractmethod
    def _score(self, predictions: Predictions, labels: Array, weights: Array) -> Array: ...

    @abstractmethod
    def as_expected(self, y: Array) -> Array:
        """Real labels in the form of expected ones, so that some rows of those can be replaced."""

    @abstractmethod
    def draw(self, expected: Array, count: int, rng: np.random.Generator) -> Array:
        """(count, rows): labels that are drawn from expected ones, each row by itself."""

    @abstractmethod
    def corrected(
        self, predictions: Predictions, expected: Array, weights: Array, labelled: "LabelledResiduals"
    ) -> Array:
        """(replicates, metrics): the values under ``expected``, plus the labelled rows' weighted departures from it."""

    @abstractmethod
    def row_losses(self, predictions: Predictions, expected: Array) -> tuple[Array, Array]:
        """For a single metric: each row's expected loss, and how much the row counts.

        On any set of rows, the first's sum over the second's rises as the metric gets worse, exactly or roughly.
        """

    def is_defined(self, predictions: Predictions, expected: Array, weights: Array) -> bool:
        """For a single metric: whether these rows hold what it is about."""
        return bool(self.row_losses(predictions, expected)[1] @ weights > 0)

    @abstractmethod
    def undefined(self, predictions: Predictions, y: Array) -> dict[str, str]:
        """By name, why a metric means nothing on these labelled rows."""

    @abstractmethod
    def deviations_at(self, values: Array, source: Array, units: int) -> Array:
        """How many times as much each metric varies from row to row at these values as at the ``source``'s."""


@dataclass(frozen=True, eq=False)
class LabelledResiduals:
    """Labelled rows beside what was expected of them.

    Attributes:
        expected: their expected labels, without the real ones.
        y, weights: (replicates, rows): their labels, and the weight of the rows that each one stands for.
    """

    predictions: Predictions
    expected: Array
    y: Array
    weights: Array
