"""What is kept of a window's rows, and their sample beside the reference."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.reference import Reference
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.units import find_units
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.folds import FEWEST_UNITS, count_units, places

# The value of a row that was taken before its column was named.
UNRECORDED = np.float32(np.inf)


class ByCells(NamedTuple):
    """Some rows' cells in a column that the user wants figures by.

    Attributes:
        values: a number, or a feature's category code.
        texts: the place of the cell's text among the configuration's, counted from 1; or 0 if the value is all.
    """

    values: Array
    texts: Array

    @classmethod
    def unrecorded(cls, rows: int) -> "ByCells":
        """For so many rows."""
        return cls(np.full(rows, UNRECORDED), np.zeros(rows, np.int16))


@dataclass(frozen=True, eq=False)
class WindowRows:
    """Every row, in the order of a hash. So the first few are a random sample, whenever and however they came.

    Attributes:
        units: a hash of each row's group, or of the row itself.
        sample: the features of the first few.
        by: the cells of each column that the user wants figures by.
        order: each row's timestamp, or else its position in the window. Only a partly labelled window needs it.
    """

    predictions: Predictions
    weights: Array | None
    units: Array
    y: Array
    sample: Matrix | None
    by: Mapping[str, ByCells] = field(default_factory=dict)
    order: Array | None = None

    @cached_property
    def independent(self) -> int:
        """How many groups, or rows that have none, carry any weight."""
        counting = self.units if self.weights is None else self.units[self.weights > 0]
        return count_units(counting)

    @property
    def row_weights(self) -> Array:
        """How much each row counts."""
        return np.ones(len(self.y)) if self.weights is None else self.weights.astype(float)


def concentration(units: Array, weights: Array) -> tuple[float, float]:
    """Kish's effective number of independent rows, and the share of the weight that the heaviest of them has."""
    shares = np.bincount(pd.factorize(units)[0], weights) / (weights.sum() or 1)
    return float(1 / (shares @ shares or 1)), float(shares.max())


def places_of(units: Array) -> Array:
    """A place from 0 to 1 for each row, which sets its fold. It comes from the bits that do not order the rows."""
    return (units % np.uint64(2**20) + 0.5) / 2**20


def comparison_of(reference: Reference, rows: WindowRows, *, one_model: bool) -> Comparison:
    """The window's sample beside the reference, in the folds that ``assess`` would deal it into.

    Args:
        one_model: False if cross-fitted copies predicted the rows, whose folds must then be the ones that they had.
    """
    X = rows.sample
    assert X is not None
    first = np.arange(X.shape[0])
    cells = np.column_stack([column_values(each, X) for each in reference.columns]) if reference.is_table else X
    groups = pd.Series(rows.units[first]) if rows.independent < len(rows.units) else None
    units = find_units([cells.astype(np.float32)], [groups])[0] + reference.source.units.max() + 1
    weights = None if rows.weights is None else rows.weights[first] + 1e-9 * rows.weights.mean()
    order = None if rows.order is None else np.unique(rows.order[first], return_inverse=True)[1]
    sample = Domain("window", reference.source.given, X, None, units, None, None, weights, order=order)
    place = places_of(rows.units[first])
    if one_model and count_units(units) >= FEWEST_UNITS:
        place = places(sample, reference.settings.seed, (reference.source.units, reference.place))
    return Comparison(reference, sample, sample, first, place)
