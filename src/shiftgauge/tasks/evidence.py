"""What the user knows of the target. This is the only way in for its labels."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.tasks.labels import labelled, no_labels, unseen


@dataclass(frozen=True, eq=False)
class Evidence:
    """Labels for some target rows, and bounds on the labels' mean.

    Attributes:
        y: an entry for every target row, as in ``labels``.
        means: (2, k): the least and the most of each class's prevalence, or of the mean of a number, if that is known.
        chosen: the positions of each set of labels whose rows a person chose, and not an audit's draw.
        drawn: those of each other set.
        is_separate: whether the labelled rows stand beside the target, as in ``adapt``. They then count in the
            likelihood though they have no weight, and only their order is tested for how they were selected.
    """

    y: Array
    means: Array | None = None
    chosen: tuple[Array, ...] = ()
    drawn: tuple[Array, ...] = ()
    is_separate: bool = False

    @classmethod
    def none(cls, rows: int, like: Array) -> "Evidence":
        """Nothing is known of so many rows, whose labels would be ``like`` these."""
        return cls(no_labels(rows, like))

    def with_labels(self, positions: Array, y: Array) -> "Evidence":
        """This evidence, and these labels too."""
        every = self.y.copy()
        every[positions] = y
        return replace(self, y=every)

    @cached_property
    def labelled(self) -> Array:
        """Which rows have a label."""
        return labelled(self.y)

    @cached_property
    def unseen(self) -> Array:
        """Which rows are labelled with a class that the source lacks."""
        return unseen(self.y)

    @cached_property
    def positions(self) -> Array:
        """The positions of the other labelled rows, which a likelihood can use."""
        return np.flatnonzero(self.labelled & ~self.unseen)

    @property
    def is_empty(self) -> bool:
        """Whether nothing is known."""
        return self.means is None and not self.labelled.any()

    def unlabelled_share(self, weights: Array) -> float:
        """The share of the rows' weight that has no label."""
        return float(weights[~self.labelled].sum() / weights.sum())
