"""The prior on a ``LogitDesign``'s parameters: a mixture of Gaussians whose scales grow with the shift.

With s the shift's strength and d the target's distance from the source's rows:

    E[slope]  = steepening * moved - flattening * s (both for tables) - flattening_by_disagreement * disagreement
    sd(slope) = 0.02 + s * (slope_spread + slope_spread_by_distance * d)
    sd(shift) = 0.02 + s * (shift_spread + shift_spread_by_distance * d), with heavy tails

A tenth of the weight goes to concept drift, which adds far larger scales. Only it has the design's other terms.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.stats.laplace import Gaussian
from shiftgauge.tasks.classification.design import Layout
from shiftgauge.tasks.constants import CLASS_PRIORS, REFIT_MEAN, REFIT_SPREAD, ClassConstants
from shiftgauge.tasks.label_model import Prior, explanation_weights, shift_strength

_LEAST_SPREAD = 0.02


@dataclass(frozen=True)
class ClassShift:
    """All that the prior depends on. Each is a number, or an array over cases along a leading axis.

    Attributes:
        support: as ``support_of`` gives it.
        lost: for each explanation, how much its agreement with the model has changed on the target, from 0 to 1.
        separation, separation_error, distance, is_table: as in ``ShiftStatistics``.
        moved: the share of rows that changed class, under covariate shift.
        disagreement: how much more an adapted learner differs from the others on the target than on the source.
    """

    support: Mapping[str, Any]
    lost: Any
    separation: Any
    separation_error: Any
    distance: Any
    is_table: Any
    moved: Any
    disagreement: Any


def hypothesis_weights(shift: ClassShift, constants: ClassConstants) -> Array:
    """(explanations, 2): each one's weight without the model's outputs, and with them stacked on."""
    strength = shift_strength(shift.separation, shift.separation_error, constants.onset)
    weights = explanation_weights(shift.support, strength, vars(constants))
    trust = model_trust(shift, constants)
    return weights[..., None] * np.stack([1 - trust, trust], axis=-1)


def model_trust(shift: ClassShift, constants: ClassConstants) -> Array:
    """For each explanation, the chance that the model's outputs still mean what they did on the source."""
    return (1 - shift.lost) ** constants.distrust


def parameter_scales(shift: ClassShift, constants: ClassConstants) -> tuple[Array, Array, Array]:
    """The mean of the slope, and the scales of the slope and of a shift."""
    c, distance = constants, np.maximum(shift.distance, 0)
    strength = shift_strength(shift.separation, shift.separation_error, c.onset)
    on_tables = c.steepening * shift.moved - c.flattening * strength
    centre = shift.is_table * on_tables - c.flattening_by_disagreement * shift.disagreement
    slope = _LEAST_SPREAD + strength * (c.slope_spread + c.slope_spread_by_distance * distance)
    offset = _LEAST_SPREAD + strength * (c.shift_spread + c.shift_spread_by_distance * distance)
    return centre, slope, offset


def priors(layout: Layout, weight: float, centre: float, slope: float, shift: float) -> list[Prior]:
    """The mixture for one hypothesis of this weight, from ``parameter_scales``."""
    mean = np.zeros(len(layout.kinds))
    mean[layout.kinds == "slope"] = centre
    mean[layout.kinds == "refit"] = np.exp(centre) * REFIT_MEAN
    found = []
    for share, tail, drift in CLASS_PRIORS:
        usual = {"slope": slope, "shift": shift * tail, "refit": REFIT_SPREAD}
        deviations = np.array([np.hypot(usual.get(kind, 0), drift.get(kind, 0)) for kind in layout.kinds])
        found.append(Prior(weight * share, bool(drift), Gaussian.independent(mean, deviations)))
    return found
