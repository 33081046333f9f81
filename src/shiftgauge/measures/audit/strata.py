"""The strata of an audit, and the order in which rows are drawn from them.

A stratum holds the rows with one predicted class and a similar probability, under the belief, of being wrong. Rows
are drawn one at a time without replacement. With w a row's weight and r the sampling rate of its stratum,

    P(the next row is i) = r_i w_i / (sum of r_j w_j over the rows not yet drawn)

So the first rows of a long audit are a short one. This is the design that Des Raj's estimator in ``betting.py`` needs.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array

# Rows with one predicted class are split where their probability of an error passes these.
_BANDS = (0.01, 0.03, 0.08, 0.18, 0.35, 0.6)
# With more predicted classes than this, each class is one stratum.
_MAX_BANDED_CLASSES = 50


@dataclass(frozen=True, eq=False)
class Strata:
    """An audit's strata. Each array has one entry a stratum.

    Attributes:
        prediction: the class that the model predicts.
        rows, weight: the number of rows, and their total weight.
        right: the accuracy that the belief expects.
        rate: the relative sampling rate.
    """

    prediction: Array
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

    def remaining_weight(self, taken: Array) -> Array:
        """The weight of each stratum without the draws marked in ``taken``."""
        strata = self.strata
        stratum = self.stratum[taken]
        remaining = np.maximum(strata.weight - np.bincount(stratum, self.weight[taken], len(strata.rows)), 0)
        has_rows = np.bincount(stratum, minlength=len(strata.rows)) < strata.rows
        return np.where(has_rows, remaining, 0.0)  # An exhausted stratum keeps no rounding error.


def stratify(predictions: Array, right: Array, weights: Array) -> tuple[Array, Strata]:
    """Each row's stratum, and the strata at equal rates.

    Args:
        right: the probability, under the belief, that each row's prediction is right.
    """
    right = np.nan_to_num(right.astype(float), nan=0.5).clip(0, 1)
    banded = len(np.unique(predictions)) <= _MAX_BANDED_CLASSES
    band = np.digitize(1 - right, _BANDS) if banded else np.zeros(len(right), int)
    keys, stratum = np.unique(predictions * (len(_BANDS) + 1) + band, return_inverse=True)
    weight = np.bincount(stratum, weights)
    accuracy = np.round(np.bincount(stratum, weights * right) / weight, 4)
    return stratum, Strata(keys // (len(_BANDS) + 1), np.bincount(stratum), weight, accuracy, np.ones(len(keys)))


class Urn:
    """Which stratum each draw comes from. It follows from the seed, so a sheet need not say it.

    Stored sheets rely on every step of this, and on Python's promise that ``random()`` repeats in all its versions.
    """

    def __init__(self, strata: Strata, seed: int) -> None:
        self._rate = strata.rate
        self._random = random.Random(seed)
        self._rows = strata.rows.copy()
        self._weight = strata.weight.astype(float)

    def __iter__(self) -> Iterator[int]:
        while self._rows.any():
            cumulative = np.cumsum(np.where(self._rows > 0, self._rate * np.maximum(self._weight, 1e-300), 0.0))
            yield int(np.searchsorted(cumulative, self._random.random() * cumulative[-1], side="right"))

    def take(self, stratum: int, weight: float) -> None:
        """Remove the row that was drawn."""
        self._rows[stratum] -= 1
        self._weight[stratum] -= weight


def draw(strata: Strata, stratum: Array, weights: Array, seed: int, rng: np.random.Generator) -> Iterator[int]:
    """Every row's position, in the order of the draw."""
    # Sorting by exponential variates over the weights is drawing without replacement in proportion to the weights.
    order = np.lexsort((rng.exponential(size=len(weights)) / weights, stratum))
    urn = Urn(strata, seed)
    next_position = np.cumsum(strata.rows) - strata.rows
    for drawn_stratum in urn:
        row = int(order[next_position[drawn_stratum]])
        yield row
        next_position[drawn_stratum] += 1
        urn.take(drawn_stratum, weights[row])
