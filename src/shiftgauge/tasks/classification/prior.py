"""The prior on a ``LogitDesign``'s parameters: a mixture of Gaussians whose scales grow with the shift.

With s the shift's strength, d the target's distance from the source's rows, and t a component's size:

    E[slope]  = -flattening * d, unless the learners followed the target
    sd(slope) = 0.02 + t * s * (slope_spread + slope_spread_by_distance * d)
    sd(shift) = 0.02 + t * s * (shift_spread + shift_spread_by_change * change) * exp(shift_spread_by_skill * skill)
    E[shift]  = carry * s * tanh(how far the class's log-odds moved), under covariate shift
                - lean * sd(shift) * (how far the class's prevalence is above the mean)

The last term makes the interval lopsided: a rare class more often turns out commoner than rarer, and accuracy lower.
A tenth of the weight goes to concept drift, which adds far larger scales. Only it has the design's other terms.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from shiftgauge.core.types import Array
from shiftgauge.stats.laplace import Gaussian
from shiftgauge.tasks.classification.design import Layout
from shiftgauge.tasks.constants import CLASS_PRIORS, REFIT_MEAN, REFIT_SPREAD, ClassConstants
from shiftgauge.tasks.label_model import Prior, explanation_weights, shift_strength

LEAST_SPREAD = 0.02
# Learners with this ``deficit`` are as likely as not to be the worse judge, and the odds change e times at each step.
_EVEN_DEFICIT, _DEFICIT_STEP = 0.05, 0.025
# A model whose mean entropy changed by so many nats is e times less likely to be untouched by the shift.
_CERTAINTY_STEP = 0.05


@dataclass(frozen=True)
class ClassShift:
    """All that the prior depends on. Each is a number, or an array over cases along a leading axis.

    Attributes:
        support: as ``support_of`` gives it.
        lost, gained: for each explanation, its ``OutputStack.agreement_change``.
        deficit: for each, its ``OutputStack.deficit``.
        has_bad_inputs: for each, whether the model is given altered rows, or may have leant on a leak in the source.
        follows_target: for each, whether its learners were fitted to the target's rows too.
        separation, separation_error, distance: as in ``ShiftStatistics``.
        skill: the share of the labels' entropy that the stack explains on the source.
        change: how far the accuracy that the stack expects has moved, under covariate shift.
        certainty_change: how far the mean entropy of the model's calibrated scores has.
    """

    support: Mapping[str, Any]
    lost: Any
    gained: Any
    deficit: Any
    has_bad_inputs: Any
    follows_target: Any
    separation: Any
    separation_error: Any
    distance: Any
    skill: Any
    change: Any
    certainty_change: Any


class Scales(NamedTuple):
    """The parts of the formulas above that every component shares."""

    slope_mean: Any
    slope: Any
    shift: Any
    carry: Any
    lean: Any


def hypothesis_weights(shift: ClassShift, constants: ClassConstants) -> Array:
    """(explanations, 2): each one's weight without the model's outputs, and with them stacked on."""
    weights = explanation_weights(shift.support, _strength(shift, constants), vars(constants))
    trust = model_trust(shift, constants)
    return weights[..., None] * np.stack([1 - trust, trust], axis=-1)


def learners_can_judge(shift: ClassShift, constants: ClassConstants) -> Array:
    """For each explanation, the chance that its learners are no worse than the model on the target.

    Where the inputs have not moved they are as good as they were, and so can judge any model.
    """
    is_worse = expit((shift.deficit - _EVEN_DEFICIT) / _DEFICIT_STEP) * (1 - shift.has_bad_inputs)
    return np.asarray(1 - _strength(shift, constants)[..., None] * is_worse)


def model_trust(shift: ClassShift, constants: ClassConstants) -> Array:
    """For each explanation, the chance that the model's outputs still mean what they did on the source.

    If they agree less with the learners, one of the two has changed. That is blamed on the model as far as the learners
    can judge it, or if hardly any agreement is left. If they agree more, the source flattered the model.
    """
    still_agrees, is_excused = _agreement_outcomes(shift, constants)
    # Scores that are more or less certain on inputs that have not moved are another model's.
    beyond_chance = np.maximum(shift.certainty_change - shift.separation_error, 0)
    was_replaced = (1 - _strength(shift, constants)) * (1 - np.exp(-beyond_chance / _CERTAINTY_STEP))
    is_same = np.asarray(1 - was_replaced)[..., None] * (1 - shift.gained) ** constants.distrust
    return np.asarray((still_agrees + is_excused) * is_same)


def excused_share(shift: ClassShift, constants: ClassConstants) -> Array:
    """For each explanation, the part of ``model_trust`` in which the learners have changed, and so should not count."""
    still_agrees, is_excused = _agreement_outcomes(shift, constants)
    return np.asarray(is_excused / (still_agrees + is_excused + 1e-12))


def model_alone_holds(shift: ClassShift, constants: ClassConstants) -> Array:
    """The chance that the model holds up, and that it parts from the learners because the shift has struck them.

    It takes a shift, sound inputs, and a model as certain as it was. An estimate gains nothing by allowing for this,
    but ``adapt`` must not replace such a model lightly.
    """
    is_unchanged = np.exp(-shift.certainty_change / _CERTAINTY_STEP) * _shift_could_cost(shift)[..., 0]
    has_sound_inputs = 1 - np.sum(hypothesis_weights(shift, constants).sum(axis=-1) * shift.has_bad_inputs, axis=-1)
    distrust = 1 - model_trust(shift, constants)[..., 0]
    return np.asarray(distrust * _strength(shift, constants) * is_unchanged * has_sound_inputs)


def parameter_scales(shift: ClassShift, constants: ClassConstants) -> Scales:
    """As in the formulas above."""
    c, distance, strength = constants, np.maximum(shift.distance, 0), _strength(shift, constants)
    weights = explanation_weights(shift.support, strength, vars(c))
    spread = (c.shift_spread + c.shift_spread_by_change * shift.change) * np.exp(c.shift_spread_by_skill * shift.skill)
    return Scales(
        slope_mean=-c.flattening * distance * (1 - np.sum(weights * shift.follows_target, axis=-1)),
        slope=strength * (c.slope_spread + c.slope_spread_by_distance * distance),
        shift=strength * spread,
        carry=c.carry * strength * weights[..., 0],
        lean=c.lean * strength * spread,
    )


def priors(layout: Layout, weight: float, scales: Scales, moved: Array | float = 0.0) -> list[Prior]:
    """The mixture for one hypothesis of this weight. ``moved`` is how far each class's log-prevalence has."""
    carried = scales.carry * np.tanh(layout.contrasts(moved))
    found = []
    for share, size, drift in CLASS_PRIORS:
        mean = np.zeros(len(layout.kinds))
        mean[layout.kinds == "slope"] = scales.slope_mean
        mean[layout.kinds == "refit"] = np.exp(scales.slope_mean) * REFIT_MEAN
        mean[layout.kinds == "shift"] = (
            carried - size * scales.lean * layout.contrasts(layout.prevalence)
        ) / layout.scale
        usual = {"slope": LEAST_SPREAD + size * scales.slope, "shift": LEAST_SPREAD + size * scales.shift}
        usual["refit"] = REFIT_SPREAD
        deviations = np.array([np.hypot(usual.get(kind, 0), drift.get(kind, 0)) for kind in layout.kinds])
        found.append(Prior(weight * share, bool(drift), Gaussian.independent(mean, deviations)))
    return found


def _agreement_outcomes(shift: ClassShift, constants: ClassConstants) -> tuple[Array, Array]:
    """The chances that neither the model nor the learners have changed, and that the learners have."""
    still_agrees = (1 - shift.lost) ** constants.distrust
    return still_agrees, (1 - still_agrees) * (1 - learners_can_judge(shift, constants)) * _shift_could_cost(shift)


def _shift_could_cost(shift: ClassShift) -> Array:
    """The chance that the shift alone cost the learners so much agreement. A slight one cannot cost them most of it."""
    return np.asarray(1 - shift.lost ** (1 + 5 * np.clip(shift.separation, 0, 1))[..., None])


def _strength(shift: ClassShift, constants: ClassConstants) -> Array:
    return shift_strength(shift.separation, shift.separation_error, constants.onset)
