"""Standardising regression labels for a learner, and restoring their unit in its predictions."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Predictor, Scorer
from shiftgauge.methods.scaling import Scaler


@dataclass(frozen=True)
class LabelScale:
    """The labels' mean and standard deviation, and the ``floor`` of 0 if none of them is negative."""

    centre: float
    spread: float
    floor: float | None

    @classmethod
    def of(cls, y: Array) -> "LabelScale":
        """The scale of the labels ``y``."""
        return cls(float(y.mean()), float(y.std()) or 1.0, 0.0 if y.min() >= 0 else None)

    def __call__(self, y: Array) -> Array:
        return ((y - self.centre) / self.spread).astype(np.float32)

    def predictor(self, scaler: Scaler | None, scorer: Scorer) -> Predictor:
        """A predictor in the labels' own unit, from a scorer of standardised labels."""
        return self.restored(Predictor(scaler, scorer, np.zeros(1)))

    def restored(self, predictor: Predictor) -> Predictor:
        """A predictor of standardised labels, changed to predict in the labels' own unit."""
        return replace(predictor, offset=np.array([self.centre]), temperature=1 / self.spread, floor=self.floor)
