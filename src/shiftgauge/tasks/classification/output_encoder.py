"""A classifier's outputs as features for stacking."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions

# No score rules a class out by more than this, nor counts for more than so many of the source's standard deviations.
LEAST_SCORE, MOST_DEVIATIONS = 1e-6, 5.0


@dataclass(frozen=True)
class OutputEncoder:
    """The first feature marks the predicted class. Any second holds the scores. Saved models hold this.

    Attributes:
        centre, spread: standardise scores that are only an order.
    """

    scores: Literal["none", "probabilities", "order"]
    centre: tuple[float, ...]
    spread: float = 1.0

    @classmethod
    def of(cls, on_source: Predictions, classes: int) -> "OutputEncoder":
        """From the model's outputs on the source."""
        if (scores := on_source.scores) is None or on_source.probabilities:
            return cls("none" if scores is None else "probabilities", (0.0,) * classes)
        return cls("order", tuple(scores.mean(axis=0).tolist()), float(np.sqrt(scores.var(axis=0).mean())) or 1.0)

    def __call__(self, predictions: Predictions, smoothing: float = 0.0) -> Array:
        """(features, rows, classes). ``smoothing`` is added to each probability."""
        predicted = (predictions.values[:, None] == np.arange(len(self.centre))).astype(float)
        if self.scores == "none":
            return predicted[None]
        assert predictions.scores is not None
        if self.scores == "probabilities":
            return np.array([predicted, np.log(np.maximum(predictions.scores + smoothing, LEAST_SCORE))])
        standard = (predictions.scores - self.centre) / self.spread
        return np.array([predicted, np.clip(standard, -MOST_DEVIATIONS, MOST_DEVIATIONS)])
