"""Temperature scaling."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import ABSENT


def fit_temperature(logits: Array, y: Array, lowest: float = 0.3, highest: float = 10.0) -> float:
    """The divisor of held-out logits that gives their labels the greatest likelihood.

    Labels are smoothed by one row's worth, so that a model with no held-out errors does not become certain.
    """
    possible = logits > logits.max(axis=1, keepdims=True) + ABSENT / 1.5
    known = logits[np.arange(len(y)), y] > ABSENT / 1.5
    if not known.any():
        return 1.0
    goal = np.eye(logits.shape[1])[y] + possible / possible.sum(axis=1, keepdims=True) / len(y)
    goal, logits = goal[known], logits[known].astype(np.float64)
    best = minimize_scalar(
        lambda log_t: -np.sum(goal * log_softmax(logits / np.exp(log_t), axis=1)),
        bounds=(np.log(lowest), np.log(highest)),
        method="bounded",
        options={"xatol": 1e-2},
    )
    return float(np.exp(best.x))
