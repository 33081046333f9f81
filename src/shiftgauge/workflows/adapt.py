"""``adapt``: a model for the target, or the unadapted one where adapting does not help."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.outputs import PathLike, check_output
from shiftgauge.data.domain import LabelledRows, Study
from shiftgauge.data.intake import read_study
from shiftgauge.data.read.inputs import held, named_sources
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.methods.base import Learner
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.registry import METHODS, learner_class
from shiftgauge.storage.model import Model
from shiftgauge.storage.model_folder import check_model_path
from shiftgauge.storage.sheet import filled_rows, is_sheet
from shiftgauge.workflows.adaptation import choice
from shiftgauge.workflows.adaptation.candidates import Recipe, cross_fit
from shiftgauge.workflows.adaptation.panel import Panel, adapted_recipes, fit_panel, unadapted_recipes
from shiftgauge.workflows.adaptation.split import Split
from shiftgauge.workflows.adaptation.summary import fine_tuned, summarise, voted
from shiftgauge.workflows.call import call, check_outputs, paths_in


def adapt(
    source: Any,
    target: Any,
    *,
    label: str | int | None = None,
    method: str | Learner = "auto",
    labelled_target: Any = None,
    network: Any = None,
    fine_tune: bool = False,
    checkpoint: PathLike | None = None,
    out: PathLike | None = None,
    report: PathLike | None = None,
    domain: str | int | None = None,
    group: str | int | None = None,
    id: str | int | None = None,
    time: str | int | None = None,
    drop: Iterable[str | int] | str = (),
    encoder: str | None = None,
    effort: str = "standard",
    seed: int = 0,
    device: str = "auto",
    scheduler: str | None = None,
    quiet: bool = False,
    **reading: Unpack[ReadOptions],
) -> Model:
    """Fit a model for the target. Its ``summary`` says what was chosen and why.

    Args:
        source, target: as for ``assess``.
        method: "auto" chooses without target labels. "source_only" is the unadapted model that source
            cross-validation prefers. Another name, or an estimator from ``sg.methods``, is used as told.
        labelled_target: labelled target rows, given like a source, or a filled audit sheet.
        network: your own torch module for the network methods; its output is taken as features.
        fine_tune: for images, train the encoder too. "auto" then means HDA.
        checkpoint: a folder that keeps a fine-tuning run's state, from which the same call goes on.
        out, report: a folder to save the model in, and a file to write the HTML report to.

    The other arguments are shared with ``assess`` and ``rank``; see docs/api.md.
    """
    settings = Settings(effort, seed, device)
    if not isinstance(method, Learner):
        require_choice("method", method, ["auto", *METHODS])
    if fine_tune and (network is not None or not isinstance(method, str)):
        raise InputError("Fine-tuning trains the encoder by a method's name. Leave out network= and estimators.")
    inputs = paths_in(source, None if domain is not None else target, labelled_target, encoder)
    check_outputs([report], [*inputs, *paths_in(out)])
    if out is not None:
        check_output(out, [*inputs, report], folder=True)
        check_model_path(out)
    with call(quiet, scheduler) as log:
        options = {
            "label": label,
            "domain": domain,
            "group": group,
            "id": id,
            "time": time,
            "drop": drop,
            "encoder": encoder,
            "device": device,
        }
        study = _read(source, target, labelled_target, options, reading)
        split, name = Split.of(study, settings), method if isinstance(method, str) else type(method).__name__
        if fine_tune:
            outcome = fine_tuned(study, split, "hda" if name == "auto" else name, checkpoint)
        else:
            outcome = voted(study, *fit_and_choose(split, method, network), name)
        model = Model(study.schema, outcome.ensemble, replace(summarise(study, outcome, log), _inputs=inputs), device)
        if out is not None:
            model.save(out)
        if report is not None and model.summary is not None:
            model.summary.to_html(report)
    return model


def _read(source: Any, target: Any, labelled: Any, options: dict[str, Any], reading: ReadOptions) -> Study:
    """The study. A filled audit sheet names rows of the target, so the target is read before it."""
    saved_as: dict[str, Any] = {name: reading.get(name) for name in ("separator", "encoding")}
    if labelled is not None and is_sheet(labelled, **saved_as):
        source, target = {name: held(each) for name, each in named_sources(source).items()}, held(target)
        study = read_study(source, target, **options, **reading)
        labelled = LabelledRows(*filled_rows(labelled, study.target, study.schema, **saved_as))
    return read_study(source, target, labelled_target=labelled, **options, **reading)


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
