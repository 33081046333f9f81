"""``adapt`` for classes: a vote of candidates, or a fine-tuned encoder."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.data.domain import Study
from shiftgauge.methods.base import Learner
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.predictors import Ensemble
from shiftgauge.methods.registry import learner_class
from shiftgauge.results.adaptation import Adaptation
from shiftgauge.workflows.adaptation import choice
from shiftgauge.workflows.adaptation.candidates import Recipe, cross_fit
from shiftgauge.workflows.adaptation.panel import Panel, adapted_recipes, fit_panel, unadapted_recipes
from shiftgauge.workflows.adaptation.request import Request
from shiftgauge.workflows.adaptation.split import Split
from shiftgauge.workflows.adaptation.summary import fine_tuned, summarise, voted


def adapted(study: Study, settings: Settings, request: Request, log: notes.Log) -> tuple[Ensemble, Adaptation]:
    """The model, and what there is to say of it."""
    split, method = Split.of(study, settings), request.method
    if method == "importance_weighting":
        raise InputError("importance_weighting is for regression. Choose another --method, or pass --task regression.")
    if request.fine_tune:
        outcome = fine_tuned(study, split, "hda" if method == "auto" else request.name, request.checkpoint)
    else:
        outcome = voted(study, *fit_and_choose(split, method, request.network), request.name)
    return outcome.ensemble, summarise(study, outcome, log)


def fit_and_choose(split: Split, method: str | Learner, network: Any) -> tuple[Panel, choice.Choice]:
    """The candidates that the method calls for, and the choice among them."""
    recipes = unadapted_recipes()
    if method == "auto":
        recipes += adapted_recipes(split) + (choice.label_recipes() if split.labelled is not None else [])
    elif isinstance(method, Learner):
        recipes.append(Recipe(type(method).__name__, type(method), True, method.get_params(deep=False)))
    elif method != "source_only":
        recipes.append(Recipe(method, learner_class(method), adapted=True))
    recipes = [_on(network, recipe) for recipe in recipes]

    if method == "auto":
        panel = fit_panel(split, recipes)
        if split.labelled is None:
            return panel, choice.without_labels(panel)
        alone = choice.target_only(split)
        return replace(panel, members=(*panel.members, alone)), choice.with_labels(panel, alone)
    panel = Panel(split, tuple(cross_fit(split, recipes)))
    if method == "source_only":
        if split.labelled is not None:
            notes.warn("source_only does not use the labelled target rows.")
        return panel, choice.Choice(
            {panel.baseline: 1.0}, "This is the unadapted model that source cross-validation prefers."
        )
    asked = panel.members[-1]
    if not np.isfinite(asked.predictor(None)(split.target.X)).all():
        raise InputError(f"{asked.recipe.name} diverged in training. Lower its learning rate, or use --method auto.")
    if panel.collapsed(asked):
        notes.warn(
            f"{asked.recipe.name} collapsed in training, and is probably worse than no adaptation. Try --method auto."
        )
    return panel, choice.Choice(
        {asked: 1.0}, f"{asked.recipe.name} was asked for, and is used whether or not it helps."
    )


def _on(network: Any, recipe: Recipe) -> Recipe:
    takes_one = network is not None and "network" in recipe.kind().get_params()
    return replace(recipe, options={**recipe.options, "network": network}) if takes_one else recipe
