"""Regularised logistic regression."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.base import Learner
from shiftgauge.methods.predictors import ABSENT, Affine, Predictor
from shiftgauge.methods.problem import Problem


def fit_affine(X: Matrix, y: Array, classes: int, weights: Array | None = None) -> Affine:
    """Logistic regression on scaled rows, with a prior that keeps logits of one size whatever the width."""
    weight, bias = np.zeros((X.shape[1], classes), np.float32), np.full(classes, ABSENT, np.float32)
    seen = np.unique(y)
    bias[seen] = 0.0
    if len(seen) > 1:
        with warnings.catch_warnings():
            # The iteration limit bounds the cost; a nearly converged model classifies as well.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model = LogisticRegression(C=min(1.0, 10 / X.shape[1]), max_iter=100, tol=3e-4).fit(X, y, weights)
        fitted = seen[1:] if len(seen) == 2 else seen
        weight[:, fitted], bias[fitted] = model.coef_.T, model.intercept_
    return Affine(weight, bias)


@dataclass(kw_only=True, eq=False, repr=False)
class Linear(Learner):
    """Logistic regression on standardised columns.

    Args:
        scaling: "source" is the unadapted model; "per_domain" standardises each domain by its own statistics.
    """

    scaling: str = "source"

    _needs_target = False

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        source, target = problem.scalers(self.scaling, narrow=False)
        X, y, weights = problem.known(source, target)
        scorer, offset = fit_affine(X, y, problem.classes, weights), np.zeros(problem.classes, np.float32)
        return Predictor(source, scorer, offset), Predictor(target, scorer, problem.prior_offset(self.scaling))


@dataclass(kw_only=True, eq=False, repr=False)
class Standardise(Linear):
    """Logistic regression with each domain standardised by its own means and spreads."""

    scaling: str = "per_domain"

    _needs_target = True


@dataclass(kw_only=True, eq=False, repr=False)
class PriorCorrection(Linear):
    """Logistic regression corrected for the target's class shares, and for the drift that they do not explain."""

    scaling: str = "shares"

    _needs_target = True
