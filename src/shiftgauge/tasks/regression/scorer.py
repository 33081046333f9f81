"""The scorer of numbers. Expected labels are (labellings, rows) of equally likely draws.

Errors have long tails, so the value to expect is the median over the draws.
"""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.regression import Residuals
from shiftgauge.metrics.scorer import CHUNK_CELLS, LabelledResiduals, Scorer

_POOLED_DRAWS = 64


@dataclass(frozen=True, eq=False)
class NumberScorer(Scorer):
    """See ``Scorer`` for what each method gives."""

    def as_expected(self, y: Array) -> Array:
        return y[None]

    def centre(self, values: Array) -> Array:
        return np.median(values, axis=0)

    def draw(self, expected: Array, count: int, rng: np.random.Generator) -> Array:
        return np.take_along_axis(expected, rng.integers(len(expected), size=(count, expected.shape[1])), axis=0)

    def _score(self, predictions: Predictions, labels: Array, weights: Array) -> Array:
        step, parts = max(1, CHUNK_CELLS // len(predictions)), []
        for start in range(0, max(len(labels), len(weights)), step):
            own, own_weights = (each[start : start + step] if len(each) > 1 else each for each in (labels, weights))
            residuals = Residuals(predictions.values, own, own_weights)
            parts.append(np.column_stack([metric.of(residuals) for metric in self.metrics]))
        return np.concatenate(parts)

    def corrected(
        self, predictions: Predictions, expected: Array, weights: Array, labelled: LabelledResiduals
    ) -> Array:
        """A ratio estimator: each metric moves as it does on the labelled rows, from the expected to the real."""
        draws = labelled.expected[:: -(-len(labelled.expected) // _POOLED_DRAWS)]
        pooled = Predictions(np.tile(labelled.predictions.values, len(draws)))
        counts = labelled.weights / labelled.weights[0].max()
        before = self(pooled, draws.reshape(1, -1), np.tile(counts[0], len(draws)))[0]
        after = self(labelled.predictions, labelled.y, counts)
        share = min(labelled.weights[0].sum() / weights.sum(), 1)
        return self.moved(self.under(predictions, expected, weights), before, after, share)

    def row_losses(self, predictions: Predictions, expected: Array) -> tuple[Array, Array]:
        if self.metric.ideal == "source":  # No row is worse than another for its label.
            return np.zeros(len(predictions)), np.ones(len(predictions))
        errors = predictions.values - expected
        sizes = np.abs(errors.mean(axis=0)) if self.metric.signed else np.abs(errors).mean(axis=0)
        return sizes, np.ones(len(predictions))

    def undefined(self, predictions: Predictions, y: Array) -> dict[str, str]:
        return {} if np.ptp(y) or "r2" not in self.names else {"r2": "the labelled rows have one value"}

    def deviations_at(self, values: Array, source: Array, units: int) -> Array:
        """Every metric varies more as the errors grow. The first is MAE."""
        grown = np.fmin(np.fmax(values[..., :1] / max(source[0], 1e-300), 1), 1000)
        return grown ** np.array([2 if name == "r2" else 1 for name in self.names])
