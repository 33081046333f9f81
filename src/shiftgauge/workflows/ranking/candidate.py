"""One source in a ranking: its reference, its own model, and its belief about the target."""

from dataclasses import dataclass
from typing import Any

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.inference import infer
from shiftgauge.belief.outputs import Outputs
from shiftgauge.belief.reference import Reference
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.tasks.base import ComparedSource
from shiftgauge.workflows.assessment.outputs import chosen


@dataclass(frozen=True, eq=False)
class CandidateSource:
    """A source beside the target. Every candidate of a study compares the same target rows."""

    comparison: Comparison

    @property
    def reference(self) -> Reference:
        """All that is learnt from the source."""
        return self.comparison.reference

    @cached_property
    def model(self) -> Outputs:
        """The unadapted model that its cross-validation prefers."""
        return chosen(self.comparison)

    @cached_property
    def source_loss(self) -> Estimate:
        """That model's error rate or MAE, on the source's held-out rows."""
        task, rows = self.reference.task, self.model.measured_rows
        return task.mean_loss(task.losses(self.model.measured.values, rows.y), rows.units, one_model=False)

    @property
    def compared(self) -> ComparedSource:
        """What a task needs to hold it against other sources."""
        return ComparedSource(self.reference, self.source_loss, self.comparison.on_target)

    @property
    def source_figures(self) -> dict[str, Any]:
        """The fields of a ``RankedSource`` that say how that model and a constant do there."""
        return self.reference.task.source_figures(self.model.measured_rows, self.source_loss)

    @cached_property
    def belief(self) -> Belief:
        """What it takes the target's labels to be."""
        stacker = self.reference.task.fit_stacker(self.reference, self.model.on_source)
        return infer(self.comparison, stacker, self.model.for_belief)

    @property
    def phd(self) -> float:
        """The mean loss between its model's predictions for the target and its belief's."""
        task, rows = self.reference.task, self.comparison.rows
        believed = task.predictions_of(self.belief.describe(rows))
        return float(task.losses(self.model.everywhere.values[rows], believed.values).mean())
