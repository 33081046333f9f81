"""Two columns swapped, as when a file's columns change their order and its header does not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.repairs import Swap, in_terms_of
from shiftgauge.data.encode.schema import Column
from shiftgauge.stats.faults.base import Candidates, ColumnFault, Kind
from shiftgauge.stats.faults.cells import Bins, Cells


@dataclass(frozen=True, eq=False)
class Swapped(ColumnFault):
    """Each of the two columns has the other's values."""

    other: Column

    @property
    def kind(self) -> Kind:
        return "swapped"

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.column, self.other

    @property
    def repair(self) -> Swap:
        return Swap(self.column.name, self.other.name)

    def describe(self) -> str:
        return f"is swapped with {self.other.name!r}"


def likely_pairs(bins: Sequence[Bins], units: tuple[int, int]) -> list[tuple[int, int]]:
    """The pairs whose values fit each other's source about as well as their own, or better; the best first."""
    noise = sum(1 / count for count in units) / 4
    distances = np.full((len(bins), len(bins)), np.inf)
    for j, own in enumerate(bins):
        observed = np.sqrt(np.bincount(own.of_target, minlength=len(own)) / len(own.target))
        for k, other in enumerate(bins):
            if other.column.kind == own.column.kind:
                distances[j, k] = np.sum((observed - np.sqrt(_shares(own, other))) ** 2) / noise - len(own)
    as_they_are = np.add.outer(np.diag(distances), np.diag(distances))
    sizes = np.array([len(each) for each in bins])
    by_chance = 4 * np.sqrt(np.add.outer(sizes, sizes))
    gains = np.triu(as_they_are - 2 * (distances + distances.T) + by_chance, 1)
    order = np.argsort(-gains, axis=None, kind="stable")[: np.count_nonzero(gains > 0)]
    return [divmod(each, len(bins)) for each in order.tolist()]


def candidates(cells: Cells, other: Bins) -> Candidates:
    """The half of a swap that shows in one column's cells."""
    expected = cells.with_values(in_terms_of(cells.column, other.column, other.source))
    return Candidates([Swapped(cells.column, other.column)], np.ones(1), np.zeros(1), expected[None])


def undone(own: Bins, other: Bins, units: int) -> Bins:
    """A column with the other's target values."""
    return Bins.of(own.column, own.source, in_terms_of(own.column, other.column, other.target), units)


def _shares(own: Bins, other: Bins) -> Array:
    if own.column.kind == "category":
        values = in_terms_of(own.column, other.column, other.source)
        return np.bincount(own(values), minlength=len(own)) / len(values)
    known = other.known[0]
    below = np.concatenate([[0], np.searchsorted(known, own.edges), [len(known), len(other.source)]])
    return np.diff(below) / len(other.source)
