"""Each explanation as a voice that can be saved: a sum of views, applied to learners fitted to the whole source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.special import expit

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.constants import LEAST_FOR_NEW_ROWS
from shiftgauge.belief.explanations import clusters, drift, faults, shares
from shiftgauge.belief.saved.blend import Blend
from shiftgauge.belief.saved.reading import reading_as
from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Predictor
from shiftgauge.stats.stacking import Stack, fit_stack

# A predictor, or the number of a view of the user's model.
View = Predictor | int


@dataclass(frozen=True, eq=False)
class Voice:
    """One account of the target's labels: its log-odds are each view times its term, plus the intercepts."""

    name: str
    weight: float
    terms: Mapping[View, float]
    intercepts: Array | float = 0.0

    def plus(self, other: "Voice", times: float) -> "Voice":
        """The same with a multiple of another's log-odds added."""
        views = dict.fromkeys([*self.terms, *other.terms])
        terms = {view: self.terms.get(view, 0) + times * other.terms.get(view, 0) for view in views}
        return replace(self, terms=terms, intercepts=self.intercepts + times * other.intercepts)

    def moved(self, slope: float, shifts: Array | float) -> "Voice":
        """The same with its log-odds times a slope, plus a shift."""
        terms = {view: slope * term for view, term in self.terms.items()}
        return replace(self, terms=terms, intercepts=slope * self.intercepts + shifts)


def voices_of(belief: Belief, plain: Voice, linear: Predictor, followers: Mapping[str, Predictor]) -> list[Voice]:
    """The belief's explanations with their weights. The first is ``plain``, the unadapted model, as it is.

    Args:
        linear: has half the say on drifted rows, as a line goes on where trees stop.
        followers: learners that follow the target's clusters. Vectors move as a whole, so these speak for every
            explanation by which they moved.
    """
    X, found, moved = belief.comparison.target.X, [], 0.0
    for each, weight in zip(belief.explanations, belief.weights.sum(axis=(1, 2)).tolist(), strict=True):
        if each.name == clusters.NAME or (followers and each.name in (drift.NAME, faults.NAME)):
            moved += weight
            continue
        terms = (plain.plus(Voice("", 0, {linear: 1}), 1).moved(0.5, 0) if each.name == drift.NAME else plain).terms
        if (read := each.read(X)) is not X:
            terms = {reading_as(cast(Predictor, member), X, read): term for member, term in terms.items()}
        found.append(Voice(each.name, weight, terms, each.offset))
    found += [Voice(name, moved / len(followers), {follower: 1.0}) for name, follower in followers.items()]
    first, *others = normalised_weights(found)
    # Other rows that are just what new class shares would give are those shares.
    passed = first.weight * belief.comparison.problem.shares.accounted**2
    others = [replace(each, weight=each.weight + passed * (each.name == shares.NAME)) for each in others]
    first = replace(first, weight=first.weight - passed)
    scale = min(1.0, (1 - LEAST_FOR_NEW_ROWS) / max(1 - first.weight, 1e-9))
    others = [replace(each, weight=each.weight * scale) for each in others]
    return [replace(first, weight=max(first.weight, LEAST_FOR_NEW_ROWS)), *others]


def beside(own: Voice, plain: Array, views: Array, y: Array, units: int) -> Stack:
    """The stack of our model and the user's on held-out source rows, as far as it is likelier than ``own`` alone.

    Each weight costs what the Bayesian information criterion asks, so a few rows do not overrule a good model.
    """
    terms = np.array([0.0, *(own.terms.get(view, 0.0) for view in range(len(views)))])
    every, alone = [plain, *views], Stack(terms, own.intercepts + np.zeros(plain.shape[1]))
    both = fit_stack(every, y, np.eye(len(every))[0].tolist())
    lead = units * np.mean((both(every) - alone(every))[np.arange(len(y)), y])
    say = expit(lead - (len(every) + plain.shape[1] - 1) * np.log(units) / 2)
    return Stack(terms + say * (both.weights - terms), alone.intercepts + say * (both.intercepts - alone.intercepts))


def heeding(voices: Sequence[Voice], plain: Voice, stack: Stack, trust: float) -> list[Voice]:
    """Each voice, plus what the user's model adds to ``plain`` by this stack of the two, as far as it is trusted."""
    own, *theirs = stack.weights.tolist()
    news = Voice("", 0.0, dict(enumerate(theirs)), stack.intercepts).plus(plain, own - 1)
    return [each.plus(news, trust) for each in voices]


def normalised_weights(voices: Sequence[Voice]) -> list[Voice]:
    """The same with weights that sum to one."""
    total = sum(each.weight for each in voices)
    return [replace(each, weight=each.weight / total if total else 1 / len(voices)) for each in voices]


def blend_of(voices: Sequence[Voice], given: int, gains: Array) -> Blend:
    """Their vote by weight, with so many views of the user's model."""
    predictors = tuple(dict.fromkeys(view for each in voices for view in each.terms if isinstance(view, Predictor)))
    views: list[View] = [*predictors, *range(given)]
    return Blend(
        predictors,
        np.array([[each.terms.get(view, 0.0) for view in views] for each in voices]),
        np.array([each.intercepts + np.zeros(len(gains)) for each in voices]),
        np.array([each.weight for each in voices]),
        gains,
    )
