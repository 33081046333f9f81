"""A belief about a number, on the rows that figures are worked out on, with whatever evidence there is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.evidence.sampled import Sampled
from shiftgauge.belief.numbers.accounts import Accounts
from shiftgauge.belief.numbers.belief import NumberBelief
from shiftgauge.belief.numbers.posterior import Likelihood
from shiftgauge.belief.numbers.view import View
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.folds import count_units

_MOST_ROWS, _FITTED_ROWS = 10_000, 2000
_WORLDS_A_ROW, _SHAPES_A_WORLD, _CHUNK_ROWS = 32, 16, 20_000


@dataclass(frozen=True, eq=False)
class InformedNumbers(Sampled):
    """What the target's labels probably are."""

    belief: NumberBelief
    evidence: Evidence
    everywhere: Predictions

    @property
    def comparison(self) -> Comparison:
        return self.belief.comparison

    @property
    def _sizes(self) -> tuple[int, int]:
        return _MOST_ROWS, _FITTED_ROWS

    @cached_property
    def every_label(self) -> Array:
        """Each target row's label, or NaN."""
        y = np.full(len(self.everywhere), np.nan)
        y[self.evidence.positions] = self.evidence.y
        return y

    @cached_property
    def y(self) -> Array:
        """Their labels, or NaN."""
        return self.every_label[self.positions]

    @cached_property
    def known(self) -> Array:
        """Which of them have a label."""
        return np.flatnonzero(np.isfinite(self.y))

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
            view = belief.view(number, self.rows.X, fold, self.predictions)
            below = min(self.evidence.y.min(initial=0), self.evidence.mean or 0) < 0
            self._views[number] = replace(view, floor=-np.inf, power=0.0) if below else view
        return self._views[number]

    def worlds(self) -> Iterator[Array]:
        """(worlds, rows): labels drawn for every row, a few worlds at a time. They keep to a known mean."""
        unlabelled = np.isnan(self.every_label) * self.every_weight
        shares = unlabelled[self.positions] / unlabelled[self.positions].sum()
        for labels in self.accounts.labels(self.view, generator(self.seed, "worlds")):
            if self.evidence.mean is not None:
                mean, found = self.mean_of_others, (labels @ shares)[:, None]
                if self.is_sampled:  # The sample's own mean is off as far as its predictions' is.
                    mean += shares @ self.predictions.codes - np.average(self.everywhere.codes, weights=unlabelled)
                in_proportion = self.view(0).floor == 0 and mean >= 0 and found.min() > 0
                labels = labels * (mean / found) if in_proportion else labels + (mean - found)
            yield labels

    def errors(self, large: float) -> tuple[Array, Array]:
        """For every target row: the chance that the model's error is over ``large``, and its expected size."""
        belief, comparison, rows = self.belief, self.comparison, len(self.everywhere)
        accounts, found = replace(self.accounts, count=_WORLDS_A_ROW), np.zeros((2, rows))
        for chunk in np.array_split(np.arange(rows), -(-rows // _CHUNK_ROWS)):
            X, fold, predictions = (
                comparison.whole.X[chunk],
                comparison.fold_of_every_row[chunk],
                self.everywhere.take(chunk),
            )
            own_sizes = []
            for number, unknowns in accounts.worlds.items():
                view = belief.view(number, X, fold, predictions)
                # Each world takes a few of the errors' shapes, spread evenly, and the next world the ones after.
                step = view.shapes.shape[1] // _SHAPES_A_WORLD
                for place, own in enumerate(unknowns):
                    shapes = view.shapes[:, int((place * 0.618034 + 0.5) % 1 * step) :: step][view.band].T
                    centre, spread = view.moved(own)
                    sizes = np.abs(np.maximum(centre + spread * shapes, view.floor) - predictions.codes)
                    found[0, chunk] += np.mean(sizes > large, axis=0) / _WORLDS_A_ROW
                    own_sizes.append(sizes.mean(axis=0))
            found[1, chunk] = np.median(own_sizes, axis=0)  # As for the metrics: a few worlds have long tails.
        return found[0], found[1]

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
        view, labelled = self.view(number), self.known[subsample(self.known, _FITTED_ROWS)]
        unit = pd.factorize(self.rows.units[labelled])[0]  # The labels of one unit count as one.
        found = Likelihood(view.take(labelled), self.y[labelled], 1 / np.bincount(unit)[unit])
        if self.evidence.mean is None or self.is_complete:
            return found
        others = np.flatnonzero(np.isnan(self.y))
        weights, units = self.every_weight[self.positions[others]], count_units(self.rows.units[others])
        return replace(
            found, others=view.take(others), shares=weights / weights.sum(), mean=self.mean_of_others, units=units
        )
