"""What every kind of fault has."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.repairs import Repair
from shiftgauge.data.encode.schema import Column

Kind = Literal["rescaled", "frozen", "emptied", "swapped", "recoded", "new_categories", "detached", "leak", "new_model"]
# For what can happen in a population that is otherwise the same.
AT_ANY_LEVEL = 1.0, 1.0, 1.0, 3.0


@dataclass(frozen=True, eq=False)
class ColumnFault(ABC):
    """One way in which a column broke. It has a ``repair``, or else some rows' values are ``lost``."""

    column: Column

    @property
    @abstractmethod
    def kind(self) -> Kind:
        """Its name in a result."""

    @property
    def columns(self) -> tuple[Column, ...]:
        """Every column that it changes."""
        return (self.column,)

    @abstractmethod
    def describe(self) -> str:
        """What happened to the column, as the rest of a sentence that begins with its name."""

    @property
    def repair(self) -> Repair | None:
        """Its inverse, if it has one."""
        return None

    @property
    def is_marked(self) -> bool:
        """Whether the rows that lost their value can be told by the one that they have now."""
        return False

    @property
    def keeps_values(self) -> bool:
        """Whether the column's distribution is as it was, so that only other columns or labels can show the fault."""
        return False

    def lost(self, X: Array) -> Array:
        """For each target row, the chance that its value is not its own."""
        return np.zeros(len(X))

    def strikes(self, X: Array) -> Array:
        """For each source row, the chance that the fault would lose its value."""
        return np.zeros(len(X))


class Candidates(NamedTuple):
    """Faults of one kind that a column may have.

    Attributes:
        prior: each one's probability, given that the column has a fault of this kind.
        imitated: the chance that a sound column looks just so in a new population.
        expected: the shares of the source's rows in each cell, once each fault has struck them.
        by_level: a factor on ``imitated`` for each level by which the population differs, from not at all to much.
        if_far: at the last level, each one is imitated with this multiple of its prior besides.
    """

    faults: Sequence[ColumnFault]
    prior: Array
    imitated: Array
    expected: Array
    by_level: tuple[float, ...] = (0.001, 0.03, 1.0, 3.0)
    if_far: float = 0.0
