"""The belief: a distribution over the target's labels, as a mixture of hypotheses with Gaussian parameters.

    p(labels) = sum over components c of  w_c  *  integral of  prod_i p_c(y_i | x_i, theta)  N(theta; m_c, S_c)

``update`` fits each component to the evidence by Laplace's method, and multiplies its weight by the evidence's
probability under it. ``sample`` draws components by weight, then parameters, then labels. It serves as the second
hypothesis of the paired hypotheses discrepancy (Lee et al. 2019), as a distribution.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy.special import softmax

from shiftgauge.belief import broken
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.components import (
    Component,
    at_modes,
    draw_parameters,
    given_means,
    normalised,
    prior_for,
    surprise_of,
    with_departures,
    without_drift,
)
from shiftgauge.belief.draws import Centre, Draws, Population
from shiftgauge.belief.selection import Selection, find_selection
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, weights_of
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.faults.base import ColumnFault
from shiftgauge.stats.folds import count_units
from shiftgauge.stats.laplace import laplace
from shiftgauge.tasks.base import Task
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.label_model import Design, DrawnLabels, Hypothesis, Posterior, RowsToDraw

CONCEPT_DRIFT = "concept drift"
# A hypothesis that is lighter than this is not worked out, so no evidence can bring it back.
_LIGHTEST = 1e-4
# The chance that a surprise in the kinds of row that were chosen for labelling leaves the others as they were.
_LOCAL_SURPRISE = 0.75
_DESCRIBED_ROWS, _DRAWS_A_ROW, _MODE_DRAWS = 20_000, 32, 128


class Designs(Protocol):
    """The hypotheses of a belief, and their designs."""

    @property
    def hypotheses(self) -> Sequence[Hypothesis]:
        """Each of them, by its number."""

    def __call__(self, positions: Array, wanted: Sequence[int]) -> list[Design]:
        """p(y | x, theta) for the rows at these positions, under each of the ``wanted`` hypotheses."""


@dataclass(frozen=True, eq=False)
class Belief:
    """What the target's labels probably are. Positions count every target row.

    Attributes:
        target: the rows that have features, which come first.
        predictions, weights: the model's outputs for every row, and how much each counts.
        sampled: the positions of a random sample of the rows that count, on which metrics are worked out.
        rows: those, and some more with and without a label to learn from.
        prior, components: the mixture before the evidence, and after it.
        selection: how the labelled ones among ``rows`` were chosen.
        surprise: how far the evidence was from what the prior expected, as ``surprise_of`` gives it.
    """

    comparison: Comparison
    target: Domain
    predictions: Predictions
    weights: Array
    designs: Designs
    sampled: Array
    rows: Array
    prior: Sequence[Component]
    components: Sequence[Component]
    evidence: Evidence
    selection: Selection
    surprise: float = 0.0

    @classmethod
    def of(
        cls,
        comparison: Comparison,
        target: Domain,
        predictions: Predictions,
        weights: Array | None,
        designs: Designs,
        prior: Sequence[Component],
    ) -> "Belief":
        """The belief before any evidence. Its sample prefers the compared rows, whose features are worked out."""
        reference = comparison.reference
        order = generator(reference.settings.seed, "belief", "rows").permutation(np.flatnonzero(weights_of(target)))
        order = order[np.argsort(~np.isin(order, comparison.rows), kind="stable")]
        rows = np.sort(order[: reference.budget.most_rows(len(reference.schema.classes))])
        if weights is None:
            weights = weights_of(target) if len(target) == len(predictions) else np.ones(len(predictions))
        evidence = Evidence.none(len(predictions), reference.source.y)
        selection = Selection.at_random(len(rows))
        start = prior_for(evidence, prior)
        return cls(comparison, target, predictions, weights, designs, rows, rows, prior, start, evidence, selection)

    @property
    def task(self) -> Task:
        """The task of the labels."""
        return self.comparison.reference.task

    def update(self, evidence: Evidence) -> "Belief":
        """The posterior given this evidence, which takes the place of any that the belief had."""
        start = prior_for(evidence, self.prior)
        belief = replace(self, evidence=evidence, components=start, rows=self._rows_for(evidence), surprise=0.0)
        belief = replace(belief, selection=belief._find_selection())
        if evidence.is_empty or (
            belief.is_complete and len({each.explanation.faults for each in self.hypotheses}) == 1
        ):
            return belief
        fitted = belief._fit_components()
        return replace(belief, components=fitted, surprise=surprise_of(fitted, start))

    def sample(self, rng: np.random.Generator, count: int | None = None) -> Draws:
        """Equally likely labellings of a sample of the target: the budget's number, or ``count``, a multiple of 4."""
        rows, y, known = self.rows, self.evidence.y[self.rows], self.evidence.labelled[self.rows]
        predictions, weights = self.predictions.take(rows), self.weights[rows]
        drawn = centre = None
        if not known.all():
            drawn, centre = self._draw_with_centre(count, rng)
            drawn = self.task.with_unseen_classes(drawn, predictions, y, weights, rng)
        limits = {}
        if self.evidence.means is not None:
            limits = self.task.known_limits(self.evidence.means, self.predictions, self.weights)
        is_whole = len(self.sampled) == np.count_nonzero(self.weights)
        return Draws(
            positions=rows,
            rows=replace(self.target.take(rows), weights=weights * np.isin(rows, self.sampled)),
            predictions=predictions,
            drawn=drawn,
            centre=centre,
            y=y,
            own_weights=weights,
            strata=self.selection.strata,
            population=None if is_whole else Population(self.predictions, self.weights, self.evidence),
            stacked_weight=sum(each.weight for each in self.components if self.hypotheses[each.hypothesis].is_stacked),
            limits=limits,
            has_known_means=self.evidence.means is not None,
        )

    def to_model(self, least_weight: float) -> list[Any]:
        """Each hypothesis of some weight as a component of a model that can be saved, at its posterior parameters.

        Its learners must have been fitted to the whole source, as ``adaptation`` does.
        """
        posteriors = self._posteriors(self.components, self.rows, self.comparison.reference.budget.draws // 2)
        least_weight = min(least_weight, max(each.weights.sum() for each in posteriors.values()))
        kept = {number: each for number, each in posteriors.items() if each.weights.sum() >= least_weight}
        return [self.hypotheses[number].to_component(each, self._rows_to_draw()) for number, each in kept.items()]

    @property
    def hypotheses(self) -> Sequence[Hypothesis]:
        """The hypotheses that the components belong to."""
        return self.designs.hypotheses

    @property
    def learners(self) -> tuple[str, ...]:
        """The names of the learners behind the explanations."""
        return tuple(dict.fromkeys(name for each in self.hypotheses for name in each.explanation.ensemble.members))

    @property
    def is_complete(self) -> bool:
        """Whether every row that counts has a label."""
        return not self.evidence.unlabelled_share(self.weights)

    @property
    def concept_drift(self) -> float:
        """The weight of a labelling rule that departs further than any explanation allows."""
        return 0.0 if self.is_complete else sum(each.weight for each in self.components if each.concept_drift)

    @property
    def explanation_weights(self) -> dict[str, float]:
        """Each explanation's weight by name, the heaviest first."""
        found: dict[str, float] = defaultdict(float)
        for each in () if self.is_complete else self.components:
            found[self._name_of(each)] += each.weight
        return dict(sorted(found.items(), key=lambda pair: -pair[1]))

    @property
    def faults(self) -> dict[ColumnFault, float]:
        """The chance of each fault that it allows for."""
        found: dict[ColumnFault, float] = defaultdict(float)
        for each in self.components:
            for fault in self.hypotheses[each.hypothesis].explanation.faults:
                found[fault] += each.weight
        return found

    def given(self, fault: ColumnFault, *, holds: bool = True) -> "Belief":
        """The belief if one of its faults is real, or is not."""
        own = [
            each for each in self.components if (fault in self.hypotheses[each.hypothesis].explanation.faults) == holds
        ]
        return replace(self, components=normalised(own))

    def components_of(self, explanation: str) -> list[Component]:
        """Those of one of the names in ``explanation_weights``."""
        return [each for each in self.components if self._name_of(each) == explanation]

    def describe(self, positions: Array) -> Array:
        """``Task.describe_rows`` for the rows at these positions, without the evidence."""
        return np.concatenate(
            [self.task.describe_rows(each) for _, each in self._in_chunks(without_drift(self.prior), positions, 0)]
        )

    def expected(self, positions: Array) -> Array:
        """``Task.describe_rows`` given the evidence, with the rows last as in expected labels."""
        parts = self._in_chunks(self.components, positions, 0)
        return np.concatenate([self.task.describe_rows(each) for _, each in parts]).T[None]

    def row_errors(self, source_losses: Array) -> dict[str, Array]:
        """``Task.row_errors`` for every row that has features."""
        parts = [
            self.task.row_errors(posteriors, self.predictions.take(rows), self.evidence.y[rows], source_losses)
            for rows, posteriors in self._in_chunks(self.components, np.arange(len(self.target)), _DRAWS_A_ROW)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _name_of(self, component: Component) -> str:
        explanation = self.hypotheses[component.hypothesis].explanation
        return CONCEPT_DRIFT if component.concept_drift else broken.NAME if explanation.faults else explanation.name

    # The steps of update

    def _rows_for(self, evidence: Evidence) -> Array:
        if evidence.is_empty:
            return self.sampled
        reference = self.comparison.reference
        counts = weights_of(self.target) > 0
        counting = np.flatnonzero(counts | evidence.labelled[: len(counts)] if evidence.is_separate else counts)
        order = generator(reference.settings.seed, "evidence", "rows").permutation(counting)
        known = evidence.labelled[order]
        most = reference.budget.most_labels(len(reference.schema.classes))
        rest = order[~known][: max(most // 2 - np.count_nonzero(~evidence.labelled[self.sampled]), 0)]
        return np.unique(np.concatenate([self.sampled, order[known][:most], rest]))

    def _find_selection(self) -> Selection:
        known = self.evidence.labelled[self.rows]
        if known.all() or not known.any():
            return Selection.at_random(len(self.rows))
        predictions = None if self.evidence.is_separate else self.predictions.take(self.rows)
        return find_selection(self.comparison, self.target.take(self.rows), predictions, known)

    def _fit_components(self) -> list[Component]:
        reference, evidence, units = self.comparison.reference, self.evidence, self.target.units[self.rows]
        most = reference.budget.most_labels(len(reference.schema.classes))
        to_draw = self._rows_to_draw()
        labelled = np.flatnonzero(np.isin(self.rows, evidence.positions))
        others = np.flatnonzero(to_draw.weights)
        independent = count_units(units[others]) * int(np.sum(~evidence.labelled)) // max(len(others), 1)
        labelled = labelled[subsample(labelled, most)]
        others = others[subsample(others, most // 2)]
        unit = pd.factorize(units[labelled])[0]
        y, counts = evidence.y[self.rows[labelled]], 1 / np.bincount(unit)[unit]  # The labels of one unit count as one.

        fitted, log_weights = [], []
        for number, design in self._designs(self.components, self.rows).items():
            log_likelihood = partial(design.take(labelled).log_likelihood, y=y, weights=counts)
            unlabelled, start = design.take(others), None
            for component in (each for each in self.components if each.hypothesis == number):
                posterior, log_evidence = component.parameters, 0.0
                if len(y):
                    posterior, log_evidence = laplace(log_likelihood, posterior, start)
                    start = posterior.mean
                if to_draw.means is not None:
                    shares = to_draw.weights[others] / to_draw.weights[others].sum()
                    posterior, log_mass = given_means(posterior, unlabelled, to_draw.means, shares, independent)
                    log_evidence += log_mass
                fitted.append(component._replace(parameters=posterior))
                log_weights.append(np.log(component.weight) + log_evidence)
        return [
            each._replace(weight=weight) for each, weight in zip(fitted, softmax(log_weights).tolist(), strict=True)
        ]

    # The steps of sample

    def _rows_to_draw(self) -> RowsToDraw:
        weights = self.weights[self.rows] * ~self.evidence.labelled[self.rows]
        means = None
        if self.evidence.means is not None and weights.any():
            means = self.task.unlabelled_means(self.evidence, self.predictions, self.weights, self.rows[weights > 0])
        return RowsToDraw(pd.factorize(self.target.units[self.rows])[0], weights, means)

    def _draw(self, components: Sequence[Component], count: int | None, rng: np.random.Generator) -> DrawnLabels:
        reference = self.comparison.reference
        posteriors = self._posteriors(components, self.rows, (count or reference.budget.draws) // 2)
        return self.task.draw_labels(reference, list(posteriors.values()), self._rows_to_draw(), rng)

    def _draw_with_centre(self, count: int | None, rng: np.random.Generator) -> tuple[DrawnLabels, Centre]:
        def draw(components: Sequence[Component]) -> tuple[Array, ...]:
            return *self._draw(components, count, rng), self._draw(at_modes(components), _MODE_DRAWS, rng).expected

        parts = draw(self.components)
        if self.selection.unreached.any() and self.evidence.means is None:
            unreached = rng.random(len(self.rows)) < self.selection.unreached
            parts = tuple(np.where(unreached, *pair) for pair in zip(draw(self._for_unreached()), parts, strict=True))
        labels, expected, at_the_modes = parts
        share = self.task.share_at_modes(self.comparison.statistics.separation)
        return DrawnLabels(labels, expected), Centre(share, expected, at_the_modes)

    def _for_unreached(self) -> list[Component]:
        """Rows that no label speaks for may depart from the labelled ones as far as a target may from its source.

        If those are of another kind, and show a surprising departure, it probably holds for their kind alone.
        """
        departed = with_departures(self.components, prior_for(self.evidence, self.prior))
        local = _LOCAL_SURPRISE * self.surprise * self.selection.by_kind
        mixture = (departed, 1 - local), (without_drift(self.prior), local)
        return [each._replace(weight=share * each.weight) for own, share in mixture if share for each in own]

    def _designs(self, components: Sequence[Component], positions: Array) -> dict[int, Design]:
        weights = np.bincount([each.hypothesis for each in components], [each.weight for each in components])
        wanted = np.flatnonzero(weights >= _LIGHTEST).tolist()
        designs = (each.supporting(self.evidence) for each in self.designs(positions, wanted))
        return dict(zip(wanted, designs, strict=True))

    def _posteriors(self, components: Sequence[Component], positions: Array, count: int) -> dict[int, Posterior]:
        """By hypothesis, with ``count`` draws of the parameters in all."""
        designs = self._designs(components, positions)
        components = [each for each in components if each.hypothesis in designs]
        weights = np.array([each.weight for each in components]) / sum(each.weight for each in components)
        draws = draw_parameters([each.parameters for each in components], weights, count)
        found = {}
        for number, design in designs.items():
            own = [place for place, each in enumerate(components) if each.hypothesis == number]
            modes = np.array([components[place].parameters.mean for place in own])
            found[number] = Posterior(design, weights[own], modes, np.concatenate([draws[place] for place in own]))
        return found

    def _in_chunks(
        self, components: Sequence[Component], positions: Array, count: int
    ) -> Iterator[tuple[Array, list[Posterior]]]:
        for rows in np.array_split(positions, -(-len(positions) // _DESCRIBED_ROWS)):
            yield rows, list(self._posteriors(components, rows, count).values())
