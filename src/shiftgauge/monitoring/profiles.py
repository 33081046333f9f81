"""A window's profile: a few numbers for each column, by which two windows can be compared without their rows.

Each column has four aspects. Each is scaled so that two samples of m and n rows from one population lie about
sqrt(1/m + 1/n) apart in it.

    values    a number's mean in each sixteenth of its sorted values; or the roots of a category's shares
    missing   the share of missing values, as 2 arcsin(sqrt(share))
    ties      the share of the commonest value, likewise
    link      its correlation with what the other columns predict for it

After those, a profile has the commonest value itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from shiftgauge.belief.reference import Reference
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.stats.faults.context import Scores, regularised_gram

SLICES = 16
MISSING, TIES, LINK, MODE, WIDTH = range(SLICES, SLICES + 5)
_MOST_COLUMNS = 128


@dataclass(frozen=True, eq=False)
class Profiler:
    """Makes profiles, (columns, WIDTH), on the source's scales.

    Attributes:
        scales: a number's centre and spread, or a category's commonest levels.
        weights: (features, features): what predicts each column's ``scores`` from the other columns'.
    """

    columns: Sequence[Column]
    scales: Sequence[Array]
    scores: Sequence[Scores]
    weights: Array

    @classmethod
    def of(cls, reference: Reference) -> "Profiler":
        """Of too many columns, it takes those that bear most on the label."""
        columns = [] if sparse.issparse(reference.source.X) else reference.columns
        if len(columns) > _MOST_COLUMNS:
            relevance = [-reference.relevance_of(each) for each in columns]
            columns = [columns[j] for j in np.sort(np.argsort(relevance, kind="stable")[:_MOST_COLUMNS])]
        values = [reference.values[each.name] for each in columns]
        scores = list(map(Scores.of, columns, values))
        features = [each(own) for each, own in zip(scores, values, strict=True)]
        weights = _predicting_weights(features) if features else np.empty((0, 0))
        return cls(columns, list(map(_scale, columns, values)), scores, weights)

    def __call__(self, X: Matrix) -> Array:
        if not self.columns:
            return np.empty((0, WIDTH), np.float32)
        values = [column_values(each, X) for each in self.columns]
        profile = np.array(list(map(_marginal, self.columns, values, self.scales)), np.float32)
        profile[:, LINK] = self._links(values)
        return profile

    def _links(self, values: Sequence[Array]) -> Array:
        # Numbers go by their ranks in the window, so that one which leaves the source's range keeps its links.
        blocks = [
            (each if each.known is None else replace(each, known=np.sort(own[~np.isnan(own)])))(own)
            for each, own in zip(self.scores, values, strict=True)
        ]
        features = np.hstack(blocks)
        features -= features.mean(axis=0)
        predicted = features @ self.weights
        column = np.repeat(np.arange(len(blocks)), [each.shape[1] for each in blocks])
        together, own, other = (
            np.bincount(column, np.mean(a * b, axis=0))
            for a, b in ((features, predicted), (features, features), (predicted, predicted))
        )
        return np.asarray(together / np.sqrt(own * other + 1e-8))


def distances(first: Array, second: Array) -> Array:
    """(..., columns, aspects): how far apart profiles lie. Values and ties count less where few rows have a value."""
    gaps = np.abs(first - second)
    known = np.cos(np.maximum(first[..., MISSING], second[..., MISSING]) / 2)
    values = np.sqrt(np.mean(gaps[..., :SLICES] ** 2, axis=-1))
    return np.stack([known * values, gaps[..., MISSING], known * gaps[..., TIES], gaps[..., LINK]], axis=-1)


def slice_means(ordered: Array) -> Array:
    """The mean of each of ``SLICES`` equal parts of some sorted values."""
    sums = np.append(0, np.cumsum(ordered)) / len(ordered)
    return SLICES * np.diff(np.interp(np.linspace(0, 1, SLICES + 1), np.linspace(0, 1, len(sums)), sums))


def as_angle(share: float) -> float:
    """A share on the scale where its sampling variance is 1 / rows, whatever its size."""
    return float(2 * np.arcsin(np.sqrt(share)))


def _predicting_weights(blocks: Sequence[Array]) -> Array:
    """By ridge regression, as for a column's context."""
    precision = np.linalg.inv(regularised_gram(np.hstack(blocks)))
    weights = np.zeros(precision.shape, np.float32)
    for own in np.split(np.arange(len(precision)), np.cumsum([each.shape[1] for each in blocks])[:-1]):
        weights[:, own] = -np.linalg.solve(precision[np.ix_(own, own)], precision[own]).T
        weights[np.ix_(own, own)] = 0
    return weights


def _scale(column: Column, source: Array) -> Array:
    known = source[~np.isnan(source)]
    if column.kind == "category":
        return np.argsort(-np.bincount(known.astype(int), minlength=len(column.levels)), kind="stable")[: SLICES - 1]
    if not len(known):
        return np.array([0.0, 1.0])
    centre = np.median(known)
    return np.array([centre, np.abs(known - centre).mean() or abs(centre) or 1.0])


def _marginal(column: Column, values: Array, scale: Array) -> Array:
    """All but the link."""
    known, found = np.sort(values[~np.isnan(values)]), np.zeros(WIDTH)
    found[MISSING] = as_angle(1 - len(known) / len(values))
    if not len(known):
        return found
    distinct, counts = np.unique(known, return_counts=True)
    found[TIES], found[MODE] = as_angle(counts.max() / len(known)), distinct[counts.argmax()] - column.origin
    if column.kind == "category":
        shares = np.bincount(known.astype(int), minlength=len(column.levels))[scale] / len(known)
        found[: len(scale) + 1] = 2 * np.sqrt([*shares, max(1 - shares.sum(), 0)]) * np.sqrt(SLICES / len(scale))
    else:  # The inverse hyperbolic sine keeps long tails from setting the distance, and still tells a far move.
        found[:SLICES] = slice_means(np.arcsinh((known - scale[0]) / scale[1]))
    return found
