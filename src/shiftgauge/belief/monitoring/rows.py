"""What is kept of a window's rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.metrics.predictions import Predictions

# Beside the classes' codes: a row without a label, and one of a class that the source lacks.
UNLABELLED, FOREIGN = -1, -2
# Among labels that are numbers, a row without one. Unlike NaN, it equals itself.
_NO_NUMBER = -np.inf


def no_labels(rows: int, like: Array) -> Array:
    """Labels that are all missing: numbers if ``like`` holds floats, and otherwise codes."""
    return np.full(rows, _NO_NUMBER) if like.dtype.kind == "f" else np.full(rows, UNLABELLED, np.int16)


def labelled(y: Array) -> Array:
    """Which rows have a label."""
    return y != no_labels(1, y)[0]


def foreign(y: Array) -> Array:
    """Which rows have a class that the source lacks."""
    return (y == FOREIGN) & (y.dtype.kind != "f")


@dataclass(frozen=True, eq=False)
class WindowRows:
    """Every row, in the order of a hash. So the first few are a random sample, whenever and however they came.

    Attributes:
        units: a hash of each row's group, or of the row itself.
        sample: the features of the first few.
        by_literals: each row's place among the plan's, counted from 1, or 0.
    """

    predictions: Predictions
    weights: Array | None
    units: Array
    y: Array
    sample: Matrix | None
    by_literals: Array | None = None

    @cached_property
    def independent(self) -> int:
        """How many groups, or rows that have none, carry any weight."""
        counting = self.units if self.weights is None else self.units[self.weights > 0]
        return len(pd.unique(counting))


def places_of(units: Array) -> Array:
    """A place from 0 to 1 for each row, which sets its fold. It comes from the bits that do not order the rows."""
    return (units % np.uint64(2**20) + 0.5) / 2**20
