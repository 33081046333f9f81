"""Importance weighting (Shimodaira 2000): source rows count as much as their like are common in the target."""

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from shiftgauge.core.types import Array
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import subsample
from shiftgauge.methods.shallow.linear import fit_affine

# The weights are flattened until they leave this share of the source's effective rows.
_KEPT = 0.5


def importance_weights(problem: Problem) -> Array:
    """A power of the odds that a logistic model gives each source row of being the target's, with a mean of one."""
    scaler = problem.scalers("source", narrow=False)[0]
    assert scaler is not None and problem.target is not None
    sides = [scaler(X[subsample(X, 5000)]) for X in (problem.X, problem.target)]
    domain = np.repeat([0, 1], [side.shape[0] for side in sides])
    both = sparse.vstack(sides, format="csr") if sparse.issparse(sides[0]) else np.concatenate(sides)
    odds = fit_affine(both, domain, 2)(scaler(problem.X))[:, 1].astype(float)

    def weights(power: float) -> Array:
        found = np.exp(power * (odds - odds.max()))
        return found / found.mean()

    def spare(power: float) -> float:
        return 1 / np.mean(weights(power) ** 2) - _KEPT

    return weights(1.0 if spare(1.0) >= 0 else brentq(spare, 0.0, 1.0))
