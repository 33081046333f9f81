"""The reference: all that is learnt from the source alone. It is fitted once, and serves any number of targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from shiftgauge.belief.budget import BUDGETS, Budget
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import LabelledDomain, pool
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column, Schema
from shiftgauge.data.notation.words import as_text
from shiftgauge.methods.base import Learner
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import flags, subsample
from shiftgauge.stats.cross_fit import HeldOut
from shiftgauge.stats.folds import FOLDS, fold_of, held_folds, places, sample
from shiftgauge.tasks.base import Fits, Task
from shiftgauge.tasks.ensemble import StackedEnsemble
from shiftgauge.tasks.registry import task_of

# More measured columns than this, with hardly a category, flag or date among them, are a vector and not a table.
_MOST_TABLE_COLUMNS, _MEASURED_SHARE = 64, 0.9
_NEIGHBOURS, _ASKING_ROWS, _ASKED_ROWS = 3, 500, 2000


@dataclass(frozen=True, eq=False)
class Reference:
    """The source, sampled and dealt into folds, and the learners that are fitted to it.

    Attributes:
        whole: every source row.
        source: the rows in use, which stand at ``rows`` in the whole.
        origin: which source each of those came from.
        place: each one's place from 0 to 1, which sets its fold.
        fits: each learner's fits by the fold that they left out, if they were made already.
    """

    schema: Schema
    settings: Settings
    whole: LabelledDomain
    source: LabelledDomain
    rows: Array
    origin: Array
    place: Array
    fits: Fits | None = None

    def reduced(self, most: int) -> tuple[Self, Array]:
        """The same learners with at most so many of the held-out rows, and which of those they are."""
        kept = np.sort(generator(self.settings.seed, "thinned").permutation(len(self.held_rows))[:most])
        rows = self.held_rows[kept]
        source, fits = self.source.take(rows), self.ensemble.fits
        # The rows of a lone held-out fold are dealt into all the folds, as one fit predicts for every one of them.
        place = self.place[rows] * (FOLDS / len(self.problems))
        return self.of_fits(self.schema, self.settings, source, place, fits), kept

    @classmethod
    def of_fits(
        cls,
        schema: Schema,
        settings: Settings,
        source: LabelledDomain,
        place: Array,
        fits: Fits,
    ) -> Self:
        """Learners that are fitted, and rows that their folds held out."""
        return cls(schema, settings, source, source, np.arange(len(source)), np.zeros(len(source), int), place, fits)

    @property
    def task(self) -> Task:
        """The task of its labels."""
        return task_of(self.schema)

    @property
    def budget(self) -> Budget:
        """The limits of its effort."""
        return BUDGETS[self.settings.effort]

    @cached_property
    def fold(self) -> Array:
        """Each row's fold."""
        return fold_of(self.place)

    @cached_property
    def problems(self) -> dict[int, Problem]:
        """For each fold that is held out, the source without it."""
        every_fold = self.fits is not None or self.task.is_scarce(self.schema, self.source.y)
        folds = range(FOLDS) if every_fold else held_folds(self.schema, self.source)
        return {fold: self.problem(self.fold != fold) for fold in folds}

    def problem(self, rows: Array | slice) -> Problem:
        """The problem made of these rows. Leaks are blanked, unless there is nothing else: a target may lack them."""
        shape, origin = self.schema.shape, self.origin[rows]
        domain = np.unique(origin, return_inverse=True)[1]
        X = self.source.X[rows]
        leaks = [column.span for column in self.columns if column.name in self.leaks]
        if 0 < len(leaks) < len(self.schema.columns):
            X = X.copy()
            X[:, np.r_[*leaks]] = 0
        return Problem(
            X, self.source.y[rows], len(self.schema.classes) or 1, shape, domain=domain, names=self.name_vectors
        )

    @cached_property
    def name_vectors(self) -> Array | None:
        """(classes, features): each class's name among the features, if an encoder of images reads texts too."""
        names = list(map(as_text, self.schema.classes.tolist()))
        for column in self.schema.columns if names else ():
            if column.encoder and (found := column.encoder.embed_names(names, self.settings.device)) is not None:
                vectors = np.zeros((len(names), self.schema.width), np.float32)
                vectors[:, column.span] = found
                return vectors
        return None

    @cached_property
    def whole_problem(self) -> Problem:
        """The problem made of all the rows in use."""
        return self.problem(slice(None))

    @cached_property
    def held_rows(self) -> Array:
        """The positions in ``source`` of the rows that are held out at some point."""
        return np.flatnonzero(np.isin(self.fold, list(self.problems)))

    @cached_property
    def held(self) -> HeldOut:
        """The rows that are held out at some point."""
        rows, weights = self.held_rows, self.source.weights
        return HeldOut(
            self.source.X[rows], self.source.y[rows], self.fold[rows], None if weights is None else weights[rows]
        )

    def learners(self, kind: type[Learner], name: str, options: Mapping[str, Any]) -> list[Learner]:
        """An unfitted learner for each problem."""
        return [self.settings.learner(kind, len(self.source), name, str(fold), **options) for fold in self.problems]

    @cached_property
    def ensemble(self) -> StackedEnsemble:
        """Our learners, cross-fitted and stacked."""
        return self.task.fit_ensemble(self, self.fits)

    def relevance_of(self, column: Column) -> float:
        """How much a column bears on the label."""
        return float(np.linalg.norm(self.ensemble.relevance[column.span]))

    def located(self, X: Matrix) -> Matrix:
        """Rows as points that lie near each other if they are alike in what bears on the label."""
        scaled, relevance = self.ensemble.scaler(X), self.ensemble.relevance
        return scaled.multiply(relevance).tocsr() if sparse.issparse(X) else scaled * relevance

    def nearest(self, X: Matrix) -> Array:
        """For some of these rows, the mean squared distance to the nearest source rows outside the first fold."""
        rows = self.located(X[subsample(X, _ASKING_ROWS)]).astype(float)
        distances = euclidean_distances(rows, self._neighbours, squared=True).astype(np.float32)
        distances.partition(_NEIGHBOURS - 1, axis=1)
        return distances[:, :_NEIGHBOURS].mean(axis=1)

    @cached_property
    def own_distances(self) -> Array:
        """``nearest`` for the first fold's rows."""
        return self.nearest(self.source.X[self.fold == 0])

    @cached_property
    def _neighbours(self) -> Matrix:
        X = self.problems[0].X
        return self.located(X[subsample(X, _ASKED_ROWS)]).astype(float)

    @cached_property
    def values(self) -> dict[str, Array]:
        """The source's values in each of ``columns``, by name."""
        return {column.name: column_values(column, self.source.X) for column in self.columns}

    @cached_property
    def columns(self) -> list[Column]:
        """The columns that hold one value a row."""
        return [column for column in self.schema.columns if column.kind in ("number", "date", "category")]

    @cached_property
    def is_table(self) -> bool:
        """Whether the rows are unlike columns, and not a long vector of like measurements, words or pixels."""
        if len(self.columns) < len(self.schema.columns):
            return False
        binary = flags(self.source.X[subsample(self.source.X, 2000)])
        measured = sum(column.kind == "number" and not binary[column.span.start] for column in self.columns)
        return measured <= max(_MOST_TABLE_COLUMNS, _MEASURED_SHARE * len(self.columns))

    @cached_property
    def leaks(self) -> dict[str, float]:
        """The columns that give the label away, each with the share of rows in which it does."""
        found = {name: self.task.find_leak(values, self.source.y) for name, values in self.values.items()}
        return {name: share for name, share in found.items() if share is not None}


def fit_reference(schema: Schema, sources: Sequence[LabelledDomain], settings: Settings) -> Reference:
    """The sources pooled, cut down to what the effort allows, and dealt into folds.

    The learners are fitted when the ``ensemble`` is first asked for, so that bad input is refused before that.
    """
    whole = pool(sources)
    rows = sample(whole, settings.most_rows(whole.X), settings.seed)
    origin = np.repeat(np.arange(len(sources)), [len(source) for source in sources])[rows]
    source = whole.take(rows)
    return Reference(schema, settings, whole, source, rows, origin, places(source, settings.seed))
