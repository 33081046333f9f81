"""An explanation: one hypothesis about how the target arose from the source. It is data, so it can be saved."""

from collections.abc import Mapping
from dataclasses import dataclass

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.stats.faults.base import ColumnFault
from shiftgauge.tasks.ensemble import StackedEnsemble

# The key of ``Explanation.support`` whose value is added to the log-odds as it is.
LOG_ODDS = "log_odds"


@dataclass(frozen=True, eq=False)
class Explanation:
    """A way to put target rows back into the source's terms, learners to predict their labels, and a new prevalence.

    Attributes:
        name, clause: what it is called, and what it holds, as a part of a sentence.
        support: its log-odds against covariate shift are the sum of each value times the constant of that name.
        log_prior_ratio: the logarithm of each class's new prevalence over its old one.
        extrapolates: whether it takes rows beyond the source's, where a line goes on and trees stop.
        faults: those that were undone in the rows that it explains.
    """

    name: str
    clause: str
    support: Mapping[str, float]
    ensemble: StackedEnsemble
    transform: ColumnTransform | None = None
    log_prior_ratio: Array | float = 0.0
    extrapolates: bool = False
    faults: tuple[ColumnFault, ...] = ()

    @property
    def changes_rows(self) -> bool:
        """Whether the learners are given other rows than the model was."""
        return self.transform is not None or bool(self.faults)

    def apply(self, X: Matrix) -> Matrix:
        """Target rows, whose faults have been undone, in the source's terms."""
        return X if self.transform is None else self.transform(X)


def agreement(no_learners: StackedEnsemble) -> Explanation:
    """The only one where there is no source."""
    return Explanation("agreement", "models that agree are probably right", {}, no_learners)
