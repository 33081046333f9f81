"""Temperature scaling: one divisor of the logits z, fitted to held-out labels by maximum likelihood.

T = argmin_T -sum_i sum_k t_ik log softmax(z_i / T)_k,  with t_ik = [y_i = k] + 1 / (n * classes)
"""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import ABSENT

# A logit below this is of a class that the fit never saw, allowing for the scores that are added to ``ABSENT``.
_ABSENT_BELOW = ABSENT / 1.5


def fit_temperature(logits: Array, y: Array, lowest: float = 0.3, highest: float = 10.0) -> float:
    """The divisor of held-out logits that gives their labels the greatest likelihood.

    Labels are smoothed by one row's worth, so that a model with no held-out errors does not become certain.
    """
    possible = logits > logits.max(axis=1, keepdims=True) + _ABSENT_BELOW
    label_possible = logits[np.arange(len(y)), y] > _ABSENT_BELOW
    if not label_possible.any():
        return 1.0
    smoothed = np.eye(logits.shape[1])[y] + possible / possible.sum(axis=1, keepdims=True) / len(y)
    smoothed = smoothed[label_possible]
    logits = logits[label_possible].astype(np.float64)
    best = minimize_scalar(
        lambda log_t: -np.sum(smoothed * log_softmax(logits / np.exp(log_t), axis=1)),
        bounds=(np.log(lowest), np.log(highest)),
        method="bounded",
        options={"xatol": 1e-2},
    )
    return float(np.exp(best.x))
