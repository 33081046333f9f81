"""A column's context: what the other columns predict for it, by ridge regression on the source.

With P the inverse of the features' regularised covariance, the residuals of the block j given all the others are
Z P[:, j] inv(P[j, j]). So one inverse serves every column. Each half of the source is predicted from the other half.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Column

_MOST_LEVELS, _RIDGE_ROWS, _FARTHEST = 12, 20.0, 0.005


@dataclass(frozen=True, eq=False)
class Scores:
    """Makes features of one column's values: a number's normal score in the source, or a flag for each common level.

    Attributes:
        known: a number's values in the source, sorted.
        flagged: the values that have a flag, where -1 is a missing value.
        centre: the features' means in the source.
    """

    known: Array | None
    flagged: Array
    centre: Array

    @classmethod
    def of(cls, column: Column | None, source: Array) -> "Scores":
        """From the source's values. Without a column they are numbers."""
        missing = np.isnan(source)
        if column is not None and column.kind == "category":
            levels, counts = np.unique(np.where(missing, -1, source), return_counts=True)
            known, flagged = None, levels[np.argsort(-counts, kind="stable")[:_MOST_LEVELS]]
        else:
            known, flagged = np.sort(source[~missing]), -np.ones(int(missing.any()))
        return cls(known, flagged, cls(known, flagged, np.zeros(1))(source).mean(axis=0))

    def __call__(self, values: Array) -> Array:
        """(rows, features)."""
        missing = np.isnan(values)
        codes = np.where(missing, -1, values if self.known is None else 0)
        features = 2.0 * (codes[:, None] == self.flagged)
        if self.known is not None:
            ranks = np.searchsorted(self.known, values) + np.searchsorted(self.known, values, "right")
            scores = ndtri((ranks / max(2 * len(self.known), 1)).clip(_FARTHEST, 1 - _FARTHEST))
            features = np.column_stack([np.where(missing, 0, scores), features])
        return np.asarray(features - self.centre, np.float32)


@dataclass(frozen=True, eq=False)
class Contexts:
    """The features of some columns, for the source's rows and then the target's.

    Attributes:
        blocks: each column's place among the ``features``.
        halves: for each half, its rows of both domains, and the inverse that the source's other half gives.
    """

    features: Array
    blocks: Sequence[Array]
    halves: Sequence[tuple[Array, Array]]

    @classmethod
    def of(cls, features: Sequence[Array], half: Array, source_rows: int) -> "Contexts":
        """From each column's features. ``half`` marks one half of the rows of both domains."""
        stacked = np.hstack(features)
        blocks = np.split(np.arange(stacked.shape[1]), np.cumsum([each.shape[1] for each in features])[:-1])
        halves = [
            (np.flatnonzero(own), np.linalg.inv(regularised_gram(stacked[:source_rows][~own[:source_rows]])))
            for own in (half, ~half)
        ]
        return cls(stacked, blocks, halves)

    def predicted(self, column: int, without: Collection[int] = ()) -> Array:
        """(rows, features): what the columns other than this one and those ``without`` predict of its features."""
        unknown = np.concatenate([self.blocks[each] for each in dict.fromkeys([column, *without])])
        found = np.empty((len(self.features), len(self.blocks[column])), np.float32)
        for rows, precision in self.halves:
            weights = -np.linalg.solve(precision[np.ix_(unknown, unknown)], precision[unknown])[: found.shape[1]]
            weights[:, unknown] = 0
            found[rows] = (self.features @ weights.T.astype(np.float32))[rows]
        return found


def regularised_gram(features: Array) -> Array:
    """Z'Z plus the ridge."""
    return (features.T @ features).astype(float) + (_RIDGE_ROWS + features.shape[1]) * np.eye(features.shape[1])


def leading_axis(predicted: Array) -> Array:
    """The direction in which a column's predicted features vary most."""
    return np.asarray(np.linalg.eigh(predicted.T @ predicted)[1][:, -1])
