"""The steps of ``monitor`` that differ between classes and numbers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.monitoring import glance, measurement, numbers
from shiftgauge.belief.monitoring.baseline import Baseline
from shiftgauge.belief.monitoring.class_baseline import ClassBaseline
from shiftgauge.belief.monitoring.small_windows import with_size_effects
from shiftgauge.belief.numbers.belief import NumberBelief
from shiftgauge.belief.numbers.informed import InformedNumbers
from shiftgauge.belief.rows.believed import Believed
from shiftgauge.belief.rows.unfamiliar import Familiarity
from shiftgauge.core.errors import InputError
from shiftgauge.core.task import CLASSIFICATION, REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.parse.labels.shares import share_bounds
from shiftgauge.data.read.table import Table
from shiftgauge.diagnosis.review import class_doubts, number_doubts
from shiftgauge.metrics.classification import METRICS, Metric, cost_metric
from shiftgauge.metrics.custom_classification import name_of, own_metric, stated_as_loss
from shiftgauge.metrics.custom_regression import MAPE, mape, own_loss
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.regression import ERROR_METRICS, own_error_metric
from shiftgauge.metrics.scorer import ClassRuler, NumberRuler, Ruler
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.workflows.assessment.measuring import Measures
from shiftgauge.workflows.assessment.outputs import Outputs
from shiftgauge.workflows.monitoring.label_cells import label_codes, label_numbers
from shiftgauge.workflows.monitoring.options import Options


class Steps(NamedTuple):
    """One task's.

    Attributes:
        baseline: from the reference, the model's outputs, the rows and answers to measure, the measures and options.
        with_metrics: a stored baseline with the plan's metrics.
        labels: a table's cells as labels.
        believed: a window's sample, with the labels that it may have.
        doubts: the review queue's figures, from a belief, all its rows' answers, their familiarity and their labels.
    """

    baseline: Callable[..., Baseline]
    with_metrics: Callable[[Any, Plan, Options], Baseline]
    labels: Callable[[Table, pd.Series, Baseline, Plan], Array]
    belief_about: Callable[..., Any]
    glance: Callable[..., glance.Glance]
    measure: Callable[..., measurement.Measurement | None]
    ruler: Callable[[Any, Metric, Plan], Ruler]
    believed: Callable[[Any], Believed]
    doubts: Callable[[Any, Predictions, Familiarity, Array, Array], dict[str, Array]]


def steps_of(baseline: Baseline) -> Steps:
    """Those that suit this baseline."""
    return STEPS[baseline.reference.schema.task]


def _of_classes(reference: Any, outputs: Outputs, measured: Any, measures: Measures, options: Options) -> Baseline:
    shares = share_bounds(options.shares, reference.schema.classes)
    own = measures.allowed, measures.positive, shares
    return with_size_effects(ClassBaseline.of(reference, outputs.on_source, measured, outputs.fixed, *own), *measured)


def _of_numbers(reference: Any, outputs: Outputs, measured: Any, measures: Measures, options: Options) -> Baseline:
    own = measures.allowed, measures.loss, options.fixed["target_mean"]
    return numbers.NumberBaseline.of(reference, outputs.on_source, measured, outputs.fixed, *own)


def _own_function(name: str, is_loss: bool, options: Options) -> Callable[..., float]:
    if not callable(options.metric):
        raise InputError(f"The state watches your own metric, {name}, and cannot hold it. Pass it as metric= again.")
    if name not in (given := name_of(options.metric), f"own_{given}"):
        raise InputError(f"The state watches the metric {name}, not {given}. Pass that, or start a new state.")
    if stated_as_loss(options.metric) not in (None, is_loss):
        raise InputError(
            f"The state began with {'lower' if is_loss else 'higher'} as better for {name}. Start a new one."
        )
    return options.metric


def _class_metrics(baseline: ClassBaseline, plan: Plan, options: Options) -> Baseline:
    known: dict[str, Any] = METRICS | ({} if plan.costs is None else {"cost": cost_metric(np.array(plan.costs))})
    if plan.own_metric is not None:
        (name, is_loss), reference, weighted = plan.own_metric, baseline.reference, plan.roles.weight is not None
        function, classes = _own_function(name, is_loss, options), reference.schema.classes
        own = own_metric(function, classes, baseline.positive, weighted, reference.settings.seed)
        known[name] = replace(own, name=name, is_loss=is_loss)
    return replace(baseline, metrics=[known[name] for name in plan.metrics])


def _number_metrics(baseline: numbers.NumberBaseline, plan: Plan, options: Options) -> Baseline:
    if plan.own_metric is None:
        return replace(baseline, metrics=list(ERROR_METRICS.values()))
    name, is_loss = plan.own_metric
    function = mape if name == MAPE and not callable(options.metric) else _own_function(name, is_loss, options)
    metrics = [*ERROR_METRICS.values(), own_error_metric(name, is_loss)]
    return replace(baseline, metrics=metrics, loss=own_loss(function, plan.roles.weight is not None))


def _class_ruler(baseline: ClassBaseline, metric: Metric, plan: Plan) -> Ruler:
    return ClassRuler(metric, baseline.positive, baseline.counted, None if plan.costs is None else np.array(plan.costs))


def _class_doubts(belief: Belief, predictions: Predictions, *others: Any) -> dict[str, Array]:
    if belief.on_target.probabilities and predictions.scores is not None:
        predictions = Predictions(predictions.codes, predictions.scores.clip(0, 1), probabilities=True)
    return class_doubts(belief.probabilities(predictions, np.arange(len(predictions))), predictions.codes, *others)


def _believed_numbers(belief: NumberBelief) -> Believed:
    sample = replace(belief.comparison, whole=belief.comparison.target)
    own = belief if belief.comparison.whole is sample.whole else replace(belief, comparison=sample)
    return Believed.of_numbers(InformedNumbers(own, Evidence(), belief.on_target))


STEPS = {
    CLASSIFICATION: Steps(
        _of_classes,
        _class_metrics,
        label_codes,
        glance.belief_about,
        glance.glance,
        measurement.measure,
        _class_ruler,
        Believed.of_belief,
        _class_doubts,
    ),
    REGRESSION: Steps(
        _of_numbers,
        _number_metrics,
        label_numbers,
        numbers.belief_about,
        numbers.glance,
        numbers.measure,
        lambda baseline, metric, _: NumberRuler(metric, baseline.loss),
        _believed_numbers,
        lambda belief, predictions, *others: number_doubts(InformedNumbers(belief, Evidence(), predictions), *others),
    ),
}
