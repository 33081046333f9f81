"""PHD as the paper has it: the model against one partner, the same frozen pair on both domains."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.outputs import Outputs
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner
from shiftgauge.methods.registry import PARTNERS, learner_class
from shiftgauge.models.unfitted import is_unfitted
from shiftgauge.stats.collapse import has_failed
from shiftgauge.workflows.assessment.outputs import from_model


@dataclass(frozen=True)
class Paired:
    """A pair's disagreement on the target, its floor on the source, and the test between them."""

    partner: str
    phd: Estimate
    source_phd: Estimate
    p_value: float


def check_partner(partner: Any, model: Any) -> None:
    """Refuse a partner that cannot serve, whatever the task."""
    if partner is model and model is not None:
        raise InputError("The partner is the model itself, so their PHD would be zero. Pass another, or none.")
    if isinstance(partner, str):
        require_choice("partner", partner, ["auto", *PARTNERS])


def pair(comparison: Comparison, model: Outputs, partner: Any) -> Paired:
    """Measure the model against the partner on held-out rows. The reference's learners stand in for a collapsed one."""
    reference, held = comparison.reference, comparison.reference.held
    if isinstance(partner, str) and partner == "auto":
        names = [name for name in comparison.logits if name != model.learner]
        ensemble = reference.ensemble
        on_source = ensemble.vote([ensemble.members[name].on_source for name in names])
        on_target = ensemble.vote([comparison.logits[name] for name in names])
        return _measure(comparison, model, " and ".join(names), on_source, on_target)
    if isinstance(partner, str):
        name, kind, options = partner, learner_class(partner), {}
    elif isinstance(partner, Learner) and is_unfitted(partner):
        name = type(partner).__name__
        kind = type(partner)
        options = partner.get_params(deep=False)
    else:
        other = from_model(comparison, partner, "partner")
        predictions = other.on_source.values, other.on_target.values
        return _measure(comparison, model, other.name, *predictions, fixed=model.fixed and other.fixed)
    fit = comparison.adapted(kind, name, options)
    on_target = softmax(fit.logits(comparison.target.X, comparison.fold), axis=1)
    if has_failed((fit.on_source, on_target), (reference.ensemble.on_source, comparison.on_target), held.y):
        paired = pair(comparison, model, "auto")
        notes.warn(
            f"The {name} partner collapsed in training, so PHD is measured against an unadapted model "
            f"({paired.partner}) instead. The estimates do not rest on it."
        )
        return paired
    # The target's normalisation on source rows too, or the two rates would be those of different pairs.
    return _measure(comparison, model, name, fit.logits(held.X, held.fold).argmax(axis=1), on_target.argmax(axis=1))


def _measure(
    comparison: Comparison, model: Outputs, name: str, on_source: Array, on_target: Array, *, fixed: bool = False
) -> Paired:
    reference, (ours, theirs) = comparison.reference, comparison.independent
    held = reference.held_rows
    kept = np.isin(comparison.fold, list(reference.problems)) | fixed
    kept |= not kept.any()
    loss, mean, test = reference.task.losses, reference.task.mean_loss, reference.task.loss_test
    before, after = loss(model.on_source.values, on_source), loss(model.on_target.values, on_target)
    one_model = fixed or len(reference.problems) == 1
    return Paired(
        name,
        mean(after[kept], comparison.target.units[kept], one_model=one_model),
        mean(before, reference.source.units[held], one_model=one_model),
        test(before[ours[held] & (reference.held.fold == 0)], after[theirs & (comparison.fold == 0)]),
    )
