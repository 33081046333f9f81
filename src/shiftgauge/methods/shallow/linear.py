"""Regularised logistic regression, by itself and with two simple corrections for shift.

    minimise  C sum_i w_i cross_entropy(x_i W + b, y_i) + |W|^2 / 2,  with C = min(1, 10 / columns)

``Standardise`` scales each domain by its own statistics. ``PriorCorrection`` allows for label shift in that scaling,
and adds log(target prevalence / source prevalence) to each logit, as in Saerens et al. 2002. Its prevalences come from
column means (``shares.py``), and not from their expectation-maximisation.
"""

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
    weight = np.zeros((X.shape[1], classes), np.float32)
    bias = np.full(classes, ABSENT, np.float32)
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

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import Linear
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> model = Linear().fit(X, y)
        >>> model.score(X, y) > 0.9
        True
    """

    scaling: str = "source"

    _needs_target = False

    def _solve(self, problem: Problem) -> tuple[Predictor, Predictor]:
        source, target = problem.scalers(self.scaling, narrow=False)
        X, y, weights = problem.labelled_rows(source, target)
        scorer = fit_affine(X, y, problem.classes, weights)
        offset = np.zeros(problem.classes, np.float32)
        return Predictor(source, scorer, offset), Predictor(target, scorer, problem.prior_offset(self.scaling))


@dataclass(kw_only=True, eq=False, repr=False)
class Standardise(Linear):
    """Logistic regression with each domain standardised by its own means and spreads.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import Standardise
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> X_target = X + 10  # Both columns have drifted.
        >>> model = Standardise().fit(X, y, X_target)
        >>> model.score(X_target, y) > 0.9
        True
    """

    scaling: str = "per_domain"

    _needs_target = True


@dataclass(kw_only=True, eq=False, repr=False)
class PriorCorrection(Linear):
    """Logistic regression corrected for label shift, and for the drift that label shift does not explain.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import Linear, PriorCorrection
        >>> y = np.arange(1000) % 2
        >>> X = np.random.default_rng(0).normal(size=(1000, 4)) + y[:, None]
        >>> X_target = X[y == 1]  # Label shift: the target has only class 1.
        >>> corrected = PriorCorrection().fit(X, y, X_target)
        >>> bool(corrected.predict(X_target).mean() > Linear().fit(X, y).predict(X_target).mean())
        True
    """

    scaling: str = "shares"

    _needs_target = True
