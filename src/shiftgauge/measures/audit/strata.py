"""The strata of an audit, and the order in which rows are drawn from them.

Rows are drawn one at a time without replacement, each with a chance in proportion to its weight times its stratum's
rate. So the first rows of a long audit are a short one.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array

# Rows that get one answer are split where the believed chance of a mistake passes these.
_BANDS, _MOST_BANDED_CLASSES = (0.01, 0.03, 0.08, 0.18, 0.35, 0.6), 50


@dataclass(frozen=True, eq=False)
class Strata:
    """For each stratum: the model's answer, its rows, their weight, the believed share that is right, and its rate."""

    answer: Array
    rows: Array
    weight: Array
    right: Array
    rate: Array


@dataclass(frozen=True, eq=False)
class Draws:
    """An audit's rows in the order of the draw: each one's stratum, weight, and label, or -1 if that is not known."""

    strata: Strata
    stratum: Array
    weight: Array
    y: Array

    def first(self, count: int) -> "Draws":
        """The shorter audit that this one starts with."""
        return Draws(self.strata, self.stratum[:count], self.weight[:count], self.y[:count])

    def left(self, taken: Array) -> Array:
        """The weight of each stratum without these draws."""
        strata, own = self.strata, self.stratum[taken]
        left = np.maximum(strata.weight - np.bincount(own, self.weight[taken], len(strata.rows)), 0)
        return left * (np.bincount(own, minlength=len(strata.rows)) < strata.rows)


def stratify(predictions: Array, right: Array, weights: Array) -> tuple[Array, Strata]:
    """Each row's stratum, and the strata at equal rates. ``right`` is the believed chance that a row's answer is."""
    right = np.nan_to_num(right.astype(float), nan=0.5).clip(0, 1)
    band = np.digitize(1 - right, _BANDS) * (len(np.unique(predictions)) <= _MOST_BANDED_CLASSES)
    kinds, stratum = np.unique(predictions * (len(_BANDS) + 1) + band, return_inverse=True)
    weight = np.bincount(stratum, weights)
    believed = np.round(np.bincount(stratum, weights * right) / weight, 4)
    return stratum, Strata(kinds // (len(_BANDS) + 1), np.bincount(stratum), weight, believed, np.ones(len(kinds)))


class Urn:
    """Which stratum each draw comes from. It follows from the seed, so a sheet need not say it.

    Stored sheets rely on every step of this, and on Python's promise that ``random()`` repeats in all its versions.
    """

    def __init__(self, strata: Strata, seed: int) -> None:
        self._rate, self._random = strata.rate, random.Random(seed)
        self._rows, self._weight = strata.rows.copy(), strata.weight.astype(float)

    def __iter__(self) -> Iterator[int]:
        while self._rows.any():
            chances = np.cumsum(self._rate * np.maximum(self._weight, 1e-300) * (self._rows > 0))
            yield int(np.searchsorted(chances, self._random.random() * chances[-1], side="right"))

    def take(self, stratum: int, weight: float) -> None:
        """Remove the row that was drawn."""
        self._rows[stratum] -= 1
        self._weight[stratum] -= weight


def draw(strata: Strata, stratum: Array, weights: Array, seed: int, rng: np.random.Generator) -> Iterator[int]:
    """Every row's position, in the order of the draw."""
    # The order in which exponential clocks ring is that of drawing in proportion to their speeds.
    order = np.lexsort((rng.exponential(size=len(weights)) / weights, stratum))
    urn, following = Urn(strata, seed), np.cumsum(strata.rows) - strata.rows
    for own in urn:
        yield (row := int(order[following[own]]))
        following[own] += 1
        urn.take(own, weights[row])
