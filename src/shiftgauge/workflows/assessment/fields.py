"""The fields of an ``Assessment`` that repeat or complete its metrics."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shiftgauge.belief.outputs import Outputs
from shiftgauge.core.estimate import Kind, MetricEstimate, proportion
from shiftgauge.data.domain import weights_of
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.diagnosis.segments.bias import find_biases
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.metrics.classification import class_recall

# By default, a segment is listed if the model is off there by this share of its MAE on the source.
_BIAS_CUTOFF = 0.25


def with_exact_source(
    subject: Subject, outputs: Outputs, metrics: Mapping[str, MetricEstimate]
) -> dict[str, MetricEstimate]:
    """Without weights, a metric that is a share of the source's rows gets a binomial interval there."""
    found, rows = dict(metrics), outputs.measured_rows
    for metric in subject.model.scorer.metrics:
        if metric.is_proportion and rows.weights is None:
            units = subject.model.scores.units
            kind: Kind = "exact" if outputs.fixed and units == len(rows) else "approximate"
            found[metric.name] = replace(
                found[metric.name], source=proportion(found[metric.name].source.value, units, kind=kind)
            )
    return found


def class_fields(subject: Subject, metrics: Mapping[str, MetricEstimate]) -> dict[str, Any]:
    """Those about accuracy and the classes. Each is None, or empty, where there are no classes."""
    classes = subject.classes
    positive = subject.scorer.positive
    weights = weights_of(subject.belief.target)
    if classes:  # The predictions of every row are known, and not only a sample's.
        predicted = np.bincount(subject.belief.predictions.values, weights, len(classes)) / weights.sum()
        recalls = [metrics[class_recall(code).name].target.value for code in range(len(classes))]
        classes = tuple(
            replace(each, predicted_share=share, target_recall=None if each.target_recall is None else recall)
            for each, share, recall in zip(classes, predicted.tolist(), recalls, strict=True)
        )
    accuracy, balanced = metrics.get("accuracy"), metrics.get("balanced_accuracy")
    commonest = max(classes, key=lambda each: each.source_share, default=None)
    return {
        "classes": classes,
        "positive": None if positive is None else classes[positive].label,
        "source_accuracy": accuracy and accuracy.source,
        "target_accuracy": accuracy and accuracy.target,
        "accuracy_drop": accuracy and accuracy.drop,
        "source_majority_accuracy": commonest and commonest.source_share,
        "target_majority_accuracy": commonest and commonest.target_share * (1 - subject.unseen_share),
        "source_balanced_accuracy": balanced and balanced.source.value,
        "target_balanced_accuracy": balanced and balanced.target.value,
    }


def bias_fields(subject: Subject, outputs: Outputs, cutoff: float | None) -> dict[str, Any]:
    """Those about the signed error, if the task has one."""
    if (unit := subject.model.scores.unit) is None:
        return {}
    cutoff = _BIAS_CUTOFF * unit if cutoff is None else cutoff
    return {
        "leans": find_biases(subject.comparison.reference, subject.draws, cutoff),
        "_constant_error": subject.belief.task.constant_error(outputs.measured_rows),
        "_bias_cutoff": cutoff,
    }


def scored_rows(subject: Subject, outputs: Outputs) -> ScoredRows:
    """The rows behind the figures, for the report and the audit sheet."""
    reference, respond, whole = subject.comparison.reference, outputs.respond, subject.comparison.whole
    return ScoredRows(
        reference.schema,
        reference.source,
        whole,
        outputs.everywhere.values,
        partial(subject.belief.describe, np.arange(len(whole))),
        respond and (lambda rows: respond(rows).values),
        outputs.reads_raw,
        reference.settings.seed,
        outputs.measured.values,
    )
