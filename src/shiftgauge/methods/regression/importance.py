"""Importance weighting for covariate shift, with flattened weights (Shimodaira 2000).

    w(x) = (p_T(x) / p_S(x))^lambda,  scaled to a mean of 1

The density ratio is the odds of a logistic domain classifier. lambda is the largest power, up to 1, at which the
effective sample size n / mean(w^2) is at least half of n.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from shiftgauge.core.types import Array
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import subsample
from shiftgauge.methods.shallow.linear import fit_affine

# The weights are flattened until they leave this share of the source's effective rows.
_MIN_EFFECTIVE_SHARE = 0.5


def importance_weights(problem: Problem) -> Array:
    """Each source row's flattened importance weight. Their mean is 1."""
    scaler = problem.scalers("source", narrow=False)[0]
    assert scaler is not None and problem.target is not None
    sides = [scaler(X[subsample(X, 5000)]) for X in (problem.X, problem.target)]
    domain = np.repeat([0, 1], [side.shape[0] for side in sides])
    both = sparse.vstack(sides, format="csr") if sparse.issparse(sides[0]) else np.concatenate(sides)
    log_odds = fit_affine(both, domain, 2)(scaler(problem.X))[:, 1].astype(float)

    def weights(power: float) -> Array:
        ratios = np.exp(power * (log_odds - log_odds.max()))
        return ratios / ratios.mean()

    def excess_effective_share(power: float) -> float:
        return 1 / np.mean(weights(power) ** 2) - _MIN_EFFECTIVE_SHARE

    return weights(1.0 if excess_effective_share(1.0) >= 0 else brentq(excess_effective_share, 0.0, 1.0))
