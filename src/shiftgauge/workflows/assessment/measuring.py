"""What the user wants measured: the task, the metrics that the model's outputs allow, and the verdict's own."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real

from shiftgauge.belief.outputs import Outputs
from shiftgauge.belief.reference import Reference
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.task import AUTO
from shiftgauge.core.types import Array
from shiftgauge.metrics.custom import stated_as_loss
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import CONFIDENCE
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.tasks.base import ScorerSettings, Task
from shiftgauge.tasks.registry import TASKS

_WATCHED = "roc_auc", "balanced_accuracy", "brier"
_NEEDS = {
    "predictions": "predicted classes. Pass --threshold or --prediction",
    "scores": "a score for each class. Pass --score, or a model that has predict_proba",
    "probabilities": "scores that are probabilities in every row of both domains: from 0 to 1, and summing to 1",
}


@dataclass(frozen=True, eq=False)
class Measures:
    """The metric that the verdict is about, and the names of every one that the outputs allow.

    Attributes:
        named: whether the user chose the first.
        scorer: of those, and of the task's ``always_scored``.
    """

    main: Metric
    allowed: list[str]
    named: bool
    scorer: Scorer
    settings: ScorerSettings

    @property
    def watched(self) -> list[str]:
        """The other metrics in which a sure and large loss is harmful, unless the user chose the first."""
        return [name for name in _WATCHED if name in self.allowed and name != self.main.name and not self.named]


def asked_task(task: str, metric: object = None, target_mean: object = None) -> str:
    """The task as the options have it. "auto" is the task that takes a known mean, if that or its metric is given."""
    require_choice("task", task, (AUTO, *TASKS))
    if target_mean is not None and not (isinstance(target_mean, Real) and abs(float(target_mean)) < 1e38):
        raise InputError(f"The target's mean is a number, not {target_mean!r}.")
    (of_means,) = (each for each in TASKS.values() if "target_mean" in each.options)
    is_implied = target_mean is not None or (isinstance(metric, str) and metric in of_means.metric_names)
    return of_means.name if task == AUTO and is_implied else task


def check_task(task: Task, metric: object, given: Mapping[str, object]) -> None:
    """Refuse the options, ``given`` by name, that are for another task."""
    for other in (each for each in TASKS.values() if each is not task):
        unfit = [f"--{name.replace('_', '-')}" for name in other.options if given.get(name) is not None]
        if isinstance(metric, str) and metric not in task.metric_names:
            unfit.append(f"--metric {metric}")
        if unfit:
            raise InputError(
                f"{unfit[0]} is for {other.name}, and the task is {task.name}. "
                f"Leave it out, or pass --task {other.name}."
            )


def check_options(metric: object, cost: object, threshold: object, prediction: object, tolerance: object) -> None:
    """Refuse what is wrong whatever the data."""
    if metric is not None and not callable(metric):
        require_choice("metric", metric, [name for task in TASKS.values() for name in task.metric_names])
    if metric == "cost" and cost is None:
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
    metric: str | Callable[..., float] | None,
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

    function = metric if callable(metric) else task.named_functions.get(metric or "")
    if function is not None:
        main = task.custom_metric(function, settings)
        main = replace(main, name=f"own_{main.name}") if main.name in known else main
    else:
        main = known[str(metric)] if metric else next(each for each in known.values() if has[each.needs])
    if not has[main.needs]:
        raise InputError(f"The metric {main.name} needs {_NEEDS[main.needs]}.")
    if function is not None:
        main = task.oriented(main, task.is_loss(function, task.scorer([main], settings), rows.y, predictions))
        known[main.name] = main
        if callable(metric) and stated_as_loss(function) is None:
            better = "Lower" if main.is_loss else "Higher"
            notes.note(f"{better} is taken to be better for {main.title}, as right predictions show.")

    lacking = {each.needs for each in known.values() if not has[each.needs]}
    if "scores" in lacking:
        notes.note(f"ROC AUC, average precision, log loss and the Brier score need {_NEEDS['scores']}.")
    elif "probabilities" in lacking and outputs.decides:
        notes.note("The scores are not probabilities, so there is no log loss or Brier score.")
    allowed = [name for name, each in known.items() if has[each.needs]]
    scorer = task.scorer([known[name] for name in dict.fromkeys([*task.always_scored, *allowed])], settings)
    return Measures(main, allowed, metric is not None, scorer, settings)
