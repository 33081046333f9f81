"""What the user wants measured: the positive class, the metrics that the outputs allow, and the verdict's own."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from shiftgauge.belief.reference import Reference
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, did_you_mean, require_choice
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels import class_codes
from shiftgauge.measures.performance.metrics import METRICS, Metric, cost_metric
from shiftgauge.measures.performance.own_metric import oriented, own_metric
from shiftgauge.workflows.assessment.outputs import Outputs

_NEEDS = {
    "classes": "predicted classes. Pass --threshold or --prediction",
    "scores": "the model's scores. Pass --score, or a model that has predict_proba",
    "probabilities": "scores that are probabilities in every row of both domains: from 0 to 1, and summing to 1",
}


def check_options(metric: object, cost: object, threshold: object, prediction: object, tolerance: object) -> None:
    """Refuse what is wrong whatever the data."""
    if metric is not None and not callable(metric):
        require_choice("metric", metric, [*METRICS, "cost"])
    if metric == "cost" and cost is None:
        raise InputError("--metric cost needs --cost, a table of what each outcome costs.")
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise InputError(f"The threshold is a number, not {threshold!r}.")
    if threshold is not None and prediction is not None:
        raise InputError("--prediction already gives the classes. Leave out it or --threshold.")
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < 1):
        raise InputError(f"The tolerance is a share from 0 to 1, such as 0.05 for five points, not {tolerance!r}.")


def positive_class(positive: Any, threshold: float | None, classes: Array, source: LabelledDomain) -> int | None:
    """The code of the class that precision and its like are about. With many classes there need be none."""
    if threshold is not None and len(classes) > 2:
        raise InputError(f"--threshold is for two classes, and there are {len(classes)}. Pass --prediction instead.")
    counted = np.flatnonzero(np.bincount(source.y, source.weights))
    if len(counted) < 2:
        raise InputError(f"Only the class {listed(classes[counted].tolist())} has any weight in {source.name}.")
    if positive is None:
        # A stray predicted value does not make a task of two classes one of three.
        scored = 0 if source.scores is None else source.scores.shape[1]
        return int(counted[-1]) if len(counted) == 2 and scored <= 2 else None
    code = int(class_codes(classes, [positive])[0])
    if code not in counted:
        raise InputError(
            f"--positive is {positive!r}, and no source row has that class.{did_you_mean(positive, classes.tolist())} "
            f"The classes are {listed(classes.tolist(), 12)}."
        )
    return code


def choose_metrics(
    outputs: Outputs,
    metric: str | Callable[..., float] | None,
    costs: Array | None,
    positive: int | None,
    reference: Reference,
) -> tuple[Metric, list[Metric]]:
    """The metric that the verdict is about, and every one that the outputs allow."""
    answers = outputs.measured
    has = {"classes": outputs.decides, "scores": answers.scores is not None, "probabilities": answers.probabilities}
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
        main = known[main.name] = oriented(main, outputs.measured_rows.y, len(reference.schema.classes), positive)
        notes.note(
            f"{'Lower' if main.is_loss else 'Higher'} is taken to be better for {main.title}, as right answers show."
        )
    if not has["scores"]:
        notes.note(f"ROC AUC, average precision, log loss and the Brier score need {_NEEDS['scores']}.")
    elif outputs.decides and not has["probabilities"]:
        notes.note("The scores are not probabilities, so there is no log loss or Brier score.")
    return main, [metric for metric in known.values() if has[metric.needs]]
