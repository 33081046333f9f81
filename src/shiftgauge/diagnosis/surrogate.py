"""Trees that copy a model from its outputs, where there is none to call."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.predictors import Forest
from shiftgauge.methods.shallow.trees import fit_forest
from shiftgauge.metrics.predictions import Predictions, from_one_score

_TREES = 150


@dataclass(frozen=True, eq=False)
class Surrogate:
    """It learns from both domains, since only the target shows how the model takes a missing value or a new unit.

    Attributes:
        like: the outputs that it was fitted to.
    """

    forest: Forest
    like: Predictions

    @classmethod
    def of(cls, X: Matrix, predictions: Predictions, seed: int) -> "Surrogate":
        """It copies a number, or the rank of one score of two, or else the classes."""
        response = predictions.values
        classes = int(predictions.values.max()) + 1
        own = {"feature_fraction": 1.0}
        if is_copied_by_value(predictions):
            response = (
                predictions.values
                if predictions.scores is None
                else rankdata(predictions.scores[:, 1]) / len(predictions)
            )
            classes = 1
            own |= {"objective": "regression", "num_class": 1}  # type: ignore[dict-item]
        else:
            response = np.maximum(response, 0)
            classes = classes if predictions.scores is None else predictions.scores.shape[1]
        return cls(
            fit_forest(X, response, max(classes, 2 * (response.dtype.kind != "f")), None, _TREES, seed, **own),
            predictions,
        )

    def __call__(self, X: Matrix) -> Predictions:
        output, like = self.forest(X), self.like
        if like.kind == "number":
            return Predictions(output[:, 0])
        if like.scores is None or not has_one_score(like):
            return Predictions(output.argmax(axis=1), softmax(output, axis=1), probabilities=True)
        score = like.scores[:, 1]
        own = np.sort(score)[(output[:, 0] * len(score)).astype(int).clip(0, len(score) - 1)]
        return Predictions(
            (output[:, 0] > np.mean(like.values == 0)).astype(int), from_one_score(own, 1), like.probabilities
        )

    @property
    def gains(self) -> Array:
        """Each feature's share of what the trees gained."""
        gains = self.forest.booster.feature_importance("gain")
        return gains / (gains.sum() or 1)

    def order(self, X: Matrix) -> Array:
        """A number that is close for rows that it predicts alike."""
        output = self.forest(X)
        return output[:, 0] if output.shape[1] == 1 else output.argmax(axis=1) + softmax(output, axis=1).max(axis=1)


def has_one_score(predictions: Predictions) -> bool:
    """Whether they are of two classes, with scores."""
    return predictions.scores is not None and predictions.scores.shape[1] == 2


def is_copied_by_value(predictions: Predictions) -> bool:
    """Whether they are numbers, or have one score a row."""
    return predictions.kind == "number" or has_one_score(predictions)
