"""Boosted trees of a number, and of how far it strays."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.numbers.importance import importance_weights
from shiftgauge.methods.numbers.labels import LabelScale
from shiftgauge.methods.predictors import Forest, Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.shallow import trees as classifier

_NARROW = 100


def fit_trees(X: Matrix, y: Array, weights: Array | None, trees: int, seed: int, **own: object) -> Forest:
    """Trees of scaled labels, by squared error unless ``own`` says otherwise."""
    rows, columns = X.shape
    settings = {"objective": "regression", "num_class": 1, "min_data_in_leaf": int(np.clip(rows // 50, 2, 20))}
    if columns <= _NARROW:  # A number says more than a class does, so its trees can be finer.
        settings |= {"max_bin": 127, "num_leaves": int(np.clip(np.sqrt(rows) / 2, 4, 31)), "feature_fraction": 0.8}
    return classifier.fit_forest(X, y, 1, weights, trees, seed, **settings | own)


@dataclass(kw_only=True, eq=False, repr=False)
class Trees(classifier.Trees):
    """Boosted trees (LightGBM).

    Args:
        weighted: whether rows count by their importance to the target.
    """

    weighted: bool = False

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        scale, scaler = LabelScale.of(problem.y), problem.scalers("source", narrow=False)[0]
        assert scaler is not None
        weights = importance_weights(problem) if self.weighted else None
        forest = fit_trees(scaler(problem.X), scale(problem.y), weights, self.trees, self.seed)
        return (predictor := scale.predictor(scaler, forest)), predictor


@dataclass(kw_only=True, eq=False, repr=False)
class Spread(classifier.Trees):
    """Small trees whose labels are the sizes of errors. They answer the logarithm of the size to expect."""

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        scaler, usual = problem.scalers("source", narrow=False)[0], float(problem.y.mean()) or 1e-12
        assert scaler is not None
        rows, sizes = len(problem.y), np.clip(problem.y / usual, 0.02, 30)
        own = {"objective": "gamma", "num_leaves": 6, "min_data_in_leaf": int(np.clip(rows // 25, 5, 100))}
        forest = fit_trees(scaler(problem.X), sizes, None, min(self.trees, 120), self.seed, **own, learning_rate=0.1)
        return (predictor := Predictor(scaler, forest, np.log([usual]))), predictor
