"""A belief about classes as a model: a mixture of stacks, which predicts any row whatever the other rows are."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.predictors import Predictor
from shiftgauge.stats.stacking import bounded, normalised


@dataclass(frozen=True, eq=False)
class ClassMixture:
    """The sum over components of ``vote * softmax(weights @ features + intercepts)``. Saved models hold these fields.

    The features of a row are each predictor's ``bounded`` logits, and then any of the user's model.

    Attributes:
        weights: (components, features).
        intercepts: (components, classes).
        votes: (components,), summing to one.
        gains: (true class, predicted class): the prediction is the one with the greatest ``probabilities @ gains``.
    """

    predictors: tuple[Predictor, ...]
    weights: Array
    intercepts: Array
    votes: Array
    gains: Array
    # Images come as features: a fine-tuned encoder is saved as an ``Ensemble``.
    side = None

    def features(self, X: Matrix, given: Array | None = None) -> Array:
        """(features, rows, classes). ``given`` holds those of the user's model."""
        own = [bounded(each.logits(X)) for each in self.predictors]
        return np.array([*own, *(() if given is None else given)], float)

    def log_probabilities(self, features: Array) -> Array:
        """(components, rows, classes)."""
        parts = zip(self.weights, self.intercepts, strict=True)
        return np.array([normalised(np.tensordot(weights, features, 1) + shift) for weights, shift in parts])

    def __call__(self, X: Matrix, given: Array | None = None) -> Array:
        return np.tensordot(self.votes, np.exp(self.log_probabilities(self.features(X, given))), 1)

    def trimmed(self) -> "ClassMixture":
        """The same model, without the components and the predictors that have no weight."""
        weights = self.weights[self.votes > 0]
        used = weights.any(axis=0) | (np.arange(weights.shape[1]) >= len(self.predictors))
        return replace(
            self,
            predictors=tuple(each for each, kept in zip(self.predictors, used, strict=False) if kept),
            weights=weights[:, used],
            intercepts=self.intercepts[self.votes > 0],
            votes=self.votes[self.votes > 0],
        )
