"""A belief about a number, on the rows that figures are worked out on, with whatever evidence there is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shiftgauge.belief.evidence.departures import regions_of
from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.evidence.reach import Selection, find_selection
from shiftgauge.belief.folds import count_units
from shiftgauge.belief.numbers.accounts import Accounts
from shiftgauge.belief.numbers.belief import NumberBelief
from shiftgauge.belief.numbers.posterior import Likelihood
from shiftgauge.belief.numbers.view import View
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.measures.performance.answers import Answers
from shiftgauge.methods.scaling import thinned

_MOST_ROWS, _FITTED_ROWS = 10_000, 2000


@dataclass(frozen=True, eq=False)
class InformedNumbers:
    """What the target's labels probably are.

    Attributes:
        everywhere: the model's predictions for the whole target.
    """

    belief: NumberBelief
    evidence: Evidence
    everywhere: Answers

    @cached_property
    def every_label(self) -> Array:
        """Each target row's label, or NaN."""
        y = np.full(len(self.everywhere), np.nan)
        y[self.evidence.positions] = self.evidence.y
        return y

    @cached_property
    def every_weight(self) -> Array:
        """How much each target row counts."""
        given = self.belief.comparison.whole.weights
        return np.ones(len(self.everywhere)) if given is None else given.astype(float)

    @cached_property
    def unlabelled_share(self) -> float:
        """The share of the target's weight that has no label."""
        return float(self.every_weight[np.isnan(self.every_label)].sum() / self.every_weight.sum())

    @property
    def is_complete(self) -> bool:
        """Whether every row that counts has a label."""
        return not self.unlabelled_share

    @cached_property
    def _samples(self) -> tuple[Array, Array]:
        """A sample of the target to work the figures out on, and that with more rows of either kind to learn from."""
        order = generator(self.seed, "evidence", "rows").permutation(np.flatnonzero(self.every_weight))
        known = np.isfinite(self.every_label[order])
        parts = order[:_MOST_ROWS], order[known][:_FITTED_ROWS], order[~known][:1000]
        return parts[0], np.unique(np.concatenate(parts))

    @property
    def is_sampled(self) -> bool:
        """Whether the target is too large to work the figures out on all of it."""
        return len(self._samples[0]) < int(np.count_nonzero(self.every_weight))

    @property
    def positions(self) -> Array:
        """The places of the rows that the worlds cover."""
        return self._samples[1]

    @cached_property
    def rows(self) -> Domain:
        """Those rows, without weight if they are only there to learn from."""
        weights = self.every_weight[self.positions] * np.isin(self.positions, self._samples[0])
        return replace(self.belief.comparison.whole.take(self.positions), weights=weights)

    @cached_property
    def y(self) -> Array:
        """Their labels, or NaN."""
        return self.every_label[self.positions]

    @cached_property
    def known(self) -> Array:
        """Which of them have a label."""
        return np.flatnonzero(np.isfinite(self.y))

    @cached_property
    def answers(self) -> Answers:
        """The model's predictions for them."""
        return self.everywhere.take(self.positions)

    @cached_property
    def selection(self) -> Selection:
        """How the labelled rows were chosen."""
        if not len(self.known):
            return Selection.at_random(len(self.y))
        reference, order = self.belief.comparison.reference, generator(self.seed, "units").permutation(len(self.y))
        alone, known = np.empty(len(order), bool), np.isfinite(self.y)
        alone[order] = ~pd.DataFrame({"unit": self.rows.units, "known": known}).iloc[order].duplicated()
        regions = np.empty((0, 0)) if reference.is_table else regions_of(reference.located(self.rows.X))
        return find_selection(reference, self.rows.X, self.answers, regions, known, alone)

    @cached_property
    def accounts(self) -> Accounts:
        """The priors, with their unknowns fitted to the evidence."""
        silent = not len(self.known) and self.evidence.mean is None
        return Accounts.of(self.belief.priors, None if silent else self._likelihood)

    @property
    def changed_rule(self) -> float:
        """The weight of a labelling rule that departs further than any explanation allows."""
        return 0.0 if self.is_complete else self.accounts.changed_rule

    @property
    def explanation_weights(self) -> dict[str, float]:
        """Each explanation's weight by name, the heaviest first."""
        return {} if self.is_complete else self.accounts.named([each.name for each in self.belief.explanations])

    def view(self, number: int) -> View:
        """An explanation's view of the rows. A negative label or mean shows that there is no floor."""
        if number not in self._views:
            belief, comparison = self.belief, self.belief.comparison
            fold = comparison.fold_of_every_row[self.positions]
            view = belief.view(number, self.rows.X, fold, self.answers)
            below = min(self.evidence.y.min(initial=0), self.evidence.mean or 0) < 0
            self._views[number] = replace(view, floor=-np.inf, power=0.0) if below else view
        return self._views[number]

    def worlds(self, *purpose: str) -> Iterator[Array]:
        """(worlds, rows): labels drawn for every row, a few worlds at a time."""
        return self.accounts.labels(self.view, generator(self.seed, "worlds", *purpose))

    @property
    def seed(self) -> int:
        """The call's."""
        return self.belief.comparison.reference.settings.seed

    @property
    def mean_of_others(self) -> float:
        """The known mean, as that of the rows without a label."""
        assert self.evidence.mean is not None
        seen = np.nansum(self.every_weight * self.every_label) / self.every_weight.sum()
        return float(self.evidence.mean - seen) / self.unlabelled_share

    @cached_property
    def _views(self) -> dict[int, View]:
        return {}

    def _likelihood(self, number: int) -> Likelihood:
        view, labelled = self.view(number), self.known[thinned(self.known, _FITTED_ROWS)]
        unit = pd.factorize(self.rows.units[labelled])[0]  # The labels of one unit count as one.
        found = Likelihood(view.take(labelled), self.y[labelled], 1 / np.bincount(unit)[unit])
        if self.evidence.mean is None or self.is_complete:
            return found
        others = np.flatnonzero(np.isnan(self.y))
        weights, units = self.every_weight[self.positions[others]], count_units(self.rows.units[others])
        return replace(
            found, others=view.take(others), shares=weights / weights.sum(), mean=self.mean_of_others, units=units
        )
