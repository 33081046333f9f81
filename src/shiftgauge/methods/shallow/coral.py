"""Correlation alignment (Sun et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner
from shiftgauge.methods.predictors import Affine, Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.shallow.linear import fit_affine


def coral_transform(source: Array, target: Array, ridge: float) -> Array:
    """(C_S + ridge I)^(-1/2) (C_T + ridge I)^(1/2), which gives source rows the target's covariance."""
    return _power(source, ridge, -0.5) @ _power(target, ridge, 0.5)


def coral_map(source: Array, target: Array, ridge: float = 1.0) -> Array:
    """The source rows, recoloured and moved to the target's mean."""
    moved = (source - source.mean(axis=0)) @ coral_transform(source, target, ridge) + target.mean(axis=0)
    return moved.astype(np.float32)


def _power(X: Array, ridge: float, exponent: float) -> Array:
    # A symmetric eigendecomposition stays real where a general matrix root of collinear data does not.
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(X, rowvar=False, bias=True)))
    return (vectors * (np.maximum(values, 0.0) + ridge) ** exponent) @ vectors.T


@dataclass(kw_only=True, eq=False, repr=False)
class CORAL(Learner):
    """Logistic regression on source rows given the target's means and covariance.

    Args:
        ridge: added to both covariances, whose columns are standardised first.
    """

    ridge: float = 1.0

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        if self.ridge <= 0:
            raise InputError(f"ridge must be positive, not {self.ridge}.")
        source, target = problem.scalers("per_domain", narrow=True)
        assert source is not None and target is not None
        X, y, weights = problem.known(source, target)
        rows = len(problem.y)
        recolour = coral_transform(X[:rows], target(problem.target), self.ridge).astype(np.float32)
        X[:rows] = X[:rows] @ recolour
        scorer, offset = fit_affine(X, y, problem.classes, weights), np.zeros(problem.classes, np.float32)
        for_source = Affine(recolour @ scorer.weight, scorer.bias)
        return Predictor(source, for_source, offset), Predictor(target, scorer, offset)
