"""What the user wants measured: the positive class, the metrics that the outputs allow, and the verdict's own."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError, did_you_mean, require_choice
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels import class_codes
from shiftgauge.measures.metrics import METRICS, Metric, cost_metric
from shiftgauge.measures.own_metric import own_metric
from shiftgauge.workflows.assessment.outputs import Outputs

_NEEDS = {
    "classes": "predicted classes. Pass --threshold or --prediction",
    "scores": "the model's scores. Pass --score, or a model that has predict_proba",
    "probabilities": "probabilities, from 0 to 1 and summing to 1 over the classes. Pass them as --score",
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


def positive_class(positive: Any, threshold: float | None, classes: Array, y: Array) -> int | None:
    """The code of the class that precision and its like are about. With many classes there need be none."""
    if threshold is not None and len(classes) > 2:
        raise InputError(f"--threshold is for two classes, and there are {len(classes)}. Pass --prediction instead.")
    if positive is None:
        return 1 if len(classes) == 2 else None
    code = int(class_codes(classes, [positive])[0])
    if code < 0 or code not in y:
        raise InputError(
            f"--positive is {positive!r}, and no source row has that class.{did_you_mean(positive, classes.tolist())} "
            f"The classes are {listed(classes.tolist(), 12)}."
        )
    return code


def choose_metrics(
    outputs: Outputs, asked: str | Callable[..., float] | None, costs: Array | None, classes: Array, seed: int
) -> tuple[Metric, list[Metric]]:
    """The metric that the verdict is about, and every one that the outputs allow."""
    answers = outputs.measured
    has = {"classes": outputs.decides, "scores": answers.scores is not None, "probabilities": answers.probabilities}
    known = METRICS | ({} if costs is None else {"cost": cost_metric(costs)})
    if callable(asked):
        own = own_metric(asked, classes, outputs.measured_rows.weights is not None, seed)
        asked = f"own_{own.name}" if own.name in known else own.name
        known[asked] = replace(own, name=asked)
    main = known[asked or ("accuracy" if outputs.decides else "roc_auc")]
    if not has[main.needs]:
        raise InputError(f"The metric {main.name} needs {_NEEDS[main.needs]}.")
    if not has["scores"]:
        notes.note(f"ROC AUC, average precision, log loss and the Brier score need {_NEEDS['scores']}.")
    elif outputs.decides and not has["probabilities"]:
        notes.note("The scores are not probabilities, so there is no log loss or Brier score.")
    return main, [metric for metric in known.values() if has[metric.needs]]
