"""What every explanation is."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from shiftgauge.core.types import Array, Matrix
from shiftgauge.stats.cross_fit import StackedEnsemble
from shiftgauge.stats.stacking import normalised


@dataclass(frozen=True, eq=False)
class Explanation:
    """One account of the target: a way to read its rows, learners to judge them, and new class shares.

    Attributes:
        support: what speaks for it. Its log-odds are the sum of each value times the constant of that name.
        on_target: the committee's log-probabilities for the compared target rows, as this explanation reads them.
        read: puts target rows back into the source's terms.
        offset: the log of each class's new share over its old one.
    """

    name: str
    support: Mapping[str, float]
    ensemble: StackedEnsemble
    on_target: Array
    read: Callable[[Matrix], Matrix] = lambda X: X
    offset: Array | float = 0.0

    def on_rows(self, X: Matrix, fold: Array) -> Array:
        """``on_target`` for any target rows."""
        return self.ensemble.combined(self.ensemble.logits(self.read(X), fold))

    def shifted(self, log_probabilities: Array) -> Array:
        """Log-probabilities under the new class shares."""
        return normalised(log_probabilities + self.offset)
