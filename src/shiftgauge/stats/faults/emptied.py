"""An emptied column: values are missing in more rows than they were."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.stats.faults.base import Candidates, Kind
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.filled import Filled, filled_at_random


@dataclass(frozen=True, eq=False)
class Emptied(Filled):
    """Its one value is NaN."""

    @property
    def kind(self) -> Kind:
        return "emptied"

    def describe(self) -> str:
        return f"is empty {self.where}"


def candidates(cells: Cells) -> Candidates | None:
    """Missing values, in as many rows as they have gained."""
    return filled_at_random(Emptied, cells, np.array([np.nan]))
