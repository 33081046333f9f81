"""Target rows as they were before some faults: repaired where that can be done, and imputed where values were lost.

A lost value is drawn from the source's rows that have a like context. A model's logged outputs join that context if
they still vary as if the model had the value, as when only the log lost it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.repairs import mended, set_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.stats.faults.base import ColumnFault
from shiftgauge.stats.faults.context import Scores, leading_axis, regularised_gram

_IMPUTATIONS, _MOST_STRATA, _ROWS_A_STRATUM, _FEWEST_ROWS = 6, 40, 25, 50


@dataclass(frozen=True, eq=False)
class Imputer:
    """One column's distribution in the source, in strata of its context.

    Attributes:
        weights: give the context from the features of the other columns, and last that of the model's outputs.
        edges: of the strata.
        values, starts: the source's values, sorted within each stratum, and where each stratum starts.
        was_seen: whether the model's outputs show that it had the true values.
    """

    fault: ColumnFault
    weights: Array
    edges: Array
    values: Array
    starts: Array
    was_seen: bool

    @classmethod
    def of(cls, fault: ColumnFault, values: Array, features: Array, was_seen: bool) -> "Imputer":
        """From the source's values and its other ``features``."""
        used = features[:, : None if was_seen else -1]
        weights = np.linalg.solve(regularised_gram(used), used.T @ Scores.of(fault.column, values)(values))
        weights = np.append(weights @ leading_axis(used @ weights), np.zeros(int(not was_seen)))
        context = features @ weights
        count = int(np.clip(len(values) // _ROWS_A_STRATUM, 1, _MOST_STRATA))
        edges = np.unique(np.sort(context)[np.arange(1, count) * len(values) // count])
        edges = edges[edges < context.max()]
        strata = np.searchsorted(edges, context)
        starts = np.append(0, np.cumsum(np.bincount(strata)))
        return cls(fault, weights, edges, values[np.lexsort((values, strata))], starts, was_seen)

    def __call__(self, features: Array, quantiles: Array) -> Array:
        """For each row, the value at this quantile of its stratum."""
        strata = np.searchsorted(self.edges, features @ self.weights)
        return np.asarray(self.values[self.starts[strata] + (quantiles * np.diff(self.starts)[strata]).astype(int)])


@dataclass(frozen=True, eq=False)
class Undoing:
    """Some faults together.

    Attributes:
        scores: make the features of each column that has lost nothing, and ``output_scores`` that of the outputs.
    """

    faults: tuple[ColumnFault, ...]
    scores: Sequence[tuple[Column, Scores]] = ()
    output_scores: Scores | None = None
    imputers: Sequence[Imputer] = ()

    @classmethod
    def of(
        cls,
        faults: Sequence[ColumnFault],
        columns: Sequence[Column],
        source: tuple[Array, Array],
        target: tuple[Array, Array],
    ) -> "Undoing":
        """From each domain's features, and one number a row for the model's outputs."""
        if not (lost := [each for each in faults if each.repair is None]):
            return cls(tuple(faults))
        kept = [column for column in columns if all(column is not each.column for each in lost)]
        scores = [(column, Scores.of(column, column_values(column, source[0]))) for column in kept]
        partial = cls(tuple(faults), scores, Scores.of(None, source[1]))
        before, after = partial._features(*source), partial._features(partial.repaired(target[0]), target[1])
        imputers = []
        for fault in lost:
            values, struck = column_values(fault.column, source[0]), fault.lost(target[0]) > 0.5
            own = Scores.of(fault.column, values)(values)
            imputers.append(
                Imputer.of(fault, values, before, fault.is_marked and _was_seen(own, before, after[struck]))
            )
        return cls(tuple(faults), scores, partial.output_scores, imputers)

    def repaired(self, X: Array) -> Array:
        """With every repair, and the lost values as they are."""
        columns = [column for each in self.faults for column in each.columns]
        return mended(X, columns, filter(None, (each.repair for each in self.faults))) if self.faults else X

    def drawn(self, X: Array, outputs: Array, rng: np.random.Generator) -> Array:
        """With each lost value drawn at random."""
        found = self.repaired(X)
        features = self._features(found, outputs) if self.imputers else found
        for imputer in self.imputers:
            rows = np.flatnonzero(rng.random(len(X)) < imputer.fault.lost(X))
            set_values(imputer.fault.column, found, imputer(features[rows], rng.random(len(rows))), rows)
        return found

    def imputations(self, X: Array, outputs: Array) -> Iterator[Array]:
        """A few versions of the rows, over which each lost value is spread evenly: a Latin hypercube."""
        repaired = self.repaired(X)
        features, rng = self._features(repaired, outputs), np.random.default_rng(0)
        orders = [rng.permutation(_IMPUTATIONS) for _ in self.imputers]
        counts = [np.round(each.fault.lost(X) * _IMPUTATIONS) for each in self.imputers]
        for number in range(_IMPUTATIONS):
            found = repaired.copy()
            for imputer, order, count in zip(self.imputers, orders, counts, strict=True):
                rows = np.flatnonzero(order[number] < count)
                values = imputer(features[rows], (order[number] + 0.5) / count[rows])
                set_values(imputer.fault.column, found, values, rows)
            yield found

    def _features(self, X: Array, outputs: Array) -> Array:
        assert self.output_scores is not None
        own = [scores(column_values(column, X)) for column, scores in self.scores]
        return np.hstack([*own, self.output_scores(outputs)[:, :1]])


def _was_seen(own: Array, source: Array, struck: Array) -> bool:
    """Whether the other columns leave as much of the outputs unexplained in the struck rows as they do in the source.

    A model that was given one value throughout leaves no more than the source's would with this column too.
    """

    def unexplained(features: Array) -> float:
        centred = features - features.mean(axis=0)
        others, outputs = centred[:, :-1], centred[:, -1]
        weights = np.linalg.solve(regularised_gram(others), others.T @ outputs)
        return float(np.sum((outputs - others @ weights) ** 2) / max(len(outputs) - others.shape[1], len(outputs) / 2))

    if len(struck) < _FEWEST_ROWS:
        return False
    without, within = unexplained(source), unexplained(np.hstack([own, source]))
    return without > 1.2 * within and unexplained(struck) > (without + within) / 2
