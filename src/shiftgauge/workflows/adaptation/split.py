"""One source and one target, sampled and dealt into folds: what every model of a call is fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shiftgauge.belief.folds import FOLDS, deal, deal_by_class, one_from_each_unit, sample
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain, Study, pool
from shiftgauge.data.encode.schema import Schema
from shiftgauge.measures.shift import domain_test
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.problem import Problem

# With this many rows in one fold, its estimates are good enough alone. Pictures cost far more to cross-fit.
_ENOUGH_IN_A_FOLD, _ENOUGH_PICTURES = 3000, 400


@dataclass(frozen=True, eq=False)
class Split:
    """The rows in use, each with its fold.

    Attributes:
        origin: which source each source row came from.
        target_rows: where the target rows in use stand in the whole target.
        folds: those that are held out in turn.
    """

    schema: Schema
    settings: Settings
    source: LabelledDomain
    target: Domain
    origin: Array
    target_rows: Array
    source_fold: Array
    target_fold: Array
    folds: list[int]
    labelled: LabelledDomain | None = None

    @classmethod
    def of(cls, study: Study, settings: Settings) -> "Split":
        """The study's sources pooled, and both sides cut down to what the effort allows."""
        source, seed = pool(study.sources), settings.seed
        origin = np.repeat(np.arange(len(study.sources)), [len(each) for each in study.sources])
        most = settings.most_rows(source.X)
        rows, target_rows = sample(source, most, seed), sample(study.target, most, seed)
        source, target = source.take(rows), study.target.take(target_rows)
        dealt, held = deal(source, target, seed), _held_folds(study.schema, source, target)
        return cls(
            study.schema,
            settings,
            source,
            target,
            origin[rows],
            target_rows,
            *dealt,
            held,
            study.labelled_target,
        )

    @classmethod
    def each(cls, study: Study, settings: Settings) -> list["Split"]:
        """A split for each source. All hold out the same target rows, so their answers can be compared."""
        most, seed = settings.most_rows(study.target.X), settings.seed
        sources = [source.take(sample(source, most, seed)) for source in study.sources]
        target_rows = sample(study.target, most, seed)
        target = study.target.take(target_rows)
        target_fold, held = (
            deal(sources[0], target, seed)[1],
            _held_folds(study.schema, target, *sources),
        )
        shared = dict(zip(target.units.tolist(), target_fold.tolist(), strict=True))
        splits = []
        for source in sources:
            own = zip(source.units.tolist(), deal(source, target, seed)[0].tolist(), strict=True)
            folds, origin = np.array([shared.get(*pair) for pair in own]), np.zeros(len(source), int)
            splits.append(cls(study.schema, settings, source, target, origin, target_rows, folds, target_fold, held))
        return splits

    @property
    def is_table(self) -> bool:
        """Whether the rows are a few unlike columns, and not long vectors or pictures."""
        return not (self.problems[None].wide or self.problems[None].pixels)

    @cached_property
    def held_source(self) -> Array:
        """The positions of the source rows that are held out at some point."""
        return np.flatnonzero(np.isin(self.source_fold, self.folds))

    @cached_property
    def held_target(self) -> Array:
        """The positions of the target rows that are held out at some point."""
        return np.flatnonzero(np.isin(self.target_fold, self.folds))

    @cached_property
    def labelled_fold(self) -> Array:
        """A fold for each labelled target row, with each class spread over the folds."""
        assert self.labelled is not None
        return deal_by_class(self.labelled, self.settings.seed)

    @cached_property
    def problems(self) -> dict[int | None, Problem]:
        """For each held-out fold the problem without it, and under None the problem with every row."""
        return {fold: self.problem(self.source_fold != fold, self.target_fold != fold) for fold in (*self.folds, None)}

    @cached_property
    def semi_supervised(self) -> dict[int | None, Problem]:
        """The same problems with the labelled target rows outside each fold, if there are any."""
        if self.labelled is None:
            return self.problems
        known = {fold: self.labelled.take(np.flatnonzero(self.labelled_fold != fold)) for fold in self.problems}
        return {
            fold: replace(problem, labelled=(known[fold].X, known[fold].y)) if len(known[fold]) else problem
            for fold, problem in self.problems.items()
        }

    def problem(self, source_rows: Array, target_rows: Array | None) -> Problem:
        """The problem made of the rows that these masks select."""
        return Problem(
            self.source.X[source_rows],
            self.source.y[source_rows],
            len(self.schema.classes),
            self.schema.image_shape or (self.schema.width,),
            None if target_rows is None else self.target.X[target_rows],
            np.unique(self.origin[source_rows], return_inverse=True)[1],
        )

    @cached_property
    def independent(self) -> tuple[Array, Array]:
        """Masks of the source and target rows that a test may count: one from each unit."""
        chosen = one_from_each_unit(self.source.units, self.target.units, self.settings.seed)
        return np.isin(np.arange(len(self.source)), chosen[0]), np.isin(np.arange(len(self.target)), chosen[1])

    @cached_property
    def shift_test(self) -> tuple[float, float]:
        """The p-value and AUC of a domain classifier, fitted to half of the units and tested on the others."""
        return self.test_domains(slice(None))

    def test_domains(self, columns: Array | slice) -> tuple[float, float]:
        """The same test on some of the columns."""
        halves = deal(self.source, self.target, self.settings.seed, folds=2)
        sides = list(zip((self.source.X, self.target.X), halves, self.independent, strict=True))
        fit, test = ([X[(half == part) & alone][:, columns] for X, half, alone in sides] for part in (1, 0))
        return domain_test((fit[0], fit[1]), (test[0], test[1]), self.settings.seed)


def _held_folds(schema: Schema, *domains: Domain) -> list[int]:
    """All the folds, unless the first is large enough alone."""
    enough = _ENOUGH_IN_A_FOLD if schema.image_shape is None else _ENOUGH_PICTURES
    return [0] if min(map(len, domains)) >= FOLDS * enough else [*range(FOLDS)]
