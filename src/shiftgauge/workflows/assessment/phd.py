"""PHD as the paper has it: the model against one partner, the same frozen pair on both domains."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.ranges import mean_size, rate
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.task import CLASSIFICATION, REGRESSION, TaskName
from shiftgauge.core.types import Array
from shiftgauge.methods.base import Learner
from shiftgauge.methods.registry import PARTNERS, learner_class
from shiftgauge.models.unfitted import is_unfitted
from shiftgauge.stats.collapse import has_failed
from shiftgauge.stats.domain_test import disagreement_test, gap_test
from shiftgauge.workflows.assessment.outputs import Outputs, from_model

# For each task: the loss between two answers, its mean with an interval, and the test that it has risen.
_LOSSES: dict[TaskName, tuple[Any, Any, Any]] = {
    CLASSIFICATION: (np.not_equal, rate, disagreement_test),
    REGRESSION: (lambda first, second: np.abs(first - second), mean_size, gap_test),
}


@dataclass(frozen=True)
class Paired:
    """A pair's disagreement on the target, its floor on the source, and the test between them."""

    partner: str
    phd: Estimate
    source_phd: Estimate
    p_value: float


def check_partner(partner: Any, model: Any, classes: int) -> None:
    """Refuse a partner that cannot serve."""
    if partner is model and model is not None:
        raise InputError("The partner is the model itself, so their PHD would be zero. Pass another, or none.")
    if isinstance(partner, Learner) and not classes:
        raise InputError("The partner is a classifier, and the label is a number. Pass a model of numbers, or none.")
    if isinstance(partner, str):
        require_choice("partner", partner, ["auto", *PARTNERS])
        if partner != "auto" and not classes:
            raise InputError(f"The {partner} partner is for classes. Leave --partner out, or pass a model of numbers.")
        if partner == "pnu" and classes != 2:
            raise InputError(f"The PNU partner is for two classes, and there are {classes}. Use --partner vat.")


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
        name, kind, options = type(partner).__name__, type(partner), partner.get_params(deep=False)
    else:
        other = from_model(comparison, partner, "partner")
        predictions = other.on_source.codes, other.on_target.codes
        return _measure(comparison, model, other.name, *predictions, fixed=model.fixed and other.fixed)
    fit = comparison.adapted(kind, name, options)
    on_target = softmax(fit.logits(comparison.target.X, comparison.fold), axis=1)
    if has_failed((fit.on_source, on_target), (reference.ensemble.on_source, comparison.as_they_are), held.y):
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
    held, kept = reference.held_rows, np.isin(comparison.fold, list(reference.problems)) | fixed
    kept |= not kept.any()
    loss, mean, test = _LOSSES[reference.schema.task]
    before, after = loss(model.on_source.codes, on_source), loss(model.on_target.codes, on_target)
    one_model = fixed or len(reference.problems) == 1
    return Paired(
        name,
        mean(after[kept], comparison.target.units[kept], one_model=one_model),
        mean(before, reference.source.units[held], one_model=one_model),
        test(before[ours[held] & (reference.held.fold == 0)], after[theirs & (comparison.fold == 0)]),
    )
