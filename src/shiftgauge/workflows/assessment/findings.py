"""From a model's outputs and the evidence to figures: what both tasks have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.evidence.reach import Selection
from shiftgauge.belief.ranges import Outlook
from shiftgauge.belief.rows.believed import Believed
from shiftgauge.belief.rows.fear import NO_FEAR, Fear
from shiftgauge.belief.rows.unfamiliar import Familiarity
from shiftgauge.belief.settling import labels_needed
from shiftgauge.belief.verdict import Verdict, allowed_drop, decide
from shiftgauge.core import notes
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.diagnosis.faults import Fault
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.scorer import Ruler
from shiftgauge.workflows.assessment.measuring import Measures
from shiftgauge.workflows.assessment.outputs import Outputs

Draw = Callable[[ScoredRows, int, PathLike | None], pd.DataFrame]
# With more weight than this on a changed labelling rule, the verdict is not that nothing has moved.
_CHANGED = 0.25


@dataclass(frozen=True, eq=False)
class Findings:
    """What the belief and the evidence say of one model. Each task has its own."""

    comparison: Comparison
    outputs: Outputs
    measures: Measures
    evidence: Evidence | None

    @property
    def estimates(self) -> dict[Metric, MetricEstimate]:
        """At least the metrics that are asked for, as the belief has them."""
        raise NotImplementedError

    @cached_property
    def metrics(self) -> dict[str, MetricEstimate]:
        """The same by name, with ranges that allow for unfamiliar rows."""
        return {metric.name: self.fear.widened(metric, found) for metric, found in self.estimates.items()}

    @cached_property
    def familiarity(self) -> Familiarity:
        """Which target rows are unlike the source's."""
        return Familiarity(self.comparison)

    @cached_property
    def fear(self) -> Fear:
        """What those rows may do."""
        if not self.familiarity.unfamiliar.any():
            return NO_FEAR
        return Fear.of(self.sample, self.familiarity, self.labelled, self.ruler, list(self.estimates))

    @cached_property
    def labelled(self) -> Array:
        """Which target rows have a label."""
        evidence, labelled = self.evidence or Evidence(), np.zeros(len(self.comparison.whole), bool)
        labelled[np.append(evidence.positions, evidence.foreign)] = True
        return labelled

    def doubts(self) -> dict[str, Array]:
        """For every target row, the columns of the review queue that say how far to doubt its answer."""
        raise NotImplementedError

    @property
    def outlook(self) -> tuple[Outlook, Array]:
        """The verdict's metric in each world, and the worlds' weights."""
        raise NotImplementedError

    @property
    def shift_p_value(self) -> float:
        """Of the inputs and the model's outputs."""
        raise NotImplementedError

    @property
    def changed_rule(self) -> float:
        """The weight that the evidence gives to a changed labelling rule."""
        raise NotImplementedError

    @property
    def ruler(self) -> Ruler:
        """The verdict's metric."""
        raise NotImplementedError

    @property
    def sample(self) -> Believed:
        """Target rows, with the labels that they may have."""
        raise NotImplementedError

    @property
    def known_shares(self) -> Array | None:
        """The classes' shares of the target, if the user gave any."""
        return None

    def objections(self) -> list[str]:
        """Clauses that forbid a verdict to keep the model."""
        return []

    def distrust(self) -> str | None:
        """Warn of all that is doubtful in the evidence. Returns why there can be no verdict, if there cannot."""
        raise NotImplementedError

    def warn_of_doubtful_model(self) -> None:
        """Say if the model seems to have seen the source, or knows no more than a constant does."""
        raise NotImplementedError

    def believed(self) -> Array:
        """What ``ScoredRows.believe`` gives."""
        raise NotImplementedError

    def drawing(self, tolerance: float, known: dict[int, Any], continues: bool) -> Draw:
        """What draws an audit sheet, given the labels that some rows have, and whether those came from sheets."""
        raise NotImplementedError

    def fields(self, bias_cutoff: float | None) -> dict[str, Any]:
        """The assessment's fields that depend on the task."""
        raise NotImplementedError

    def verdict(self, tolerance: float, objections: list[str]) -> tuple[Verdict, str, int | None]:
        """The verdict, its reason, and about how many more labels would settle one that is unclear."""
        metric, p_value, evidence = self.metrics[self.measures.main.name], self.shift_p_value, self.evidence
        allowed, unlabelled = allowed_drop(metric, tolerance), len(self.comparison.whole)
        if evidence is not None:
            if count := len(evidence.foreign):
                objections = [*objections, f"the source lacks the class of {counted(count, 'labelled row')}"]
            p_value *= not (metric.drop.value > allowed / 2 or self.changed_rule > _CHANGED)
            unlabelled -= len(evidence.y) + count
            if distrusted := self.distrust():
                return "unclear", distrusted, None
        feared = self.fear.objections(classes=bool(len(self.comparison.reference.schema.classes)))
        verdict, reason = decide(metric, tolerance, p_value, min(self.comparison.units), objections + feared)
        if verdict != "unclear":
            return verdict, reason, None
        needed = min(self.fear.labels_needed, unlabelled)
        if decide(metric, tolerance, 0.0, 0)[0] == "unclear":
            return verdict, reason, max(needed, labels_needed(*self.outlook, self.measures.main, allowed, unlabelled))
        return verdict, reason, None if objections else needed or None

    @cached_property
    def rows(self) -> ScoredRows:
        """The rows behind the figures, for the report and the audit sheet."""
        reference, respond = self.comparison.reference, self.outputs.respond
        return ScoredRows(
            reference.schema,
            reference.source,
            self.comparison.whole,
            self.outputs.everywhere.codes,
            self.believed,
            respond and (lambda rows: respond(rows).codes),
            self.outputs.reads_raw,
            reference.settings.seed,
            self.outputs.measured.codes,
        )


def warn_of_selection(selection: Selection, silent: float) -> None:
    """Say if the labelled rows are no random sample. ``silent`` is the share of the target that none speaks for."""
    if selection.by is not None:
        notes.warn(
            f"The labelled rows are not a random sample: they differ from the others in {selection.by}. The estimates "
            f"allow for that. No label speaks for {silent:.0%} of the target, where a changed labelling rule stays "
            "invisible. If rows were chosen by something that is not in the data, the estimates can be biased."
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
