"""The fits that the estimation and adaptation benchmarks share: one panel a task, by the workflows' own steps.

The estimate's signals are kept and not the estimate, so that it can be calibrated without fitting again.
"""

import re
import warnings
from dataclasses import asdict
from typing import Any

import numpy as np

import shiftgauge as sg
from benchmarks.common import RESULTS
from benchmarks.suite import Task, take
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.registry import UNADAPTED
from shiftgauge.workflows import assessed, forecast
from shiftgauge.workflows.adapt import fit_and_choose
from shiftgauge.workflows.adaptation.panel import Panel, adapted_recipes, ensemble, fit_panels, unadapted_recipes
from shiftgauge.workflows.adaptation.split import Split
from shiftgauge.workflows.call import call

Case = dict[str, Any]


def key(task: Task, kind: str) -> str:
    """A file's name for one kind of model on one task."""
    return re.sub(r"\W+", "_", f"{task.name} {kind}")


def run_panel(task: Task, effort: str = "standard") -> dict[str, Any]:
    """The three unadapted models' cases, and the accuracy of ``auto`` and its baseline on seen and unseen rows."""
    source, (X, truth), (unseen, unseen_truth) = task.load()
    with warnings.catch_warnings(action="ignore"), call(True, None):
        study = read_study(source, X)
        panel, choice = fit_and_choose(Split.of(study, Settings(effort, 0, "auto")), "auto", None)
        classes, cases = study.schema.classes, {}
        for kind in UNADAPTED:
            model = assessed.from_candidate(panel, study.target, kind)
            outputs = panel[kind].on_source, panel[kind].predictor(None)(study.target.X)
            cases[kind] = _case(panel, model, outputs, truth, key(task, kind) if effort == "standard" else None)
        parts = (study.target.X, truth), (encode_all(study.schema, unseen), unseen_truth)
        models = {"auto": ensemble(choice.votes, None), "source_only": ensemble({panel.baseline: 1.0}, None)}
        scores = {
            name: [100 * np.mean(classes[model(rows).argmax(axis=1)] == y) for rows, y in parts]
            for name, model in models.items()
        }
        if effort == "standard":
            answers = models["source_only"](study.target.X).argmax(axis=1)
            belief = ensemble(panel.votes(panel.baseline.family), 0)(study.target.X)[np.arange(len(truth)), answers]
            _keep("beliefs", key(task, "chosen"), belief=belief, correct=classes[answers] == truth)
    return {"cases": cases, "accuracy": scores}


def run_saved(task: Task) -> Case:
    """The case of a model that ``adapt`` fitted to half of the source, assessed with the other half."""
    source, (X, truth), _ = task.load()
    seen, held_out = (take(source, np.arange(half, len(source[1]), 2)) for half in (0, 1))
    with warnings.catch_warnings(action="ignore"), call(True, None):
        saved, study = sg.adapt(seen, X, seed=1, quiet=True), read_study(held_out, X)
        split = Split.of(study, Settings("standard", 0, "auto"))
        model = assessed.from_user(split, study.target, saved)
        (panel,) = fit_panels([split], [unadapted_recipes() + adapted_recipes(split)])
        on_source = saved.predict_proba(split.source.take(split.held_source).raw)
        return _case(panel, model, (on_source, saved.predict_proba(X)), truth, key(task, "saved"))


def _case(panel: Panel, model: assessed.Assessed, outputs: Any, truth: np.ndarray, name: str | None) -> Case:
    split, y = panel.split, panel.labels
    answers = model.predictions[split.target_rows[split.held_target]]
    on_source, on_target = (p / p.sum(axis=1, keepdims=True) for p in (each.astype(float) for each in outputs))
    if name is not None:
        _keep("probabilities", name, source=on_source.astype(np.float32), y=y, target=on_target.astype(np.float32))
    return {
        "truth": np.mean(split.schema.classes[model.predictions] == truth),
        "accuracy": model.right.mean(),
        "signals": asdict(forecast.read_signals(panel, model.on_source, answers, model.family)),
        "rows": [len(np.unique(units)) for units in (split.source.units[split.held_source], split.target.units)],
        "shift_p_value": split.shift_test[0],
        "ATC": sg.measures.atc(on_source, y, on_target),
        "COT": sg.measures.cot(on_source, y, on_target),
    }


def _keep(folder: str, name: str, **arrays: Any) -> None:
    (RESULTS / folder).mkdir(parents=True, exist_ok=True)
    np.savez_compressed(RESULTS / folder / name, **arrays)
