"""What the user wants measured: the task, the metrics that the model's outputs allow, and the guards."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from shiftgauge.belief.guards import GivenMetrics, Guard, guards_for, parse_guards
from shiftgauge.belief.outputs import Outputs
from shiftgauge.belief.reference import Reference
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.task import AUTO
from shiftgauge.core.types import Array
from shiftgauge.metrics.custom import Function, stated_as_loss
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import CONFIDENCE
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.tasks.base import ScorerSettings, Task
from shiftgauge.tasks.registry import TASKS

_NEEDS = {
    "predictions": "predicted classes. Pass --threshold or --prediction",
    "scores": "a score for each class. Pass --score, or a model that has predict_proba",
    "probabilities": "scores that are probabilities in every row of both domains: from 0 to 1, and summing to 1",
}


@dataclass(frozen=True, eq=False)
class Measures:
    """The leading metric, the names of every one that the outputs allow, and the guards.

    Attributes:
        named: whether the user chose the guards.
        scorer: of the allowed metrics, and of the task's ``always_scored``.
    """

    main: Metric
    allowed: list[str]
    named: bool
    scorer: Scorer
    settings: ScorerSettings
    guards: tuple[Guard, ...]


def _names(metric: GivenMetrics) -> list[str]:
    """Of the metrics that are given by name."""
    return [guard.metric for guard, function in parse_guards(metric) if function is None]


def asked_task(task: str, metric: GivenMetrics = None, target_mean: object = None) -> str:
    """The task as the options have it. "auto" is the task that takes a known mean, if that or its metric is given."""
    require_choice("task", task, (AUTO, *TASKS))
    if target_mean is not None and not (isinstance(target_mean, Real) and abs(float(target_mean)) < 1e38):
        raise InputError(f"The target's mean is a number, not {target_mean!r}.")
    (of_means,) = (each for each in TASKS.values() if "target_mean" in each.options)
    is_implied = target_mean is not None or any(name in of_means.metric_names for name in _names(metric)[:1])
    return of_means.name if task == AUTO and is_implied else task


def check_task(task: Task, metric: GivenMetrics, given: Mapping[str, object]) -> None:
    """Refuse the options, ``given`` by name, that are for another task."""
    for other in (each for each in TASKS.values() if each is not task):
        unfit = [f"--{name.replace('_', '-')}" for name in other.options if given.get(name) is not None]
        unfit += [f"--metric {name}" for name in _names(metric) if name not in task.metric_names]
        if unfit:
            raise InputError(
                f"{unfit[0]} is for {other.name}, and the task is {task.name}. "
                f"Leave it out, or pass --task {other.name}."
            )


def check_options(metric: GivenMetrics, cost: object, threshold: object, prediction: object, tolerance: object) -> None:
    """Refuse what is wrong whatever the data."""
    for name in _names(metric):
        require_choice("metric", name, [each for task in TASKS.values() for each in task.metric_names])
    built_in = {name: each for task in TASKS.values() for name, each in task.metrics(np.zeros((1, 1))).items()}
    for guard, _ in parse_guards(metric):
        if guard.metric in built_in:
            guard.check(built_in[guard.metric])
    if "cost" in _names(metric) and cost is None:
        raise InputError("--metric cost needs --cost, a table of what each outcome costs.")
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise InputError(f"The threshold is a number, not {threshold!r}.")
    if threshold is not None and prediction is not None:
        raise InputError("--prediction already gives the predictions. Leave out it or --threshold.")
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < 1):
        raise InputError(f"The tolerance is a share from 0 to 1, such as 0.05 for five points, not {tolerance!r}.")


def choose_metrics(
    reference: Reference,
    outputs: Outputs,
    metric: GivenMetrics,
    positive: int | None,
    costs: Array | None,
) -> Measures:
    """What to measure."""
    task, classes, rows, predictions = reference.task, reference.schema.classes, outputs.measured_rows, outputs.measured
    averaged = task.averaged_classes(rows, predictions, len(classes))
    settings = ScorerSettings(classes, rows.weights is not None, positive, costs, averaged)
    known = task.metrics(costs)
    # A confidence gives the other classes' scores only if there is one other.
    scored = predictions.scores is not None and (outputs.scored != CONFIDENCE or len(classes) == 2)
    has = {"predictions": outputs.decides, "scores": scored, "probabilities": scored and predictions.probabilities}
    has["nothing"] = True

    def require_outputs(needing: Metric) -> None:
        if not has[needing.needs]:
            raise InputError(f"The metric {needing.name} needs {_NEEDS[needing.needs]}.")
        if needing.needs_positive and positive is None:
            raise InputError(f"The metric {needing.name} is about one of the {len(classes)} classes. Pass --positive.")

    def own_metric(function: Function) -> Metric:
        own = task.custom_metric(function, settings)
        own = replace(own, name=f"own_{own.name}") if own.name in known else own
        require_outputs(own)
        return task.oriented(own, task.is_loss(function, task.scorer([own], settings), rows.y, predictions))

    # Those that are given by name come first, so that a function cannot take the name of one.
    for name in dict.fromkeys(_names(metric)):
        if name in task.named_functions:
            known[name] = own_metric(task.named_functions[name])
        require_outputs(known[name])
    for function in (each.function for each in parse_guards(metric) if each.function is not None):
        own = own_metric(function)
        known[own.name] = own
        if stated_as_loss(function) is None:
            better = "Lower" if own.is_loss else "Higher"
            notes.note(f"{better} is taken to be better for {own.title}, as right predictions show.")

    lacking = {each.needs for each in known.values() if not has[each.needs]}
    if "scores" in lacking:
        notes.note(f"ROC AUC, average precision, log loss, the Brier score and calibration need {_NEEDS['scores']}.")
    elif "probabilities" in lacking and outputs.decides:
        notes.note("The scores are not probabilities, so there is no log loss, Brier score or calibration.")
    allowed = [
        name for name, each in known.items() if has[each.needs] and (positive is not None or not each.needs_positive)
    ]
    guards = guards_for(allowed, metric)
    for guard in guards:
        guard.check(known[guard.metric])
    scorer = task.scorer([known[name] for name in dict.fromkeys([*task.always_scored, *allowed])], settings)
    return Measures(known[guards[0].metric], allowed, metric is not None, scorer, settings, guards)
