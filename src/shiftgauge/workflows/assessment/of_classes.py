"""The findings for classes: the metrics, each class's share and recall, and what speaks against keeping the model."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.evidence.foreign import find_foreign
from shiftgauge.belief.evidence.informed import Informed
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.belief.ranges import RECALLS, SHARES, Outlook, Yardstick, estimate, rate, recall_objections
from shiftgauge.belief.reference import Reference
from shiftgauge.belief.rows.believed import Believed
from shiftgauge.belief.shift_tests import shift_p_value
from shiftgauge.core import notes
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.diagnosis.review import class_doubts
from shiftgauge.measures.audit.design import AuditDesign
from shiftgauge.measures.audit.ratios import MOST_CLASSES
from shiftgauge.metrics.classification import METRICS, Metric
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.scorer import ClassRuler
from shiftgauge.results.assessment import ClassEstimate
from shiftgauge.stats.folds import count_units
from shiftgauge.workflows.assessment import class_evidence
from shiftgauge.workflows.assessment.findings import Draw, Findings
from shiftgauge.workflows.assessment.outputs import Outputs
from shiftgauge.workflows.audit_rows import MOST_SCORES, Asked, rows_to_label


def warn_of_inflation(reference: Reference, outputs: Outputs, source: Estimate) -> None:
    """Say if a model's ``source`` accuracy looks like that of one which was trained on those rows."""
    best = max(fit.right.mean() for fit in reference.ensemble.members.values())
    if outputs.fixed and source.low > best + 0.02 and 1 - source.value < (1 - best) * 0.7:
        notes.warn(
            f"The model's source accuracy of {source.value:.1%} looks inflated: models cross-validated on these "
            f"{len(reference.source):,} rows reach {best:.1%}. If it was trained on them, pass source rows that "
            "it has not seen. If not, ignore this: a model that learned from more data can be that much better."
        )


@dataclass(frozen=True, eq=False)
class ClassFindings(Findings):
    """Its metrics always hold the two accuracies."""

    @cached_property
    def belief(self) -> Belief:
        """Without the evidence."""
        return Belief(self.comparison, explanations_of(self.comparison), self.outputs.on_source, self.outputs.on_target)

    @cached_property
    def informed(self) -> Informed | None:
        """With it, if there is any."""
        if self.evidence is None:
            return None
        return Informed(self.belief, self.evidence, self.outputs.everywhere, self.outputs.copies)

    @cached_property
    def _measured(self) -> list[Metric]:
        return list(dict.fromkeys([METRICS["accuracy"], METRICS["balanced_accuracy"], *self.measures.allowed]))

    @cached_property
    def _outlooks(self) -> tuple[dict[str, Outlook], Array]:
        belief, outputs = self.belief, self.outputs
        yardstick = Yardstick(belief, self._measured, self.measures.positive, outputs.measured_rows, outputs.measured)
        if self.informed is None:
            return yardstick.outlooks(belief.weights > 0), belief.weights
        found = yardstick.informed_outlooks(self.informed)
        return found, np.full(count := len(found[SHARES].worlds), 1 / count)

    @cached_property
    def estimates(self) -> dict[Metric, MetricEstimate]:
        (found, weights), outputs, source = self._outlooks, self.outputs, self.outputs.measured_rows
        units, doubt = count_units(source.units), 1.0 if self.informed is None else self.informed.doubt
        estimates = {m.name: estimate(m, found[m.name], weights, units, doubt) for m in self._measured}
        if source.weights is None:  # Accuracy is then a share of rows, which has an exact interval.
            measured = rate(outputs.measured.codes == source.y, source.units, one_model=outputs.fixed)
            estimates["accuracy"] = replace(estimates["accuracy"], source=measured)
        return {metric: estimates[metric.name] for metric in self._measured}

    @property
    def outlook(self) -> tuple[Outlook, Array]:
        return self._outlooks[0][self.measures.main.name], self._outlooks[1]

    @cached_property
    def shift_p_value(self) -> float:
        return shift_p_value(self.belief, one_model=self.outputs.fixed)

    @property
    def changed_rule(self) -> float:
        return 0.0 if self.informed is None else self.informed.changed_rule

    @cached_property
    def ruler(self) -> ClassRuler:
        source, measures = self.outputs.measured_rows, self.measures
        counted = AveragedClasses.among(
            source.y, self.outputs.measured.codes, source.weights, len(self.belief.class_order)
        )
        return ClassRuler(measures.main, measures.positive, counted, measures.costs)

    @cached_property
    def sample(self) -> Believed:
        if self.informed is None:
            return Believed.of_belief(self.belief)
        return Believed.of_informed(self.informed)

    @property
    def known_shares(self) -> Array | None:
        if self.evidence is None or self.evidence.shares is None:
            return None
        return np.array([each.target_share for each in self._classes()])

    def objections(self) -> list[str]:
        """A clause for each class whose recall collapsed, unless the user named the metric."""
        if self.measures.named or not self.outputs.decides:
            return []
        found, weights = self._outlooks
        recalls = found[RECALLS]
        if self.informed is not None:  # A class that is known to be absent has no recall to lose.
            present = found[SHARES].value(weights) * len(self.outputs.everywhere) >= 0.5
            recalls = replace(recalls, source=recalls.source * present)
        return recall_objections(recalls, weights, self.comparison.reference.schema.classes)

    def distrust(self) -> str | None:
        assert self.informed is not None
        return class_evidence.distrust(self.informed, self.measures.main.name, self.measures.positive)

    def warn_of_doubtful_model(self) -> None:
        reference, source, outputs = self.comparison.reference, self.metrics["accuracy"].source, self.outputs
        if not outputs.decides or outputs.measured_rows.weights is not None:
            return
        warn_of_inflation(reference, outputs, source)
        if not self.measures.named and source.low <= (majority := reference.class_shares.max()):
            notes.warn(
                f"On the source, the model ({source.value:.1%}) does no better, beyond chance, than always answering "
                f"the most common class ({majority:.1%}). Consider --metric balanced_accuracy, f1 or roc_auc."
            )

    def believed(self) -> Array:
        return self.belief.probabilities(self.outputs.everywhere, np.arange(len(self.comparison.whole)))

    def doubts(self) -> dict[str, Array]:
        """Evidence reaches the rows that figures are worked out on, and every row that has a label."""
        believed, informed, evidence = self.rows.belief.copy(), self.informed, self.evidence or Evidence()
        if informed is not None and not informed.is_complete:
            believed[informed.positions] = informed.expected.T
        known, y = np.append(evidence.positions, evidence.foreign), np.append(evidence.y, 0 * evidence.foreign - 1)
        return class_doubts(believed, self.outputs.everywhere.codes, self.familiarity, known, y)

    def drawing(self, tolerance: float, known: dict[int, Any], continues: bool) -> Draw:
        """A sheet cannot hold a function of the user's."""
        outputs, measures, classes = self.outputs, self.measures, len(self.comparison.reference.schema.classes)
        source, positive = outputs.measured_rows, measures.positive
        averaged = {"balanced_accuracy", *(("precision", "recall", "specificity", "f1") if positive is None else ())}
        fit = [m for m in measures.allowed if not m.simulated and (m.needs == "classes" or classes <= MOST_SCORES)]
        fit = [m for m in fit if m.name not in averaged or classes <= MOST_CLASSES]
        names = tuple(dict.fromkeys(["accuracy", *(m.name for m in fit)]))
        metric = measures.main.name if measures.main in fit else "accuracy"
        counted = AveragedClasses.among(source.y, outputs.measured.codes, source.weights, classes)
        aim = AuditDesign(
            metric, names, positive, counted, measures.costs, self.metrics[metric].source.value, tolerance
        )
        scores = outputs.everywhere.scores if classes <= MOST_SCORES else None
        return partial(rows_to_label, asked=Asked(aim, scores, known, continues))

    def fields(self, bias_cutoff: float | None) -> dict[str, Any]:
        classes, foreign = self._classes(), self.informed and find_foreign(self.informed)
        accuracy, balanced, positive = (
            self.metrics["accuracy"],
            self.metrics["balanced_accuracy"],
            self.measures.positive,
        )
        commonest = max(classes, key=lambda each: each.source_share)
        return {
            "positive": None if positive is None else classes[positive].label,
            "source_accuracy": accuracy.source,
            "target_accuracy": accuracy.target,
            "accuracy_drop": accuracy.drop,
            "source_majority_accuracy": commonest.source_share,
            "target_majority_accuracy": commonest.target_share * (1 - (foreign.share if foreign else 0.0)),
            "source_balanced_accuracy": balanced.source.value,
            "target_balanced_accuracy": balanced.target.value,
            "classes": classes,
            "panel": self.belief.learners,
            "_explanations": (self.informed or self.belief).explanation_weights,
        }

    def _classes(self) -> tuple[ClassEstimate, ...]:
        (found, weights), target = self._outlooks, self.comparison.whole
        classes, before = self.comparison.reference.schema.classes, found[SHARES].source
        shares, recalls = (np.clip(found[name].value(weights), 0, 1) for name in (SHARES, RECALLS))
        answered = np.bincount(self.outputs.everywhere.codes, target.weights, len(classes))
        return tuple(
            ClassEstimate(
                label=label,
                source_share=float(before[k]),
                target_share=float(shares[k] / shares.sum()),
                predicted_share=float(answered[k] / answered.sum()),
                source_recall=float(found[RECALLS].source[k]) if before[k] else None,
                target_recall=float(recalls[k]) if before[k] and shares[k] * len(target) >= 0.5 else None,
            )
            for k, label in enumerate(classes.tolist())
        )
