"""The yardstick's cases: a task, a model and the form that it is given in, with the truth.

They go through the steps of ``assess`` and not through that function, so that one fit of the learners serves them all.
"""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from unittest import mock

import numpy as np
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import shiftgauge as sg
from benchmarks.common import RESULTS
from benchmarks.deployments import Deployment, deployments
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.planted import ANSWER_FAULTS, Planted, planted
from benchmarks.pretrained import MODELS, Pretrained, pretrained
from benchmarks.suite import Task, tasks
from benchmarks.users import LOGISTIC, TREES, WELL_TRAINED, fit_user_model
from shiftgauge.belief import inference
from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.outputs import Outputs
from shiftgauge.belief.reference import fit_reference
from shiftgauge.belief.source import ModelOnSource, measure_source
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.registry import UNADAPTED, learner_class
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.cross_fit import cross_fit
from shiftgauge.workflows.assessment.measuring import choose_metrics
from shiftgauge.workflows.assessment.outputs import from_columns, from_learner, from_model
from shiftgauge.workflows.call import call

AnyTask = Task | NaturalShift | Deployment | Pretrained | Planted
JUDGED = ("accuracy", "f1", "roc_auc")
FITTED, SCORES, CLASSES = "fitted model", "score column", "class column"
# On the suite's main groups: our three learners cross-fitted on the whole source, and a model that adapt saved.
OWN = (*UNADAPTED, "saved")


@dataclass(frozen=True, eq=False)
class Case:
    """One model in one form. F1 and ROC AUC are judged on two classes, with the source's rarer one as positive."""

    model: str
    form: str
    comparison: Comparison
    outputs: Outputs
    labels: np.ndarray

    @property
    def positive(self) -> int | None:
        counts = np.bincount(self.comparison.reference.held.y, minlength=2)
        return int(counts.argmin()) if len(self.comparison.reference.schema.classes) == 2 else None

    @property
    def truth(self) -> dict[str, float]:
        """The judged metrics on the target, by scikit-learn."""
        classes, predicted, positive = self.comparison.reference.schema.classes, self.outputs.everywhere, self.positive
        found = {"accuracy": accuracy_score(self.labels, classes[predicted.values])}
        if positive is not None:
            found["f1"] = f1_score(self.labels == classes[positive], predicted.values == positive)
            if predicted.scores is not None:
                found["roc_auc"] = roc_auc_score(self.labels == classes[positive], predicted.scores[:, positive])
        return found

    def prior(self, *, with_guards: bool = False) -> tuple[ModelOnSource, Belief]:
        """The model on the source, with a scorer of the judged metrics, and the belief before any evidence."""
        reference, outputs = self.comparison.reference, self.outputs
        measures = choose_metrics(reference, outputs, None, self.positive, None)
        guarded = [each.metric for each in measures.guards if with_guards]
        scorer = measures.scorer.only(*dict.fromkeys([*self.truth, *guarded]))
        measured = outputs.measured_rows, outputs.measured
        model = measure_source(reference, scorer, outputs.on_source, measured, one_model=outputs.fixed)
        return model, inference.infer(self.comparison, model.stacker, outputs.for_belief)


def under_likeliest_faults(belief: Belief) -> list[int]:
    """The hypotheses of the heaviest set of faults. The prior's constants weigh those of one set against each other."""
    weights: Counter[Any] = Counter()
    for each in belief.components:
        weights[belief.hypotheses[each.hypothesis].explanation.faults] += each.weight
    return [k for k, each in enumerate(belief.hypotheses) if each.explanation.faults == weights.most_common(1)[0][0]]


def all_tasks() -> list[AnyTask]:
    """The deployments, the natural shifts, the suite, the planted faults, and the third-party models' tasks."""
    return [*deployments(), *natural_shifts(), *tasks(), *planted(), *pretrained()]


def file_name(task: AnyTask) -> str:
    """The task's name, as a part of a file's."""
    return re.sub(r"\W+", "_", task.name)


@contextmanager
def quietly() -> Iterator[None]:
    """Inside this, the product keeps its warnings to itself, and the cases of one comparison share its explanations."""
    shared = mock.patch.object(inference, "explanations_of", cache(inference.explanations_of))
    with warnings.catch_warnings(action="ignore"), call(True, None), shared:
        yield


def cases_of(task: AnyTask, effort: str = "standard") -> Iterator[Case]:
    """One task's."""
    if isinstance(task, Pretrained):
        yield from _third_party(task, effort)
        return
    halves = task.halves()
    comparison = compared(halves.source, halves.target[0], halves.group, effort)
    for kind in (TREES, LOGISTIC, *([WELL_TRAINED] if halves.plenty and task.group == "natural" else [])):
        outputs = from_model(comparison, fit_user_model(kind, halves))
        forms = {FITTED: outputs}
        if isinstance(task, Planted) and task.fault in ANSWER_FAULTS:
            broken = outputs.everywhere.take(task.corrupt(np.arange(len(outputs.everywhere))))
            outputs, forms = replace(outputs, everywhere=broken, on_target=broken.take(comparison.rows)), {}
        forms[SCORES] = replace(outputs, respond=None)
        forms[CLASSES] = forms[SCORES].changed(lambda predictions: Predictions(predictions.values))
        yield from (Case(kind, form, comparison, each, halves.target[1]) for form, each in forms.items())
    if task.group not in ("features", "tables", "controls"):
        return
    if not (saved := RESULTS / "models" / effort / file_name(task)).exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        sg.adapt(halves.training, halves.target[0], effort=effort, seed=1, out=saved, quiet=True)
    yield Case("saved", FITTED, comparison, from_model(comparison, sg.load(saved)), halves.target[1])
    comparison = compared(task.load()[0], halves.target[0], None, effort)
    reference = comparison.reference
    fits = dict(reference.ensemble.members)
    others = {name: reference.learners(learner_class(name), name, {}) for name in UNADAPTED if name not in fits}
    for name, fit in (fits | cross_fit(others, reference.problems, reference.held)).items():
        yield Case(name, FITTED, comparison, from_learner(comparison, name, fit), halves.target[1])


def _third_party(task: Pretrained, effort: str) -> Iterator[Case]:
    """The models see the same rows, so the comparison of the first serves them all."""
    comparison = None
    for model in MODELS[task.dataset]:
        (source, y), (target, truth) = task.sides(model)
        own = compared(source.assign(y=y), target, None, effort, label="y", score=list(source)[1:])
        comparison = comparison or own
        yield Case(model.partition("/")[2], SCORES, comparison, from_columns(own, model, None, None), truth)


def compared(source: Any, target: Any, group: str | None, effort: str = "standard", **options: Any) -> Comparison:
    """Two domains as ``assess`` reads them."""
    study = read_study(source, target, group=group, **options)
    return Comparison.of(fit_reference(study.schema, study.sources, Settings(effort, 0, "auto")), study.target)
