"""The prior on a ``LocationScaleDesign``'s parameters: a mixture of Gaussians whose scales grow with the shift.

With s the shift's strength, and in units of a row's own spread:

    E[shift] = carry * s * tanh(moved), under covariate shift        sd(shift) = s * shift, with heavy tails
    E[widening] = s * widening                                       sd(widening) = s * width

A small part of the weight goes to concept drift, which adds far larger scales.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.stats.laplace import Gaussian
from shiftgauge.tasks import constants as shared
from shiftgauge.tasks.constants import (
    DOUBTED_MEAN,
    NUMBER_PRIORS,
    SHARE_SPREAD,
    NumberConstants,
)
from shiftgauge.tasks.label_model import Prior, explanation_weights, shift_strength
from shiftgauge.tasks.regression.design import BEYOND, DISAGREEMENT, DOUBTED, SHIFT, SLOPE

_LEAST_SPREAD = 0.01


@dataclass(frozen=True)
class NumberShift:
    """All that the prior depends on.

    Attributes:
        support: as ``support_of`` gives it.
        separation, separation_error: as in ``ShiftStatistics``.
        moved: how far the mean centre has moved, in spreads.
        retreat: how much of the line's weight goes to the trees.
        parameters: how many there are.
    """

    support: Mapping[str, Array]
    separation: float
    separation_error: float
    moved: float
    retreat: float
    parameters: int


def priors(shift: NumberShift, constants: NumberConstants) -> list[list[Prior]]:
    """Each explanation's mixture."""
    c = constants
    strength = shift_strength(shift.separation, shift.separation_error, shared.FITTED.onset)
    weights = explanation_weights(
        shift.support, strength, vars(shared.FITTED) | {"measurement_drift_odds": c.measurement_drift_odds}
    )
    weights = np.maximum(weights, 1e-12)
    means = np.zeros((len(weights), shift.parameters))
    means[:, DOUBTED] = DOUBTED_MEAN
    means[:, -1] = strength * c.widening
    # Whatever moved the columns that a row shows has probably moved those that it does not, the same way.
    means[0, SHIFT] = strength * c.carry * np.tanh(shift.moved)
    means[0, DISAGREEMENT] = strength * shift.retreat

    def deviations(tail: float, level: float, drift: float) -> Array:
        sizes = np.full(shift.parameters, np.hypot(strength * tail * c.slope, drift / 2))
        sizes[[SHIFT, SLOPE]] = np.hypot(strength * tail * np.array([c.shift, c.slope]), [level, drift])
        sizes[[BEYOND, DISAGREEMENT, DOUBTED]] = np.hypot(SHARE_SPREAD * np.array([1, strength, 1]), min(drift, 2) / 2)
        # A mean that has hardly moved says nothing of the spread, so that does not share the others' tail.
        sizes[-1] = np.hypot(strength * c.width, np.log1p(drift) / 2)
        return np.hypot(sizes, _LEAST_SPREAD)

    mixture = [(share, level > 0, deviations(tail, level, drift)) for share, tail, level, drift in NUMBER_PRIORS]
    return [
        [Prior(weight * share, drifts, Gaussian.independent(mean, sizes)) for share, drifts, sizes in mixture]
        for weight, mean in zip(weights.tolist(), means, strict=True)
    ]
