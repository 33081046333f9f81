"""What the user wants measured: the positive class, the metrics that the outputs allow, and the verdict's own."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from shiftgauge.belief.reference import Reference
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, did_you_mean, require_choice
from shiftgauge.core.task import AUTO, CLASSIFICATION, REGRESSION, TaskName
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.metrics.classification import METRICS, Metric, cost_metric
from shiftgauge.metrics.custom_classification import oriented, own_metric, stated_as_loss
from shiftgauge.metrics.custom_regression import MAPE, mape, oriented_loss
from shiftgauge.metrics.predictions import CONFIDENCE
from shiftgauge.metrics.regression import ERROR_METRICS, CustomLoss
from shiftgauge.metrics.single_score import is_reversed
from shiftgauge.models.user import WrappedModel
from shiftgauge.workflows.assessment.outputs import Outputs, has_confidence

_NEEDS = {
    "classes": "predicted classes. Pass --threshold or --prediction",
    "scores": "a score for each class. Pass --score, or a model that has predict_proba",
    "probabilities": "scores that are probabilities in every row of both domains: from 0 to 1, and summing to 1",
}
_ONLY_FOR = {
    CLASSIFICATION: ("positive", "threshold", "cost", "target_share", "fine_tune", "last_stage"),
    REGRESSION: ("target_mean", "bias_cutoff"),
}


@dataclass(frozen=True, eq=False)
class Measures:
    """The metric that the verdict is about, and every one that the outputs allow.

    Attributes:
        named: whether the user chose the first.
        loss: for a number, what works out a metric that is a function.
    """

    main: Metric
    allowed: list[Metric]
    named: bool
    positive: int | None = None
    costs: Array | None = None
    loss: CustomLoss | None = None


def asked_task(task: str, metric: object = None, target_mean: object = None) -> str:
    """The task as the options have it: "auto" is regression if one of them is for a number alone."""
    require_choice("task", task, (AUTO, CLASSIFICATION, REGRESSION))
    if target_mean is not None and not (isinstance(target_mean, Real) and abs(float(target_mean)) < 1e38):
        raise InputError(f"The target's mean is a number, not {target_mean!r}.")
    of_numbers = target_mean is not None or (isinstance(metric, str) and metric in (*ERROR_METRICS, MAPE))
    return REGRESSION if task == AUTO and of_numbers else task


def check_task(task: TaskName, metric: object, given: Mapping[str, object]) -> None:
    """Refuse the options, ``given`` by name, that are for the other task."""
    other = CLASSIFICATION if task == REGRESSION else REGRESSION
    unfit = [f"--{name.replace('_', '-')}" for name in _ONLY_FOR[other] if given.get(name) is not None]
    if isinstance(metric, str) and (metric in (*ERROR_METRICS, MAPE)) != (task == REGRESSION):
        unfit.append(f"--metric {metric}")
    if unfit:
        raise InputError(f"{unfit[0]} is for {other}, and the task is {task}. Leave it out, or pass --task {other}.")


def check_options(metric: object, cost: object, threshold: object, prediction: object, tolerance: object) -> None:
    """Refuse what is wrong whatever the data."""
    if metric is not None and not callable(metric):
        require_choice("metric", metric, [*METRICS, "cost", *ERROR_METRICS, MAPE])
    if metric == "cost" and cost is None:
        raise InputError("--metric cost needs --cost, a table of what each outcome costs.")
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise InputError(f"The threshold is a number, not {threshold!r}.")
    if threshold is not None and prediction is not None:
        raise InputError("--prediction already gives the answers. Leave out it or --threshold.")
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < 1):
        raise InputError(f"The tolerance is a share from 0 to 1, such as 0.05 for five points, not {tolerance!r}.")


def positive_class(positive: Any, threshold: float | None, reference: Reference, model: Any) -> int | None:
    """The code of the class that precision and its like are about. With many classes there need be none.

    Of two, it is by default the one that a lone score is for, and otherwise the last.
    """
    classes, source = reference.schema.classes, reference.whole
    if not len(classes):
        return None
    if threshold is not None and len(classes) > 2:
        raise InputError(f"--threshold is for two classes, and there are {len(classes)}. Pass --prediction instead.")
    counted = np.flatnonzero(np.bincount(source.y, source.weights))
    if len(counted) < 2:
        raise InputError(f"Only the class {listed(classes[counted].tolist())} has any weight in {source.name}.")
    if positive is None:
        # A stray predicted value does not make a task of two classes one of three.
        if len(counted) > 2 or (source.scores is not None and source.scores.shape[1] > 2):
            return None
        return int(counted[0] if _is_for_the_first(source, model, counted, len(classes)) else counted[1])
    code = int(class_codes(classes, [positive])[0])
    if code not in counted:
        raise InputError(
            f"--positive is {positive!r}, and no source row has that class.{did_you_mean(positive, classes.tolist())} "
            f"The classes are {listed(classes.tolist(), 12)}."
        )
    return code


def _is_for_the_first(source: LabelledDomain, model: Any, counted: Array, classes: int) -> bool:
    """Whether the model, or a column, gives one score a row, and for the first of the two classes."""
    if isinstance(model, WrappedModel):
        return model.meaning is not None and model.meaning.scored_class == counted[0]
    if source.scores is None or source.scores.shape[1] > 1 or has_confidence(source, classes):
        return False
    return is_reversed(source.scores[:, 0], source.y == counted[1])


def choose_metrics(
    outputs: Outputs,
    metric: str | Callable[..., float] | None,
    costs: Array | None,
    positive: int | None,
    reference: Reference,
) -> Measures:
    """What to measure."""
    return _CHOOSERS[reference.schema.task](outputs, metric, costs, positive, reference)


def _of_numbers(outputs: Outputs, metric: Any, costs: None, positive: None, reference: Reference) -> Measures:
    if not callable(metric) and metric != MAPE:
        return Measures(ERROR_METRICS[metric or "mae"], list(ERROR_METRICS.values()), metric is not None)
    source, function = outputs.measured_rows, metric if callable(metric) else mape
    main, loss = oriented_loss(function, source.y, outputs.measured.codes, source.weights is not None)
    if callable(metric):
        _note_direction(main, metric)
    return Measures(main, [*ERROR_METRICS.values(), main], True, loss=loss)


def _note_direction(own: Metric, function: Any) -> None:
    if stated_as_loss(function) is None:
        notes.note(
            f"{'Lower' if own.is_loss else 'Higher'} is taken to be better for {own.title}, as right answers show."
        )


def _of_classes(
    outputs: Outputs, metric: Any, costs: Array | None, positive: int | None, reference: Reference
) -> Measures:
    predictions = outputs.measured
    # A confidence gives the other classes' scores only if there is one other.
    scored = predictions.scores is not None and (outputs.scored != CONFIDENCE or len(reference.schema.classes) == 2)
    has = {"classes": outputs.decides, "scores": scored, "probabilities": scored and predictions.probabilities}
    known = METRICS | ({} if costs is None else {"cost": cost_metric(costs)})
    asked: Any = metric
    if callable(metric):
        own = own_metric(
            metric, reference.schema.classes, positive, reference.source.weights is not None, reference.settings.seed
        )
        asked = f"own_{own.name}" if own.name in known else own.name
        known[asked] = replace(own, name=asked)
    main = known[asked or ("accuracy" if outputs.decides else "roc_auc")]
    if not has[main.needs]:
        raise InputError(f"The metric {main.name} needs {_NEEDS[main.needs]}.")
    if callable(metric):
        main = known[main.name] = oriented(
            main, metric, outputs.measured_rows.y, len(reference.schema.classes), positive
        )
        _note_direction(main, metric)
    if not has["scores"]:
        notes.note(f"ROC AUC, average precision, log loss and the Brier score need {_NEEDS['scores']}.")
    elif outputs.decides and not has["probabilities"]:
        notes.note("The scores are not probabilities, so there is no log loss or Brier score.")
    return Measures(main, [each for each in known.values() if has[each.needs]], metric is not None, positive, costs)


_CHOOSERS: dict[TaskName, Callable[..., Measures]] = {CLASSIFICATION: _of_classes, REGRESSION: _of_numbers}
