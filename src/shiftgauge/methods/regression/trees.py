"""Gradient-boosted regression trees (LightGBM), for a label and for the size of a model's error.

``Trees`` minimises squared error. ``Spread`` fits log E|error| by the gamma deviance, which makes it a model of
heteroscedastic noise.
"""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.predictors import Forest, Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.regression.importance import importance_weights
from shiftgauge.methods.regression.labels import LabelScale
from shiftgauge.methods.shallow import trees as classifier

_NARROW_COLUMNS = 100
# Errors are clipped to these multiples of their mean size. The gamma deviance cannot take a size of 0.
_RELATIVE_SIZE_LIMITS = (0.02, 30)


def fit_trees(X: Matrix, y: Array, weights: Array | None, trees: int, seed: int, **overrides: object) -> Forest:
    """Trees of scaled labels, by squared error unless ``overrides`` says otherwise."""
    rows, columns = X.shape
    settings = {"objective": "regression", "num_class": 1, "min_data_in_leaf": int(np.clip(rows // 50, 2, 20))}
    if columns <= _NARROW_COLUMNS:  # A number says more than a class does, so its trees can be finer.
        settings |= {"max_bin": 127, "num_leaves": int(np.clip(np.sqrt(rows) / 2, 4, 31)), "feature_fraction": 0.8}
    return classifier.fit_forest(X, y, 1, weights, trees, seed, **settings | overrides)


@dataclass(kw_only=True, eq=False, repr=False)
class Trees(classifier.Trees):
    """Boosted trees (LightGBM).

    Args:
        weighted: whether to fit with importance weights.
    """

    weighted: bool = False

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        scale = LabelScale.of(problem.y)
        scaler = problem.scalers("source", narrow=False)[0]
        assert scaler is not None
        weights = importance_weights(problem) if self.weighted else None
        forest = fit_trees(scaler(problem.X), scale(problem.y), weights, self.trees, self.seed)
        predictor = scale.predictor(scaler, forest)
        return predictor, predictor


@dataclass(kw_only=True, eq=False, repr=False)
class Spread(classifier.Trees):
    """Small trees whose labels are the sizes of errors. They predict the logarithm of the expected size."""

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        scaler = problem.scalers("source", narrow=False)[0]
        mean_size = float(problem.y.mean()) or 1e-12
        assert scaler is not None
        rows = len(problem.y)
        sizes = np.clip(problem.y / mean_size, *_RELATIVE_SIZE_LIMITS)
        overrides = {"objective": "gamma", "num_leaves": 6, "min_data_in_leaf": int(np.clip(rows // 25, 5, 100))}
        forest = fit_trees(
            scaler(problem.X), sizes, None, min(self.trees, 120), self.seed, **overrides, learning_rate=0.1
        )
        predictor = Predictor(scaler, forest, np.log([mean_size]))
        return predictor, predictor
