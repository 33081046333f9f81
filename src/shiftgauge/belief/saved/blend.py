"""The belief about classes as a model: it answers any row, whatever the other rows are."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.predictors import Predictor
from shiftgauge.stats.stacking import bounded, normalised


@dataclass(frozen=True, eq=False)
class Blend:
    """A vote of voices, each of which is ``softmax(weights @ views + intercepts)``. Saved models hold these fields.

    The views of a row are each predictor's ``bounded`` logits, and then any of the user's model.

    Attributes:
        weights: (voices, views).
        intercepts: (voices, classes).
        votes: (voices,), summing to one.
        gains: (true classes, answers): the answer is the one with the greatest ``probabilities @ gains``.
    """

    predictors: tuple[Predictor, ...]
    weights: Array
    intercepts: Array
    votes: Array
    gains: Array
    # Pictures come as features: a fine-tuned encoder is saved as an ``Ensemble``.
    side = None

    def views(self, X: Matrix, given: Array | None = None) -> Array:
        """(views, rows, classes). ``given`` holds those of the user's model."""
        return np.array(
            [*(bounded(each.logits(X)) for each in self.predictors), *(() if given is None else given)], float
        )

    def voices(self, views: Array) -> Array:
        """(voices, rows, classes): each one's probabilities."""
        parts = zip(self.weights, self.intercepts, strict=True)
        return np.array([np.exp(normalised(np.tensordot(weights, views, 1) + shift)) for weights, shift in parts])

    def __call__(self, X: Matrix, given: Array | None = None) -> Array:
        return np.tensordot(self.votes, self.voices(self.views(X, given)), 1)

    def trimmed(self) -> "Blend":
        """The same answers, without the voices and the predictors that have no say."""
        weights = self.weights[self.votes > 0]
        used = weights.any(axis=0) | (np.arange(weights.shape[1]) >= len(self.predictors))
        return replace(
            self,
            predictors=tuple(each for each, kept in zip(self.predictors, used, strict=False) if kept),
            weights=weights[:, used],
            intercepts=self.intercepts[self.votes > 0],
            votes=self.votes[self.votes > 0],
        )
