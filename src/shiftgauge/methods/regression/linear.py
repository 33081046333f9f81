"""Ridge regression, by itself and after correlation alignment (CORAL; Sun et al. 2016).

    minimise  sum_i w_i (y_i - x_i . beta - b)^2 + penalty |beta|^2

The weights w are 1, or importance weights. CORAL first multiplies the source rows by ``coral_transform``.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn import linear_model

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.base import Learner
from shiftgauge.methods.predictors import Affine, Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.regression.importance import importance_weights
from shiftgauge.methods.regression.labels import LabelScale
from shiftgauge.methods.scaling import Scaler, moments, subsample
from shiftgauge.methods.shallow.coral import coral_transform

_PENALTIES = np.logspace(-2, 4, 7)
_VALIDATION_ROWS = 2000
# A scaler clips values. With its gain divided by this, a linear model extrapolates so many times farther.
_HEADROOM = 8.0


def fit_ridge(X: Matrix, y: Array, weights: Array | None = None) -> Affine:
    """Ridge regression on scaled rows and labels. Dense rows get the penalty that leave-one-out prefers."""
    penalty = X.shape[1] / 10 if sparse.issparse(X) else _leave_one_out(X, y).alpha_
    model = linear_model.Ridge(penalty).fit(X.astype(float), y, weights)
    return Affine(model.coef_[:, None].astype(np.float32), np.array([model.intercept_], np.float32))


def _leave_one_out(X: Array, y: Array) -> linear_model.RidgeCV:
    rows = subsample(X, _VALIDATION_ROWS)
    return linear_model.RidgeCV(_PENALTIES).fit(X[rows].astype(float), y[rows].astype(float))


@dataclass(kw_only=True, eq=False, repr=False)
class Ridge(Learner):
    """A linear model. Skewed columns are taken under the square root only if that fits better.

    Args:
        weighted: whether to fit with importance weights.
    """

    weighted: bool = False

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        scale = LabelScale.of(problem.y)
        scaler = problem.scalers("source", narrow=False)[0]
        assert scaler is not None
        X, y = problem.X, scale(problem.y)
        headroom = 1.0 if sparse.issparse(X) else _HEADROOM
        scalers = [scaler, _unrooted(scaler, X)] if scaler.rooted.any() else [scaler]
        scalers = [replace(each, gain=each.gain / headroom) for each in scalers]
        if len(scalers) > 1:
            rows = subsample(X, _VALIDATION_ROWS)
            scalers.sort(key=lambda each: -_leave_one_out(headroom * each(X[rows]), y[rows]).best_score_)
        fitted = fit_ridge(headroom * scalers[0](X), y, importance_weights(problem) if self.weighted else None)
        predictor = scale.predictor(scalers[0], Affine(headroom * fitted.weight, fitted.bias))
        return predictor, predictor


def _unrooted(scaler: Scaler, X: Array) -> Scaler:
    centre, variance = moments(X[subsample(X)])
    gain = np.where(scaler.rooted, 1 / np.sqrt(np.maximum(variance, 1e-60)), scaler.gain)
    return Scaler(np.zeros_like(scaler.rooted), centre.astype(np.float32), gain.astype(np.float32))


@dataclass(kw_only=True, eq=False, repr=False)
class CORAL(Learner):
    """Ridge regression on source rows given the target's means and covariance (Sun et al. 2016)."""

    ridge: float = 1.0

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        scale = LabelScale.of(problem.y)
        source, target = problem.scalers("per_domain", narrow=True)
        assert source is not None and target is not None
        X = source(problem.X)
        recolour = coral_transform(X, target(problem.target), self.ridge).astype(np.float32)
        fitted = fit_ridge(X @ recolour, scale(problem.y))
        return scale.predictor(source, Affine(recolour @ fitted.weight, fitted.bias)), scale.predictor(target, fitted)
