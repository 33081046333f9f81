"""Correlation alignment (CORAL; Sun et al. 2016).

Each domain is standardised. The source rows are then whitened, and recoloured with the target's covariance:

    x -> x (C_S + ridge I)^(-1/2) (C_T + ridge I)^(1/2)

A classifier fitted to those rows predicts for the target.
"""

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
    return _covariance_power(source, ridge, -0.5) @ _covariance_power(target, ridge, 0.5)


def _covariance_power(X: Array, ridge: float, exponent: float) -> Array:
    # A symmetric eigendecomposition stays real where a general matrix root of collinear data does not.
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(X, rowvar=False, bias=True)))
    return (vectors * (np.maximum(values, 0.0) + ridge) ** exponent) @ vectors.T


@dataclass(kw_only=True, eq=False, repr=False)
class CORAL(Learner):
    """Logistic regression on source rows given the target's means and covariance.

    Args:
        ridge: added to both covariances, whose columns are standardised first.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import CORAL
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> X_target = X + 10  # Both columns have drifted.
        >>> model = CORAL().fit(X, y, X_target)
        >>> model.score(X_target, y) > 0.9
        True
    """

    ridge: float = 1.0

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        if self.ridge <= 0:
            raise InputError(f"ridge must be positive, not {self.ridge}.")
        source, target = problem.scalers("per_domain", narrow=True)
        assert source is not None and target is not None
        X, y, weights = problem.labelled_rows(source, target)
        rows = len(problem.y)
        recolour = coral_transform(X[:rows], target(problem.target), self.ridge).astype(np.float32)
        X[:rows] = X[:rows] @ recolour
        scorer = fit_affine(X, y, problem.classes, weights)
        offset = np.zeros(problem.classes, np.float32)
        for_source = Affine(recolour @ scorer.weight, scorer.bias)
        return Predictor(source, for_source, offset), Predictor(target, scorer, offset)
