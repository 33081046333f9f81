"""The yardstick's cases: a task, a model and the form that it is given in, with the truth and what each world says.

The worlds do not depend on the constants, so those can be refitted and judged without fitting a learner again.
"""

import json
import re
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import shiftgauge as sg
from benchmarks.common import RESULTS
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.planted import ANSWER_FAULTS, Planted, planted
from benchmarks.suite import Task, tasks
from benchmarks.users import LOGISTIC, TREES, WELL_TRAINED, fit_user_model
from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.explanation import Explanation
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.belief.ranges import RECALLS, Yardstick
from shiftgauge.belief.reference import Reference
from shiftgauge.belief.shift_tests import shift_p_value
from shiftgauge.core.outputs import atomic
from shiftgauge.data.intake import read_study
from shiftgauge.diagnosis.faults import find_faults, output_faults
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.registry import UNADAPTED, learner_class
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.cross_fit import cross_fit
from shiftgauge.stats.folds import count_units
from shiftgauge.workflows.assessment.outputs import Outputs, from_learner, from_model
from shiftgauge.workflows.call import call

AnyTask = Task | NaturalShift | Planted
Case = dict[str, Any]
JUDGED = ("accuracy", "f1", "roc_auc")
FITTED, SCORES, CLASSES = "fitted model", "score column", "class column"
# On the suite's main groups: our three learners cross-fitted on the whole source, and a model that adapt saved.
OWN = (*UNADAPTED, "saved")


def all_tasks() -> list[AnyTask]:
    """The natural shifts, the suite, and the planted faults."""
    return [*natural_shifts(), *tasks(), *planted()]


def collect(chosen: Sequence[AnyTask], workers: int = 1, effort: str = "standard") -> list[Case]:
    """Every case of these tasks. Each task's are kept as it finishes, so a stopped run resumes."""
    folder = RESULTS / "cases" / effort
    folder.mkdir(parents=True, exist_ok=True)
    paths = {task: folder / f"{_file_name(task)}.npz" for task in chosen}
    Parallel(workers)(delayed(_keep)(task, effort, path) for task, path in paths.items() if not path.exists())
    cases = []
    for task, path in paths.items():
        with np.load(path) as file:
            for number, case in enumerate(json.loads(str(file["cases"]))):
                worlds = {name: file[f"{number} {name}"] for name in case["outlooks"]}
                about = {"task": task.name, "dataset": task.dataset, "group": task.group, "family": task.family}
                cases.append(case | about | {"worlds": worlds, "fault": getattr(task, "fault", None)})
    return cases


def _file_name(task: AnyTask) -> str:
    return re.sub(r"\W+", "_", task.name)


def _keep(task: AnyTask, effort: str, path: Path) -> None:
    cases = run_task(task, effort)
    arrays = {f"{n} {name}": values for n, case in enumerate(cases) for name, values in case.pop("worlds").items()}
    with atomic(path) as new:
        np.savez_compressed(new, cases=json.dumps(cases, default=lambda array: array.tolist()), **arrays)


def run_task(task: AnyTask, effort: str) -> list[Case]:
    """One task's cases, by the steps that ``assess`` takes."""
    with warnings.catch_warnings(action="ignore"), call(True, None):
        return [_case(task, *given) | {"model": model, "form": form} for model, form, *given in _assessed(task, effort)]


def _assessed(task: AnyTask, effort: str) -> Iterator[tuple[str, str, Comparison, list[Explanation], Outputs, Any]]:
    halves = task.halves()
    comparison, explanations = compared(halves.source, halves.target[0], halves.group, effort)
    for kind in (TREES, LOGISTIC, *([WELL_TRAINED] if halves.plenty and task.group == "natural" else [])):
        outputs = from_model(comparison, fit_user_model(kind, halves))
        forms = {FITTED: outputs}
        if isinstance(task, Planted) and task.fault in ANSWER_FAULTS:
            broken = outputs.everywhere.take(task.corrupt(np.arange(len(outputs.everywhere))))
            outputs, forms = replace(outputs, everywhere=broken, on_target=broken.take(comparison.rows)), {}
        forms[SCORES] = replace(outputs, respond=None)
        forms[CLASSES] = forms[SCORES].changed(lambda answers: Predictions(answers.codes))
        yield from ((kind, form, comparison, explanations, each, halves.target[1]) for form, each in forms.items())
    if task.group not in ("features", "tables", "controls"):
        return
    if not (saved := RESULTS / "models" / effort / _file_name(task)).exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        sg.adapt(halves.training, halves.target[0], effort=effort, seed=1, out=saved, quiet=True)
    yield "saved", FITTED, comparison, explanations, from_model(comparison, sg.load(saved)), halves.target[1]
    comparison, explanations = compared(task.load()[0], halves.target[0], None, effort)
    reference = comparison.reference
    fits = dict(reference.ensemble.members)
    others = {name: reference.learners(learner_class(name), name, {}) for name in UNADAPTED if name not in fits}
    for name, fit in (fits | cross_fit(others, reference.problems, reference.held)).items():
        yield name, FITTED, comparison, explanations, from_learner(comparison, name, fit), halves.target[1]


def compared(source: Any, target: Any, group: str | None, effort: str) -> tuple[Comparison, list[Explanation]]:
    """Two domains as ``assess`` reads them, and the explanations of their difference."""
    study = read_study(source, target, group=group)
    comparison = Comparison.of(Reference.of(study.schema, study.sources, Settings(effort, 0, "auto")), study.target)
    return comparison, explanations_of(comparison)


def _case(task: AnyTask, comparison: Comparison, found: list[Explanation], outputs: Outputs, truth: Any) -> Case:
    """F1 and ROC AUC are judged on two classes, with the source's rarer one as positive."""
    reference, answers, source = comparison.reference, outputs.everywhere, outputs.measured_rows
    classes, belief = reference.schema.classes, Belief(comparison, found, outputs.on_source, outputs.on_target)
    positive = int(reference.class_shares.argmin()) if len(classes) == 2 else None
    true = {"accuracy": accuracy_score(truth, classes[answers.codes])}
    if positive is not None:
        true["f1"] = f1_score(truth == classes[positive], answers.codes == positive)
        if answers.scores is not None:
            true["roc_auc"] = roc_auc_score(truth == classes[positive], answers.scores[:, positive])
    every = np.ones(belief.weights.shape, bool)
    seen = Yardstick(belief, [METRICS[name] for name in true], positive, source, outputs.measured).outlooks(every)
    faults = find_faults(comparison, outputs.on_source, outputs.respond, outputs.reads_raw)
    if outputs.respond is None:
        names = ("answer", ()) if answers.scores is None else (None, ("score",))
        faults += output_faults(outputs.on_source, outputs.on_target, comparison.units, *names)
    case = {
        "truth": true,
        "signs": asdict(belief.signs),
        "worlds": {name: seen[name].worlds.astype(np.float32) for name in (*true, RECALLS)},
        "outlooks": {n: [seen[n].source, seen[n].source_noise, seen[n].noise] for n in (*true, RECALLS)},
        "units": [count_units(source.units), min(comparison.units)],
        "shift_p_value": shift_p_value(belief, one_model=outputs.fixed),
        "faults": [[fault.column, fault.kind, fault.relied_on] for fault in faults],
    }
    if outputs.respond is not None and task.group != "planted":
        case |= _rivals(task, outputs, positive)
    return case


def _rivals(task: AnyTask, outputs: Outputs, positive: int | None) -> Case:
    """ATC's and COT's accuracies. The probabilities are kept for CBPE, which runs in an environment of its own."""
    scores = (each.scores.astype(float) for each in (outputs.measured, outputs.everywhere))
    (source, target), y = (p / p.sum(axis=1, keepdims=True) for p in scores), outputs.measured_rows.y
    key = f"{_file_name(task)}_{zlib.crc32(source.tobytes() + target.tobytes())}"
    _save("probabilities", key, source=source, y=y, target=target, positive=-1 if positive is None else positive)
    return {"key": key, "ATC": sg.measures.atc(source, y, target), "COT": sg.measures.cot(source, y, target)}


def _save(folder: str, name: str, **arrays: Any) -> None:
    (RESULTS / folder).mkdir(parents=True, exist_ok=True)
    np.savez_compressed(RESULTS / folder / name, **arrays)
