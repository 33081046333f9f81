"""The target rows that figures are worked out on once there is evidence, whatever the task."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.evidence.departures import regions_of
from shiftgauge.belief.evidence.facts import Evidence
from shiftgauge.belief.evidence.reach import Selection, find_selection
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.metrics.predictions import Predictions


class Sampled:
    """A sample of the target, and more rows with and without a label to learn from.

    Attributes:
        everywhere: the model's outputs for the whole target.
    """

    evidence: Evidence
    everywhere: Predictions

    @property
    def comparison(self) -> Comparison:
        """The target beside its reference."""
        raise NotImplementedError

    @property
    def _sizes(self) -> tuple[int, int]:
        """The most rows of the sample, and the most labelled rows to learn from."""
        raise NotImplementedError

    @property
    def seed(self) -> int:
        """The call's."""
        return self.comparison.reference.settings.seed

    @cached_property
    def every_weight(self) -> Array:
        """How much each target row counts. One of a class that the source lacks is counted apart."""
        given = self.comparison.whole.weights
        weights = np.ones(len(self.everywhere)) if given is None else given.astype(float)
        weights[self.evidence.foreign] = 0
        return weights

    @cached_property
    def _is_foreign(self) -> Array:
        return np.isin(np.arange(len(self.everywhere)), self.evidence.foreign)

    @cached_property
    def _is_labelled(self) -> Array:
        return np.isin(np.arange(len(self.everywhere)), self.evidence.positions) | self._is_foreign

    @cached_property
    def _counted(self) -> Array:
        """The rows to sample from. Foreign ones are among them, or the labelled rows would not look random."""
        return np.flatnonzero((self.every_weight > 0) | self._is_foreign)

    @cached_property
    def unlabelled_share(self) -> float:
        """The share of the target's weight that has no label."""
        return float(self.every_weight[~self._is_labelled].sum() / self.every_weight.sum())

    @property
    def is_complete(self) -> bool:
        """Whether every row that counts has a label."""
        return not self.every_weight[~self._is_labelled].any()

    @cached_property
    def _samples(self) -> tuple[Array, Array]:
        order, (most, fitted) = generator(self.seed, "evidence", "rows").permutation(self._counted), self._sizes
        known = self._is_labelled[order]
        return order[:most], np.unique(np.concatenate([order[:most], order[known][:fitted], order[~known][:1000]]))

    @property
    def is_sampled(self) -> bool:
        """Whether the target is too large to work the figures out on all of it."""
        return len(self._samples[0]) < len(self._counted)

    @property
    def positions(self) -> Array:
        """The places of the rows that the worlds cover."""
        return self._samples[1]

    @cached_property
    def rows(self) -> Domain:
        """Those rows, without weight if they are only there to learn from."""
        weights = self.every_weight[self.positions] * np.isin(self.positions, self._samples[0])
        return replace(self.comparison.whole.take(self.positions), weights=weights)

    @cached_property
    def predictions(self) -> Predictions:
        """The model's outputs on them."""
        return self.everywhere.take(self.positions)

    @cached_property
    def selection(self) -> Selection:
        """How the labelled rows were chosen."""
        if not len(self.evidence.y):
            return Selection.at_random(len(self.positions))
        order = generator(self.seed, "evidence", "units").permutation(len(self.positions))
        alone, known = np.empty(len(order), bool), self._is_labelled[self.positions]
        alone[order] = ~pd.DataFrame({"unit": self.rows.units, "known": known}).iloc[order].duplicated()
        return find_selection(self.comparison.reference, self.rows.X, self.predictions, self._regions, known, alone)

    @cached_property
    def _regions(self) -> Array:
        return regions_of(self.comparison.reference.located(self.rows.X))
