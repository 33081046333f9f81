"""PHD as the paper has it: the model against one partner, the same frozen pair on both domains."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.estimate import Estimate, proportion
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.measures.shift import disagreement_test
from shiftgauge.methods.base import Learner
from shiftgauge.methods.registry import PARTNERS, learner_class
from shiftgauge.models import user as subject
from shiftgauge.workflows import assessed
from shiftgauge.workflows.adaptation.candidates import Recipe, cross_fit
from shiftgauge.workflows.adaptation.panel import Panel
from shiftgauge.workflows.adaptation.split import Split


@dataclass(frozen=True)
class Pairing:
    """A pair's disagreement on the target, its floor on the source, and the test between them."""

    partner: str
    phd: Estimate
    source_phd: Estimate
    p_value: float


def partner_recipe(partner: Any, model: Any, classes: int) -> Recipe | None:
    """The recipe for a partner that we train; None for a model of the user's."""
    if partner is model and model is not None:
        raise InputError("The partner is the model itself, so their PHD would be zero. Pass another, or none.")
    if isinstance(partner, str):
        require_choice("partner", partner, PARTNERS)
        if partner == "pnu" and classes != 2:
            raise InputError(f"The PNU partner is for two classes, and there are {classes}. Use --partner vat.")
        return Recipe(partner, learner_class(partner), adapted=True)
    if isinstance(partner, Learner) and subject.is_unfitted(partner):
        return Recipe(type(partner).__name__, type(partner), True, partner.get_params(deep=False))
    return None


def pair(panel: Panel, model: assessed.Assessed, partner: Any, recipe: Recipe | None, target: Domain) -> Pairing:
    """Measure the model against the partner on held-out rows. An unadapted one stands in for a collapsed one."""
    split = panel.split
    if recipe is None:
        other = assessed.from_user(split, target, partner, "partner")
        disputed = model.on_source != other.on_source, model.on_target != other.on_target
        return _measure(split, other.name, *disputed, fixed=model.fixed and other.fixed)
    (fitted,) = cross_fit([(split, recipe)])
    if panel.collapsed(fitted):
        others = panel.side(adapted=False, without=model.family)
        fitted = max(others, key=others.__getitem__)
        notes.warn(
            f"The {recipe.name} partner collapsed in training, so PHD is measured against an unadapted model "
            f"({fitted.recipe.name}) instead. The accuracy estimate does not rest on it."
        )
    # The target's normalisation on source rows too, or the two rates would be those of different pairs.
    on_source = fitted.held_out(split.source.X[split.held_source], split.source_fold[split.held_source])
    return _measure(
        split,
        fitted.recipe.name,
        model.on_source != on_source.argmax(axis=1),
        model.on_target != fitted.on_target.argmax(axis=1),
    )


def _measure(split: Split, name: str, on_source: Array, on_target: Array, *, fixed: bool = False) -> Pairing:
    tested, rates = [], []
    sides = zip(
        (on_source, on_target),
        (split.held_source, split.held_target),
        (split.source, split.target),
        (split.source_fold, split.target_fold),
        split.independent,
        strict=True,
    )
    for disputed, held, domain, folds, alone in sides:
        tested.append(disputed[((folds == 0) & alone)[held]])
        rates.append(rate(disputed, domain.units[held], one_model=fixed or len(split.folds) == 1))
    return Pairing(name, rates[1], rates[0], disagreement_test(*tested))


def rate(happened: Array, units: Array, *, one_model: bool) -> Estimate:
    """The share of rows on which something happened, with each unit counted once in its interval."""
    count = len(np.unique(units))
    return proportion(
        float(happened.mean()), count, kind="exact" if one_model and count == len(units) else "approximate"
    )
