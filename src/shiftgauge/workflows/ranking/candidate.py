"""One source in a ranking: its reference, its own model, and its belief about the target."""

from dataclasses import dataclass

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.inference import infer
from shiftgauge.belief.outputs import Outputs
from shiftgauge.belief.reference import Reference
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.lazy import cached_property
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
    def accuracy(self) -> Estimate:
        """That model's, on the source's held-out rows."""
        rows = self.model.measured_rows
        return self.reference.task.mean_loss(self.model.measured.values == rows.y, rows.units, one_model=False)

    @cached_property
    def belief(self) -> Belief:
        """What it takes the target's labels to be."""
        stacker = self.reference.task.fit_stacker(self.reference, self.model.on_source)
        return infer(self.comparison, stacker, self.model.for_belief)
