"""Each explanation as a component that can be saved: a sum of the logits of learners fitted to the whole source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.special import expit, softmax

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations import label_shift
from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Predictor
from shiftgauge.stats.stacking import Stack, fit_stack
from shiftgauge.tasks.classification.design import Layout, LogitDesign
from shiftgauge.tasks.classification.mixture import ClassMixture
from shiftgauge.tasks.classification.prevalence import within_prevalence
from shiftgauge.tasks.constants import LEAST_FOR_COVARIATE_SHIFT
from shiftgauge.tasks.label_model import ExplainedRows, Hypothesis, Posterior, RowsToDraw

# A predictor, or the number of one of the features that ``OutputEncoder`` makes of the user's model.
Feature = Predictor | int


@dataclass(frozen=True, eq=False)
class ClassComponent:
    """One hypothesis about the target's labels: its log-odds are each feature times its term, plus the intercepts.

    Attributes:
        clause: what it holds, as a part of a sentence.
    """

    name: str
    weight: float
    terms: Mapping[Feature, float]
    intercepts: Array | float = 0.0
    clause: str = ""

    def plus(self, other: "ClassComponent", times: float) -> "ClassComponent":
        """This one with a multiple of another's log-odds added."""
        features = dict.fromkeys([*self.terms, *other.terms])
        terms = {each: self.terms.get(each, 0) + times * other.terms.get(each, 0) for each in features}
        return replace(self, terms=terms, intercepts=self.intercepts + times * other.intercepts)

    def moved(self, slope: float, shifts: Array | float) -> "ClassComponent":
        """This one with its log-odds times a slope, plus a shift."""
        terms = {feature: slope * term for feature, term in self.terms.items()}
        return replace(self, terms=terms, intercepts=slope * self.intercepts + shifts)


@dataclass(frozen=True, eq=False)
class SavedHypothesis(Hypothesis):
    """Its rows' features are its component's log-probabilities."""

    component: ClassComponent
    layout: Layout

    def design(self, rows: ExplainedRows) -> LogitDesign:
        return LogitDesign.of(self.layout, rows.features, rows.predictions.values, rows.basis)

    def to_component(self, posterior: Posterior, rows: RowsToDraw) -> ClassComponent:
        """It takes the expected slope and shifts, and then whatever shifts meet a known prevalence."""
        layout, mean, base = self.layout, posterior.mean, posterior.design.base
        slope = float(np.average(layout.factor(posterior.modes)[:, 0], weights=posterior.weights))
        steepness = np.average(layout.steepness(posterior.modes)[:, 0], weights=posterior.weights)
        shifts = (1 - steepness) * layout.pivot[:, 0].astype(float)
        shifts[layout.shifted] += layout.scale * layout.part(mean, "shift")
        if rows.means is not None:
            before = softmax(slope * base + shifts[:, None], axis=0) + 1e-12
            shifts += np.log(within_prevalence(before[None], rows.means, rows.weights)[0] / before).mean(axis=1)
        return replace(self.component.moved(slope, shifts), weight=float(posterior.weights.sum()))


def components_of(
    comparison: Comparison,
    hypotheses: Sequence[Hypothesis],
    plain: ClassComponent,
    linear: Predictor,
    followers: Sequence[ClassComponent],
) -> list[ClassComponent]:
    """The belief's explanations with their weights. The first is ``plain``, the unadapted model, as it is.

    Args:
        linear: has half the weight in an explanation that extrapolates.
        followers: self-trained learners, which stand for the explanation that has one of its own.
    """
    found, moved = [], 0.0
    for each in dict.fromkeys(hypothesis.explanation for hypothesis in hypotheses):
        weight = sum(prior.weight for own in hypotheses if own.explanation is each for prior in own.priors)
        if each.ensemble is not comparison.reference.ensemble:
            moved += weight
            continue
        own = plain.plus(ClassComponent("", 0, {linear: 1}), 1).moved(0.5, 0) if each.extrapolates else plain
        terms = own.terms
        if (transform := each.transform) is not None:
            terms = {replace(cast(Predictor, member), transform=transform): term for member, term in terms.items()}
        found.append(ClassComponent(each.name, weight, terms, each.log_prior_ratio, each.clause))
    found += [replace(each, weight=moved / len(followers), clause="the classes have drifted") for each in followers]
    first, *others = normalised_weights(found)
    # A covariate shift that is just what a new prevalence would give is taken for that.
    passed = first.weight * comparison.problem.shares.accounted**2
    others = [replace(each, weight=each.weight + passed) if each.name == label_shift.NAME else each for each in others]
    kept = max(first.weight - passed, LEAST_FOR_COVARIATE_SHIFT)
    scale = min(1.0, (1 - kept) / max(1 - first.weight + passed, 1e-9))
    return [replace(first, weight=kept), *(replace(each, weight=each.weight * scale) for each in others)]


def stack_beside(own: ClassComponent, plain: Array, features: Array, y: Array, units: int) -> Stack:
    """The stack of our model and the user's on held-out source rows, as far as it is likelier than ``own`` alone.

    Each weight costs what the Bayesian information criterion asks, so a few rows do not overrule a good model.
    """
    terms = np.array([0.0, *(own.terms.get(number, 0.0) for number in range(len(features)))])
    every = [plain, *features]
    alone = Stack(terms, own.intercepts + np.zeros(plain.shape[1]))
    both = fit_stack(every, y, np.eye(len(every))[0].tolist())
    lead = units * np.mean((both(every) - alone(every))[np.arange(len(y)), y])
    chance = expit(lead - (len(every) + plain.shape[1] - 1) * np.log(units) / 2)
    intercepts = alone.intercepts + chance * (both.intercepts - alone.intercepts)
    return Stack(terms + chance * (both.weights - terms), intercepts)


def with_users_model(
    components: Sequence[ClassComponent], plain: ClassComponent, stack: Stack, trust: float, can_judge: float
) -> list[ClassComponent]:
    """Each one, plus what the user's model adds to ``plain`` by this stack of the two, as far as it is trusted.

    What a component changes in ``plain`` is a change in the user's model only if our learners ``can_judge`` that. If
    not, it counts as much as they do in the stack.
    """
    own, *theirs = stack.weights.tolist()
    added = ClassComponent("", 0.0, dict(enumerate(theirs)), stack.intercepts).plus(plain, own - 1)
    discount = trust * (1 - can_judge) * max(1 - own, 0)
    return [
        each.plus(added, trust).plus(replace(each, intercepts=0.0).plus(plain, -1), -discount) for each in components
    ]


def normalised_weights(components: Sequence[ClassComponent]) -> list[ClassComponent]:
    """The components with weights that sum to one."""
    total = sum(each.weight for each in components)
    return [replace(each, weight=each.weight / total if total else 1 / len(components)) for each in components]


def mixture_of(components: Sequence[ClassComponent], given: int, gains: Array) -> ClassMixture:
    """Their vote by weight, with so many features of the user's model."""
    predictors = tuple(dict.fromkeys(own for each in components for own in each.terms if isinstance(own, Predictor)))
    features: list[Feature] = [*predictors, *range(given)]
    return ClassMixture(
        predictors,
        np.array([[each.terms.get(feature, 0.0) for feature in features] for each in components]),
        np.array([each.intercepts + np.zeros(len(gains)) for each in components]),
        np.array([each.weight for each in components]),
        gains,
    )
