"""From a belief to figures: the metrics, each class's share and recall, and what speaks against keeping the model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.folds import count_units
from shiftgauge.belief.ranges import LEVEL, RECALLS, SHARES, Outlook, estimate, outlooks, rate
from shiftgauge.core import notes
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.diagnosis.faults import Fault
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.performance.metrics import METRICS, Metric
from shiftgauge.results.assessment import ClassEstimate
from shiftgauge.workflows.assessment.outputs import Outputs

# A class's recall has collapsed if it keeps less than this share of what it was, and surely fell.
_KEPT_RECALL = 0.5


def figures(
    belief: Belief, outputs: Outputs, allowed: Sequence[Metric], positive: int | None
) -> tuple[dict[str, MetricEstimate], tuple[ClassEstimate, ...], list[str]]:
    """These metrics and the two accuracies, each class's figures, and a clause for each recall that collapsed."""
    source, weights = outputs.measured_rows, belief.weights
    metrics = list(dict.fromkeys([METRICS["accuracy"], METRICS["balanced_accuracy"], *allowed]))
    found = outlooks(belief, metrics, positive, (source, outputs.measured), weights > 0)
    units = count_units(source.units)
    estimates = {m.name: estimate(m, found[m.name], weights, units) for m in metrics}
    if source.weights is None:  # Accuracy is then a share of rows, which has an exact interval.
        measured = rate(outputs.measured.codes == source.y, source.units, one_model=outputs.fixed)
        estimates["accuracy"] = replace(estimates["accuracy"], source=measured)
    collapsed = recall_objections(found[RECALLS], weights, belief.comparison.reference.schema.classes)
    return estimates, _class_estimates(belief, found, outputs), collapsed


def scored_rows(belief: Belief, outputs: Outputs) -> ScoredRows:
    """The rows behind the figures, for the report and the audit sheet."""
    reference, target, respond = belief.comparison.reference, belief.comparison.whole, outputs.respond
    return ScoredRows(
        reference.schema,
        reference.source,
        target,
        outputs.everywhere.codes,
        lambda: belief.probabilities(outputs.everywhere, np.arange(len(target))),
        respond and (lambda rows: respond(rows).codes),
        outputs.reads_raw,
        reference.settings.seed,
    )


def _class_estimates(belief: Belief, found: dict[str, Outlook], outputs: Outputs) -> tuple[ClassEstimate, ...]:
    target, classes = belief.comparison.whole, belief.comparison.reference.schema.classes
    shares, recalls = (np.clip(found[name].value(belief.weights), 0, 1) for name in (SHARES, RECALLS))
    answered = np.bincount(outputs.everywhere.codes, target.weights, len(classes))
    return tuple(
        ClassEstimate(
            label=label,
            source_share=float(found[SHARES].source[k]),
            target_share=float(shares[k] / shares.sum()),
            predicted_share=float(answered[k] / answered.sum()),
            source_recall=float(found[RECALLS].source[k]) if found[SHARES].source[k] else None,
            target_recall=float(recalls[k]) if found[SHARES].source[k] and shares[k] * len(target) >= 0.5 else None,
        )
        for k, label in enumerate(classes.tolist())
    )


def fault_objections(faults: Sequence[Fault]) -> list[str]:
    """A clause for the faults that the model relies on, if there are any."""
    relied = [fault.column for fault in faults if fault.relied_on]
    has = "which has a fault" if len(relied) == 1 else "which have faults"
    return [f"the model relies on {listed(relied, 3)}, {has}"] if relied else []


def recall_objections(recalls: Outlook, weights: Array, classes: Array) -> list[str]:
    """A clause for each class whose recall has collapsed."""
    before, after = recalls.source, np.maximum(recalls.value(weights), 0)
    return [
        f"the recall of class {classes.tolist()[k]!r} drops from {before[k]:.0%} to an estimated {after[k]:.0%}"
        for k in np.flatnonzero(after < _KEPT_RECALL * before).tolist()
        if recalls.of_class(k).quantile(weights, (1 + LEVEL) / 2) < before[k]
    ]


def warn_of_faults(faults: Sequence[Fault]) -> None:
    """One warning that names the columns."""
    if faults:
        notes.warn(f"Some columns look broken: {listed([fault.column for fault in faults])}. See the faults.")


def warn_of_doubtful_model(belief: Belief, accuracy: MetricEstimate, outputs: Outputs, by_default: bool) -> None:
    """Say if the model seems to have seen the source, or knows no more than its commonest class."""
    reference, source = belief.comparison.reference, accuracy.source
    best, majority = max(fit.right.mean() for fit in reference.committee.members.values()), reference.class_shares.max()
    if not outputs.decides or outputs.measured_rows.weights is not None:
        return
    if outputs.fixed and source.low > best + 0.02 and 1 - source.value < (1 - best) * 0.7:
        notes.warn(
            f"The model's source accuracy of {source.value:.1%} looks inflated: models cross-validated on these "
            f"{len(reference.source):,} rows reach {best:.1%}. If it was trained on them, pass source rows that it has "
            "not seen. If not, ignore this: a model that learned from more data can be that much better."
        )
    if by_default and source.low <= majority:
        notes.warn(
            f"On the source, the model ({source.value:.1%}) does no better, beyond chance, than always answering the "
            f"most common class ({majority:.1%}). Consider --metric balanced_accuracy, f1 or roc_auc."
        )
