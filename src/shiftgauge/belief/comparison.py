"""A target beside a reference: its rows in use, and what can be seen of how they differ."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from shiftgauge.belief.reference import Reference
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.methods.base import Learner
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.scaling import flags, subsample
from shiftgauge.stats.cross_fit import CrossFit, cross_fit
from shiftgauge.stats.domain_test import domain_test
from shiftgauge.stats.faults.base import ColumnFault
from shiftgauge.stats.faults.search import NO_WORD, Search, Suspect, Word
from shiftgauge.stats.folds import count_units, fold_of, one_from_each_unit, places, sample
from shiftgauge.stats.moves import cut_score, move_by_reweighting, moved_columns
from shiftgauge.stats.nystroem import KernelBasis
from shiftgauge.stats.two_sample import Difference, difference
from shiftgauge.tasks.explanation import Explanation
from shiftgauge.tasks.label_model import ShiftStatistics

_SAMPLED_ROWS = 2000
# Faults are sought in so many columns at most, on so many rows of each domain.
_EXAMINED_COLUMNS, _EXAMINED_ROWS = 128, 6000


@dataclass(frozen=True, eq=False)
class Comparison:
    """A reference and one target.

    Attributes:
        whole: every target row.
        target: the rows in use, which stand at ``rows`` in the whole.
        place: each one's place from 0 to 1, which sets its fold.
        word: what the user says of some columns.
        undone: the faults that have been undone in ``target``.
    """

    reference: Reference
    whole: Domain
    target: Domain
    rows: Array
    place: Array
    word: Word = NO_WORD
    undone: tuple[ColumnFault, ...] = ()
    has_source: ClassVar[bool] = True

    @classmethod
    def of(cls, reference: Reference, whole: Domain, word: Word = NO_WORD) -> "Comparison":
        """The target cut down to what the effort allows, and dealt into the reference's folds."""
        settings = reference.settings
        rows = sample(whole, settings.most_rows(whole.X), settings.seed)
        target = whole.take(rows)
        place = places(target, settings.seed, (reference.source.units, reference.place))
        return cls(reference, whole, target, rows, place, word)

    @cached_property
    def fold(self) -> Array:
        """Each row's fold."""
        return fold_of(self.place)

    @cached_property
    def fold_of_every_row(self) -> Array:
        """For each row of the whole target, the fold whose fits predict its label."""
        fold = np.zeros(len(self.whole), int)
        fold[self.rows] = self.fold
        return fold

    @cached_property
    def units(self) -> tuple[int, int]:
        """How many independent rows the source and the target have in use."""
        return count_units(self.reference.source.units), count_units(self.target.units)

    @cached_property
    def problem(self) -> Problem:
        """Both domains' rows."""
        return self.reference.whole_problem.beside(self.target.X)

    @cached_property
    def problems(self) -> dict[int, Problem]:
        """For each fold that is held out, both domains without it."""
        found = {}
        for fold, problem in self.reference.problems.items():
            others = self.fold != fold  # There are none if the target is a few groups that the source has too.
            found[fold] = replace(problem, target=self.target.X[others] if others.any() else self.target.X)
        return found

    def adapted(self, kind: type[Learner], name: str, options: Mapping[str, Any], *, as_wide: bool = False) -> CrossFit:
        """A method that learns from both domains, cross-fitted. With ``as_wide``, no count of columns changes how."""
        learners = self.reference.learners(kind, name, options)
        problems = {
            fold: replace(each, always_wide=True) if as_wide and not each.wide else each
            for fold, each in self.problems.items()
        }
        return cross_fit({name: learners}, problems, self.reference.held)[name]

    @cached_property
    def logits(self) -> dict[str, Array]:
        """What each of the reference's learners makes of the target's rows as they are."""
        return self.reference.ensemble.logits(self.target.X, self.fold)

    @cached_property
    def on_target(self) -> Array:
        """The ensemble's log-probabilities for the target's rows as they are, or its predicted numbers."""
        return self.reference.ensemble.combined(self.logits)

    def logits_under(self, explanation: Explanation) -> dict[str, Array]:
        """What each of an explanation's learners makes of the target's rows, as that explanation has them."""
        if explanation.ensemble is self.reference.ensemble and explanation.transform is None:
            return self.logits
        key = explanation.ensemble, explanation.transform
        if key not in self._logits:
            self._logits[key] = explanation.ensemble.logits(explanation.apply(self.target.X), self.fold)
        return self._logits[key]

    @cached_property
    def _logits(self) -> dict[Any, dict[str, Array]]:
        return {}

    def basis(self, X: Matrix) -> Array:
        """(components, rows): smooth functions of where rows like the target's lie."""
        return self._basis(self.reference.located(X))

    @cached_property
    def _basis(self) -> KernelBasis:
        return KernelBasis.of(self.reference.located(self.target.X))

    @cached_property
    def statistics(self) -> ShiftStatistics:
        """How far the domains differ."""
        return ShiftStatistics(
            separation=2 * self.domain_test[1] - 1,
            separation_error=np.sqrt(sum(2 / count for count in self.units) / 3),
            distance=self.target_distance,
        )

    @cached_property
    def independent(self) -> tuple[Array, Array]:
        """Masks of the source and target rows that a test may count: one from each unit."""
        return one_from_each_unit(self.reference.source.units, self.target.units, self.reference.settings.seed)

    @cached_property
    def domain_test(self) -> tuple[float, float]:
        """The p-value and AUC of a domain classifier, fitted to half of the units and tested on the others."""
        reference = self.reference
        sides = list(zip((reference.source, self.target), (reference.place, self.place), self.independent, strict=True))
        fit, test = ([rows.X[((place < 0.5) == part) & alone] for rows, place, alone in sides] for part in (0, 1))
        return domain_test((fit[0], fit[1]), (test[0], test[1]), reference.settings.seed)

    @cached_property
    def _values(self) -> dict[str, tuple[Array, Array]]:
        reference = self.reference
        return {c.name: (reference.values[c.name], column_values(c, self.target.X)) for c in reference.columns}

    @cached_property
    def differences(self) -> dict[str, Difference]:
        """Each column's own test."""
        ours, theirs = self.independent
        if not (ours.any() and theirs.any()):
            return {name: Difference(0.0, 1.0) for name in self._values}
        pairs = zip(self.reference.columns, self._values.values(), strict=True)
        return {c.name: difference(c.kind, source[ours], target[theirs]) for c, (source, target) in pairs}

    @cached_property
    def cuts(self) -> dict[str, float]:
        """Each column's ``cut_score``."""
        known = {name: [np.sort(each[~np.isnan(each)]) for each in pair] for name, pair in self._values.items()}
        return {c.name: 0.0 if c.kind == "category" else cut_score(*known[c.name]) for c in self.reference.columns}

    @cached_property
    def examined(self) -> list[Column]:
        """The columns in which faults are sought: no leak, and of too many those that moved or bear on the label."""
        columns = [] if sparse.issparse(self.target.X) else self.reference.columns
        columns = [each for each in columns if each.name not in self.reference.leaks]
        if len(columns) <= _EXAMINED_COLUMNS:
            return columns
        sizes = [(self.reference.relevance_of(c), self.differences[c.name].effect) for c in columns]
        ranks = np.argsort(np.argsort(np.negative(sizes), axis=0, kind="stable"), axis=0).min(axis=1)
        ranks[[column.name in self.word.broken for column in columns]] = -1
        return [columns[j] for j in np.sort(np.argsort(ranks, kind="stable")[:_EXAMINED_COLUMNS])]

    @cached_property
    def search(self) -> Search:
        """The ``examined`` columns on both domains."""
        reference = self.reference
        ours, theirs = (subsample(each.X, _EXAMINED_ROWS) for each in (reference.source, self.target))
        half = np.append(reference.place[ours], self.place[theirs]) < 0.5
        relevance = np.array([reference.relevance_of(column) for column in self.examined])
        search = Search.of(self.examined, relevance, reference.source.take(ours), self.target.take(theirs), half)
        return replace(search, gained=self.word.unusual or {})

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The faults that the inputs show, the likeliest first."""
        is_open = any(self.word.may_be_broken(column.name) for column in self.examined)
        return self.search.suspects(self.word) if is_open and not self.undone else []

    def distance(self, X: Matrix) -> float:
        """How much farther rows like the target's lie from their nearest source rows than source rows do: a log ratio.

        It is about 0 for other people of the same kinds, in any shares, and grows where the source has no such rows.
        """
        own = self.reference.own_distances
        floor = own.mean() / 10 + 1e-3  # Rows of a few categories have neighbours at no distance.
        return float(np.log(self.reference.nearest(X) + floor).mean() - np.log(own + floor).mean()) / 2

    @cached_property
    def target_distance(self) -> float:
        """The distance of the target's own rows."""
        return self.distance(self.target.X)

    def nearness(self, X: Matrix) -> float:
        """How much nearer to the source's these rows lie, which are the target's as an explanation has them.

        By the nearest-neighbour estimate of a density, that is a gain in log-likelihood for each row and dimension.
        It is taken against a reweighted source, which can itself move a smooth column and those that go with it.
        """
        return self._distance_after_reweighting - self.distance(X)

    @cached_property
    def _distance_after_reweighting(self) -> float:
        source = self.reference.source.X[subsample(self.reference.source.X, _SAMPLED_ROWS)]
        move = move_by_reweighting(source, self.target.X, self._noise) * ~flags(source)
        return self.distance(self.target.X - move) if move.any() else self.target_distance

    @cached_property
    def moved_columns(self) -> float:
        """How many of the measured columns that bear on the label have moved."""
        ensemble = self.reference.ensemble
        source, target = (X[subsample(X, _SAMPLED_ROWS)] for X in (self.reference.source.X, self.target.X))
        weights = ensemble.relevance.astype(float) ** 2 * (sparse.issparse(source) or ~flags(source))
        noise = sum(1 / min(count, _SAMPLED_ROWS) for count in self.units)
        return moved_columns(ensemble.scaler(source), ensemble.scaler(target), weights, noise)

    @property
    def _noise(self) -> float:
        """The sampling variance of a difference in standardised means."""
        return sum(1 / count for count in self.units)
