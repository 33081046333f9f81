"""What a model says of some rows."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array

# Probabilities that were rounded for a file need not sum to one exactly.
_ROUNDING, _OVERSHOOT = 0.01, 1e-6
# In place of the class that a score is for: it is the model's confidence in whichever class it predicts.
CONFIDENCE = -1


@dataclass(frozen=True, eq=False)
class Predictions:
    """A class code for each row and, if the model has them, a score for each row and class.

    Attributes:
        values: for regression, the predicted numbers, as floats. In a monitor, -1 is a class that the source lacks.
        probabilities: whether the scores are probabilities, and not only an order.
        precision: the type in which the scores were stored, if that is narrower than theirs.
    """

    values: Array
    scores: Array | None = None
    probabilities: bool = False
    precision: str | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def kind(self) -> str:
        """What kind of column the predictions make: "number" or "category"."""
        return "number" if self.values.dtype.kind == "f" else "category"

    def take(self, rows: Array) -> "Predictions":
        """The predictions at these positions."""
        return replace(self, values=self.values[rows], scores=None if self.scores is None else self.scores[rows])

    def cut(self, threshold: float, positive: int) -> "Predictions":
        """Of two classes, the positive one is predicted where its score is above the threshold.

        They are compared in the score's own precision, as pandas does: a float32 0.3 is not above 0.3.
        """
        assert self.scores is not None
        above = self.scores[:, positive].astype(self.precision or self.scores.dtype, copy=False) > float(threshold)
        return replace(self, values=np.where(above, positive, 1 - positive))

    def followed_by(self, more: "Predictions") -> "Predictions":
        """These predictions, and then more of the same model's."""
        scores = None if self.scores is None or more.scores is None else np.concatenate([self.scores, more.scores])
        return replace(self, values=np.append(self.values, more.values), scores=scores)

    @cached_property
    def _rankings(self) -> dict[int, tuple[Array, Array]]:
        return {}

    def ranking(self, code: int) -> tuple[Array, Array]:
        """The rows from the highest score for a class to the lowest, and the last place of each run of ties."""
        assert self.scores is not None
        if code not in self._rankings:
            order = np.argsort(-self.scores[:, code], kind="stable")
            self._rankings[code] = order, np.flatnonzero(np.diff(self.scores[order, code], append=np.nan) != 0)
        return self._rankings[code]


def are_probabilities(scores: Array) -> bool:
    """Whether each row's scores lie from 0 to 1 and sum to one."""
    slack = _ROUNDING * np.sqrt(scores.shape[1])
    return bool(np.abs(scores - 0.5).max() <= 0.5 + _OVERSHOOT and np.abs(scores.sum(axis=1) - 1).max() <= slack)


def from_one_score(score: Array, positive: int) -> Array:
    """Two classes' scores, from that of the positive one."""
    return np.column_stack([1 - score, score] if positive else [score, 1 - score])


def from_confidence(confidence: Array, predictions: Array, classes: int) -> Array:
    """Every class's score, from the model's confidence in its prediction. The other classes share the rest evenly."""
    rest = (1 - confidence) / (classes - 1)
    return np.where(predictions[:, None] == np.arange(classes), confidence[:, None], rest[:, None])


def in_columns(predictions: Array | None, scores: Array | None, classes: int, scored: int | None) -> Predictions:
    """The predictions that a prediction column and score columns hold, before any threshold.

    Args:
        scored: the class that a lone score column is for, or ``CONFIDENCE``.
    """
    if scores is None:
        assert predictions is not None
        return Predictions(predictions)
    precision = None if scores.dtype == float else scores.dtype.name
    scores = scores.astype(float, copy=False)
    if scores.shape[1] == 1 and scored == CONFIDENCE:
        assert predictions is not None
        scores = from_confidence(scores[:, 0], predictions, classes)
    elif scores.shape[1] == 1:
        scores = from_one_score(scores[:, 0], scored or 0)
    values = scores.argmax(axis=1) if predictions is None else predictions
    return Predictions(values, scores, are_probabilities(scores), precision)
