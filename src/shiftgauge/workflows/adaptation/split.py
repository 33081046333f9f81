"""One source and one target, sampled and dealt into folds: what ``adapt``'s candidates are fitted to."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.folds import FOLDS, held_folds, one_from_each_unit, require_units, sample
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain, Study, pool
from shiftgauge.data.encode.schema import Schema
from shiftgauge.measures.checks.shift import domain_test
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.problem import Problem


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
        dealt, held = _deal(source, target, seed), held_folds(study.schema, source, target)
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
        return _deal_by_class(self.labelled, self.settings.seed)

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
            self.schema.shape,
            None if target_rows is None else self.target.X[target_rows],
            np.unique(self.origin[source_rows], return_inverse=True)[1],
        )

    @cached_property
    def independent(self) -> tuple[Array, Array]:
        """Masks of the source and target rows that a test may count: one from each unit."""
        return one_from_each_unit(self.source.units, self.target.units, self.settings.seed)

    @cached_property
    def shift_test(self) -> tuple[float, float]:
        """The p-value and AUC of a domain classifier, fitted to half of the units and tested on the others."""
        return self.test_domains(slice(None))

    def test_domains(self, columns: Array | slice) -> tuple[float, float]:
        """The same test on some of the columns."""
        halves = _deal(self.source, self.target, self.settings.seed, folds=2)
        sides = list(zip((self.source.X, self.target.X), halves, self.independent, strict=True))
        fit, test = ([X[(half == part) & alone][:, columns] for X, half, alone in sides] for part in (1, 0))
        return domain_test((fit[0], fit[1]), (test[0], test[1]), self.settings.seed)


def _deal(source: LabelledDomain, target: Domain, seed: int, folds: int = FOLDS) -> tuple[Array, Array]:
    """A fold for each source row and each target row. A unit that is in both gets one fold.

    Folds do not look at labels: a held-out fold must be as random a sample as the target's is.
    """
    for domain in (source, target):
        require_units(domain)
    units, where = np.unique(np.concatenate([source.units, target.units]), return_inverse=True)
    # Dealt in turn to the source's own units, the shared ones and the target's, so each domain splits evenly.
    side = np.isin(units, target.units).astype(int) - np.isin(units, source.units)
    order = np.lexsort((generator(seed, "folds").random(len(units)), side))
    dealt = np.argsort(order) % folds
    return dealt[where[: len(source)]], dealt[where[len(source) :]]


def _deal_by_class(domain: LabelledDomain, seed: int) -> Array:
    """A fold for each row, with each class spread as evenly as its units allow."""
    _, first, where = np.unique(domain.units, return_index=True, return_inverse=True)
    order = np.lexsort((generator(seed, "by class").random(len(first)), domain.y[first]))
    return (np.argsort(order) % FOLDS)[where]
