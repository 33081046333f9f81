"""Equally likely labellings of a sample of the target."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, weights_of
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.label_model import DrawnLabels
from shiftgauge.tasks.labels import labelled


class Population(NamedTuple):
    """Every target row's prediction, weight and any label, where the draws are of a sample."""

    predictions: Predictions
    weights: Array
    evidence: Evidence


class Centre(NamedTuple):
    """An estimate goes this share of the way from the expected labels over all parameters to those at the modes."""

    share: float
    over_draws: Array
    at_modes: Array

    def take(self, rows: Array) -> "Centre":
        """For these rows."""
        return Centre(self.share, self.over_draws[..., rows], self.at_modes[..., rows])


@dataclass(frozen=True, eq=False)
class Draws:
    """What ``Belief.sample`` gives. Arrays have the rows last.

    Attributes:
        positions, rows: some target rows. One that is no part of the random sample has no weight in ``rows``.
        drawn: labels for them, as if none were known; None if all are.
        centre: sets the estimate, and not its interval.
        y: the known labels, as in ``tasks.labels``.
        own_weights: how much each row counts in the whole target.
        strata: a code for each row, alike for rows that were equally likely to be labelled.
        stacked_weight: the weight of the hypotheses that take the model's outputs into account.
        limits: by name, the least and the most that known means allow a metric of the whole target to be.
        has_known_means: whether the drawn labels were made to meet such means.
    """

    positions: Array
    rows: Domain
    predictions: Predictions
    drawn: DrawnLabels | None
    centre: Centre | None
    y: Array
    own_weights: Array
    strata: Array
    population: Population | None
    stacked_weight: float
    limits: Mapping[str, tuple[float, float]]
    has_known_means: bool

    @cached_property
    def weights(self) -> Array:
        """How much each row counts in the sample."""
        return weights_of(self.rows)

    @cached_property
    def known(self) -> Array:
        """Which rows have a label."""
        return labelled(self.y)

    @cached_property
    def labels(self) -> Array:
        """(labellings, rows): the drawn labels, with the known ones in their place."""
        return self.y[None] if self.drawn is None else self.with_known(self.drawn.labels, self.y)

    def expected(self, scorer: Scorer) -> Array:
        """The expected labels, with the known ones in their place."""
        real = scorer.as_expected(self.y)
        return real if self.drawn is None else self.with_known(self.drawn.expected, real)

    def central(self, scorer: Scorer) -> Array:
        """``expected``, but at the most probable parameters if the estimate is wholly so."""
        if self.drawn is None or self.centre is None or self.centre.share < 1 or self.centre.at_modes.ndim < 3:
            return self.expected(scorer)
        # Less than one, where some rows are of a class that the source lacks.
        total = self.drawn.expected.sum(axis=1, keepdims=True)
        return self.with_known(self.centre.at_modes * total, scorer.as_expected(self.y))

    def with_known(self, believed: Array, real: Array) -> Array:
        """The believed labels, with the real ones where they are known. If none is, they are not copied."""
        return np.where(self.known, real, believed) if self.known.any() else believed

    @property
    def unlabelled_share(self) -> float:
        """The share of the target's weight that has no label."""
        if self.population is not None:
            return self.population.evidence.unlabelled_share(self.population.weights)
        return float(np.average(~self.known, weights=self.weights))

    def alone(self) -> "Draws":
        """The sample as a target of its own, apart from the rows that it was drawn from."""
        return replace(self, population=None, limits={})

    def take(self, rows: Array) -> "Draws":
        """The same labellings of these rows, as a target of their own."""
        drawn = self.drawn and DrawnLabels(self.drawn.labels[:, rows], self.drawn.expected[..., rows])
        return replace(
            self.alone(),
            positions=self.positions[rows],
            rows=self.rows.take(rows),
            predictions=self.predictions.take(rows),
            drawn=drawn,
            centre=self.centre and self.centre.take(rows),
            y=self.y[rows],
            own_weights=self.own_weights[rows],
            strata=self.strata[rows],
        )
