"""One source in a ranking: its reference, its own model, and its belief about the target."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.belief.ranges import rate
from shiftgauge.belief.reference import Reference
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.types import Matrix
from shiftgauge.data.domain import LabelledDomain, Study
from shiftgauge.methods.effort import Settings
from shiftgauge.workflows.assessment.outputs import Outputs, chosen


@dataclass(frozen=True, eq=False)
class Entrant:
    """A source beside the target.

    Attributes:
        leaks: the columns that give its labels away. They are blanked, so that it gains nothing by them.
    """

    comparison: Comparison
    leaks: tuple[str, ...]

    @classmethod
    def of(cls, study: Study, source: LabelledDomain, settings: Settings) -> "Entrant":
        """The source as a reference. Every entrant of a study compares the same target rows."""
        reference, target = Reference.of(study.schema, [source], settings), study.target
        spans = [column.span for column in reference.columns if column.name in reference.leaks]
        leaks = tuple(reference.leaks)
        if leaks:
            reference = Reference.of(study.schema, [replace(source, X=_blanked(source.X, spans))], settings)
            target = replace(target, X=_blanked(target.X, spans))
        return cls(Comparison.of(reference, target), leaks)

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
        return rate(self.model.measured.codes == rows.y, rows.units, one_model=False)

    @cached_property
    def belief(self) -> Belief:
        """What it takes the target's labels to be."""
        return Belief(self.comparison, explanations_of(self.comparison), self.model.on_source, self.model.on_target)


def _blanked(X: Matrix, spans: list[slice]) -> Matrix:
    X = X.copy()
    X[:, np.r_[*spans]] = 0
    return X
