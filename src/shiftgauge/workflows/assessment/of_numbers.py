"""The findings for a number: the errors' metrics, where the model leans, and what is doubtful in the evidence."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.numbers.belief import NumberBelief
from shiftgauge.belief.numbers.informed import InformedNumbers
from shiftgauge.belief.numbers.leans import find_leans
from shiftgauge.belief.numbers.ranges import outlooks
from shiftgauge.belief.ranges import Outlook, estimate, with_drop
from shiftgauge.belief.reference import Reference
from shiftgauge.belief.rows.believed import Believed
from shiftgauge.belief.shift_tests import shift_p_value
from shiftgauge.core import notes
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import number
from shiftgauge.diagnosis.review import number_doubts
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.regression import Errors
from shiftgauge.metrics.scorer import NumberRuler
from shiftgauge.stats.folds import count_units
from shiftgauge.workflows.assessment.findings import Draw, Findings, warn_of_selection
from shiftgauge.workflows.assessment.given_evidence import warn_of_unit
from shiftgauge.workflows.assessment.outputs import Outputs
from shiftgauge.workflows.audit_rows import numbers_to_label

# Labels with less chance than this, under what else is known, are doubted.
_LEAST_CHANCE = 1e-4
# By default, a segment is listed if the model is off there by this share of its MAE on the source.
_BIAS_CUTOFF = 0.25
_NO_ACCURACY = (
    *("positive", "source_accuracy", "target_accuracy", "accuracy_drop"),
    *(f"{side}_{kind}_accuracy" for side in ("source", "target") for kind in ("majority", "balanced")),
)


def warn_of_inflation(reference: Reference, outputs: Outputs, error: float, at_most: float) -> None:
    """Say if a model's source MAE looks like that of one which was trained on those rows."""
    best = min(-fit.log_likelihood.mean() for fit in reference.ensemble.members.values())
    if outputs.fixed and at_most < 0.7 * best:
        notes.warn(
            f"The model's source MAE of {number(error)} looks too good: models cross-validated on these "
            f"{len(reference.source):,} rows reach {number(best)}. If it was trained on them, pass source rows "
            "that it has not seen. If not, ignore this: a model that learned from more data can be far better."
        )


@dataclass(frozen=True, eq=False)
class NumberFindings(Findings):
    """Its metrics always hold MAE, RMSE, R2 and the bias."""

    @cached_property
    def informed(self) -> InformedNumbers:
        """The belief, with any evidence."""
        belief = NumberBelief.of(self.comparison, self.outputs.on_source, self.outputs.on_target)
        return InformedNumbers(belief, self.evidence or Evidence(), self.outputs.everywhere)

    @cached_property
    def _outlooks(self) -> dict[str, Outlook]:
        source = self.outputs.measured_rows
        errors = Errors(self.outputs.measured.codes, source.weights, self.measures.loss)
        return outlooks(self.informed, self.measures.allowed, source, errors)

    @cached_property
    def estimates(self) -> dict[Metric, MetricEstimate]:
        units, weights = count_units(self.outputs.measured_rows.units), self.outlook[1]
        mae, doubt, found = float(self._outlooks["mae"].source), self.informed.unlabelled_share, {}
        for metric in self.measures.allowed:
            found[metric] = own = estimate(metric, self._outlooks[metric.name], weights, units, doubt, mae)
            if metric.signed and self.informed.evidence.mean is not None:  # The mean leaves nothing to estimate.
                exact = replace(own.target, low=own.target.value, high=own.target.value, kind="exact")
                found[metric] = with_drop(metric, own.source, exact, mae)
        return found

    @property
    def outlook(self) -> tuple[Outlook, Array]:
        outlook = self._outlooks[self.measures.main.name]
        return outlook, np.full(len(outlook.worlds), 1 / len(outlook.worlds))

    @cached_property
    def shift_p_value(self) -> float:
        return shift_p_value(self.informed.belief, one_model=self.outputs.fixed)

    @property
    def changed_rule(self) -> float:
        return self.informed.changed_rule

    @cached_property
    def ruler(self) -> NumberRuler:
        return NumberRuler(self.measures.main, self.measures.loss)

    @cached_property
    def sample(self) -> Believed:
        return Believed.of_numbers(self.informed)

    def distrust(self) -> str | None:
        informed, evidence = self.informed, self.informed.evidence
        if evidence.chosen and not informed.is_complete:
            warn_of_selection(informed.selection, float(np.mean(informed.selection.silent * np.isnan(informed.y))))
        for rows in evidence.chosen:
            self._warn_of_misalignment(informed.every_label[rows], informed.everywhere.codes[rows])
        warn_of_unit(evidence.y, evidence.mean, self.outputs.measured_rows.y, informed.everywhere.codes)
        if informed.is_complete and np.ptp(evidence.y) == 0:
            notes.warn(f"Every target label is {evidence.y[0]:g}, so R2 means nothing.")
            if self.measures.main.name == "r2":
                return "The metric r2 is not defined on this target."
        return self._against_mean()

    def _against_mean(self) -> str | None:
        informed, (y, mean) = self.informed, (self.informed.evidence.y, self.informed.evidence.mean)
        if mean is None or len(y) < 2 or informed.selection.by is not None:
            return None
        weights, usual = informed.every_weight[informed.evidence.positions] + 1e-300, self.outputs.measured_rows.y.std()
        seen = np.average(y, weights=weights)
        error = max(y.std(ddof=1), usual) * np.sqrt(informed.unlabelled_share * np.sum(weights**2)) / weights.sum()
        if abs(seen - mean) <= stats.t.isf(_LEAST_CHANCE, len(y) - 1) * error + 0.005 * abs(mean) + usual / 100:
            return None
        notes.warn(
            f"The {len(y):,} labels have a mean of {number(seen)}, far from --target-mean {mean:,.10g}. Check both."
        )
        return "The labels and the known mean contradict each other, so the estimates cannot be trusted."

    def _warn_of_misalignment(self, y: Array, predicted: Array) -> None:
        """Labels that belong to other rows go with the predictions by chance alone."""
        pairs = (y, predicted), (self.outputs.measured_rows.y, self.outputs.measured.codes)
        if len(y) < 10 or not all(np.ptp(each) for pair in pairs for each in pair):
            return
        now, usual = (np.arctanh(np.clip(stats.spearmanr(*pair).statistic, -0.999, 0.999)) for pair in pairs)
        if abs(now) * np.sqrt(len(y) - 3) < 2 and stats.norm.sf((usual - now) * np.sqrt(len(y) - 3)) < _LEAST_CHANCE:
            notes.warn("The labels go with the predictions no more than by chance. Check that each is on its own row.")

    def warn_of_doubtful_model(self) -> None:
        reference, source = self.comparison.reference, self.metrics["mae"].source
        if self.outputs.measured_rows.weights is not None:
            return
        warn_of_inflation(reference, self.outputs, source.value, source.high)
        if (r2 := self.metrics["r2"].source).value <= 0 and source.value >= self._constant_error:
            notes.warn(
                f"On the source, the model (R2 {r2.value:.2f}) does no better than always answering the mean. If it "
                "predicts in another unit, or a logarithm, turn its answers back into the label's."
            )

    @property
    def _constant_error(self) -> float:
        source = self.outputs.measured_rows
        return float(
            np.average(np.abs(source.y - np.average(source.y, weights=source.weights)), weights=source.weights)
        )

    def believed(self) -> Array:
        return self.informed.belief.expected(self.outputs.everywhere)

    def doubts(self) -> dict[str, Array]:
        return number_doubts(
            self.informed, self.familiarity, self.informed.evidence.positions, self.informed.evidence.y
        )

    def drawing(self, tolerance: float, known: dict[int, Any], continues: bool) -> Draw:
        """A sheet cannot hold a function of the user's."""
        metric = "mae" if self.measures.main.simulated else self.measures.main.name
        sources = self.metrics[metric].source.value, self.metrics["mae"].source.value
        size = np.abs(self.outputs.measured.codes - self.outputs.measured_rows.y) / (sources[1] or 1)
        tails = tuple(round(float(each.var() / (each.mean() ** 2 or 1)), 3) for each in (size, size**2))
        aim: Any = metric, *sources, tolerance, tails
        return partial(numbers_to_label, aim=aim, known=known, continues=continues)

    def fields(self, bias_cutoff: float | None) -> dict[str, Any]:
        cutoff = _BIAS_CUTOFF * self.metrics["mae"].source.value if bias_cutoff is None else bias_cutoff
        return dict.fromkeys(_NO_ACCURACY) | {
            "classes": (),
            "panel": tuple(self.comparison.reference.ensemble.members),
            "leans": find_leans(self.informed, cutoff),
            "_explanations": self.informed.explanation_weights,
            "_known_mean": self.informed.evidence.mean,
            "_constant_error": self._constant_error,
            "_bias_cutoff": cutoff,
        }
