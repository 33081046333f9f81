"""From a belief to figures: the metrics, each class's share and recall, and what speaks against keeping the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.evidence.foreign import find_foreign
from shiftgauge.belief.evidence.informed import Informed
from shiftgauge.belief.folds import count_units
from shiftgauge.belief.ranges import RECALLS, SHARES, Outlook, Yardstick, estimate, rate, recall_objections
from shiftgauge.belief.settling import labels_needed
from shiftgauge.belief.verdict import allowed_drop, decide
from shiftgauge.core import notes
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.diagnosis.faults import Fault
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.measures.audit.aim import Aim
from shiftgauge.measures.audit.ratios import MOST_CLASSES
from shiftgauge.measures.performance.metrics import METRICS, Metric
from shiftgauge.measures.performance.tally import Counted
from shiftgauge.results.assessment import ClassEstimate
from shiftgauge.workflows.assessment.outputs import Outputs
from shiftgauge.workflows.audit_rows import MOST_SCORES


@dataclass(frozen=True, eq=False)
class Figures:
    """What the belief and the evidence say.

    Attributes:
        metrics: those asked for, and the two accuracies.
        collapsed: a clause for each class whose recall collapsed.
        outlooks, weights: each metric in each world, and the worlds' weights.
        foreign: the target's share of classes that the source lacks, which ``classes`` leaves out.
    """

    metrics: dict[str, MetricEstimate]
    classes: tuple[ClassEstimate, ...]
    collapsed: list[str]
    outlooks: dict[str, Outlook]
    weights: Array
    foreign: float

    def labels_needed(self, metric: Metric, tolerance: float, rows: int) -> int | None:
        """About how many more labels, of ``rows`` that have none, would settle the drop. None if it is settled."""
        if decide(self.metrics[metric.name], tolerance, 0.0, 0)[0] != "unclear":
            return None
        allowed = allowed_drop(self.metrics[metric.name], tolerance)
        return labels_needed(self.outlooks[metric.name], self.weights, metric.is_loss, allowed, rows)


def figures(
    belief: Belief, informed: Informed | None, outputs: Outputs, allowed: Sequence[Metric], positive: int | None
) -> Figures:
    """The figures under the belief, or under what the evidence has made of it."""
    source = outputs.measured_rows
    metrics = list(dict.fromkeys([METRICS["accuracy"], METRICS["balanced_accuracy"], *allowed]))
    yardstick = Yardstick(belief, metrics, positive, source, outputs.measured)
    if informed is None:
        found, weights, doubt = yardstick.outlooks(belief.weights > 0), belief.weights, 1.0
    else:
        found, doubt = yardstick.informed_outlooks(informed), informed.doubt
        weights = np.full(count := len(found[SHARES].worlds), 1 / count)
    estimates = {m.name: estimate(m, found[m.name], weights, count_units(source.units), doubt) for m in metrics}
    if source.weights is None:  # Accuracy is then a share of rows, which has an exact interval.
        measured = rate(outputs.measured.codes == source.y, source.units, one_model=outputs.fixed)
        estimates["accuracy"] = replace(estimates["accuracy"], source=measured)
    recalls = found[RECALLS]
    if informed is not None:  # A class that is known to be absent has no recall to lose.
        present = found[SHARES].value(weights) * len(outputs.everywhere) >= 0.5
        recalls = replace(recalls, source=recalls.source * present)
    collapsed = recall_objections(recalls, weights, belief.comparison.reference.schema.classes)
    classes, foreign = _class_estimates(belief, found, weights, outputs), informed and find_foreign(informed)
    return Figures(estimates, classes, collapsed, found, weights, foreign.share if foreign else 0.0)


def audit_aim(
    found: Figures,
    outputs: Outputs,
    main: Metric,
    allowed: Sequence[Metric],
    positive: int | None,
    costs: Array | None,
    tolerance: float,
) -> tuple[Aim, Array | None]:
    """What a sheet is drawn for, and the scores that it needs. A sheet cannot hold a function of the user's."""
    source, scores, classes = outputs.measured_rows, outputs.everywhere.scores, len(found.classes)
    averaged = {"balanced_accuracy", *(("precision", "recall", "specificity", "f1") if positive is None else ())}
    fit = [m for m in allowed if not m.simulated and (m.needs == "classes" or classes <= MOST_SCORES)]
    fit = [m for m in fit if m.name not in averaged or classes <= MOST_CLASSES]
    names = tuple(dict.fromkeys(["accuracy", *(m.name for m in fit)]))
    metric = main.name if main in fit else "accuracy"
    counted = Counted.among(source.y, outputs.measured.codes, source.weights, classes)
    aim = Aim(metric, names, positive, counted, costs, found.metrics[metric].source.value, tolerance)
    return aim, scores if classes <= MOST_SCORES else None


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


def _class_estimates(
    belief: Belief, found: dict[str, Outlook], weights: Array, outputs: Outputs
) -> tuple[ClassEstimate, ...]:
    target, classes = belief.comparison.whole, belief.comparison.reference.schema.classes
    shares, recalls = (np.clip(found[name].value(weights), 0, 1) for name in (SHARES, RECALLS))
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
