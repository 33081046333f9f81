"""Correcting a frozen belief for a target: by how its rows have moved, by labelled rows, and by a known mean."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from shiftgauge.belief.constants import WORTH_IN_LABELS
from shiftgauge.belief.explanations.explanation import Explanation
from shiftgauge.belief.numbers.accounts import WORLDS, Accounts
from shiftgauge.belief.numbers.belief import NumberBelief
from shiftgauge.belief.numbers.frozen import FrozenBelief, Voice
from shiftgauge.belief.numbers.posterior import Likelihood
from shiftgauge.belief.numbers.view import SHIFT
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.registry import learner_class
from shiftgauge.methods.scaling import subsample
from shiftgauge.stats.folds import FOLDS, count_units

# An explanation with less weight than this is not worth running the learners again for.
_LEAST_VOTE = 0.1
# From so many labels on, learners are fitted to what the unknowns leave of their errors.
_ENOUGH_TO_LEARN, _FITTED_ROWS = 60, 3000


def corrected(
    model: FrozenBelief, belief: NumberBelief, labelled: LabelledDomain | None, mean: float | None, *, explained: bool
) -> tuple[FrozenBelief, list[str]]:
    """The model, and the name of each of its voices.

    Args:
        explained: whether the explanations may move it. If not, only evidence does, and the rest widens its intervals.
    """
    target, silent = belief.comparison.target, labelled is None and mean is None
    priors = belief.priors
    if not explained:
        priors = [p._replace(centre=np.append(0 * p.centre[:-1], p.centre[-1])) for p in priors if not p.explanation]
    if min(mean or 0, 0 if labelled is None else labelled.y.min()) < 0:
        model = model.without_floor()
    reading = cache(lambda number: reading_of(belief.explanations[number], target.X) if number else np.empty(0))

    def likelihood(number: int) -> Likelihood:
        others = model.view(reading(number), target.X[subsample(target.X, 10_000)])
        found = Likelihood(others.take(np.arange(0)), np.empty(0), np.empty(0))
        if labelled is not None:
            some = labelled.take(subsample(labelled.X, _FITTED_ROWS))
            unit = pd.factorize(some.units)[0]
            found = Likelihood(model.view(reading(number), some.X), some.y, 1 / np.bincount(unit)[unit])
        shares = np.full(len(others.centre), 1 / len(others.centre))
        units = count_units(target.units)
        return found if mean is None else replace(found, others=others, shares=shares, mean=mean, units=units)

    worlds = Accounts.of(priors, None if silent else likelihood).worlds
    weights = {number: len(own) for number, own in worlds.items() if len(own) >= _LEAST_VOTE * WORLDS}
    votes = weights
    if silent:  # A sensor's offset and a new population look alike, and to undo the wrong one would do great harm.
        worlds |= Accounts.of([each for each in priors if not each.explanation]).worlds
        votes, weights = {0: 1}, {0: 0} | weights
    voices = [
        Voice(
            np.array(votes.get(number, 0) / sum(votes.values())),
            np.array(weight / sum(weights.values())),
            reading(number),
            (own := worlds[number]).mean(axis=0),
            # The far ends are a changed rule's, which a standard deviation would make too much of.
            np.cov(np.clip(own, *np.quantile(own, [0.025, 0.975], axis=0)).T),
        )
        for number, weight in weights.items()
    ]
    model = replace(model, voices=voices)
    if labelled is not None:
        model = _with_errors_learnt(model, labelled, belief.comparison.reference.settings)
    if mean is not None:
        model = _with_mean(model, target.X, mean)
    return model, [belief.explanations[number].name for number in weights]


def reading_of(explanation: Explanation, X: Array) -> Array:
    """(2, features): the line that comes closest, in each feature, to how the explanation reads these rows."""
    given, read = np.ma.masked_invalid(X.astype(float)), np.ma.masked_invalid(explanation.read(X).astype(float))
    variance = given.var(axis=0).filled(0)
    together = ((given - given.mean(axis=0)) * (read - read.mean(axis=0))).mean(axis=0).filled(0)
    same = (given == read).filled(True).all(axis=0)
    gain = np.where(same, 1, together / np.where(variance > 0, variance, 1))
    return np.array([gain, np.where(same, 0, (read.mean(axis=0) - gain * given.mean(axis=0)).filled(0))])


def _with_mean(model: FrozenBelief, X: Array, mean: float) -> FrozenBelief:
    """The last step to predictions that have just this mean."""
    for _ in range(3):
        centre, shift = model(X), np.eye(len(model.voices[0].unknowns))[SHIFT]
        further = replace(model, voices=[v._replace(unknowns=v.unknowns + shift / 10) for v in model.voices])
        if abs(slope := 10 * np.mean(further(X) - centre)) > 0:
            step = shift * np.clip((mean - centre.mean()) / slope, -1, 1)
            model = replace(model, voices=[v._replace(unknowns=v.unknowns + step) for v in model.voices])
    return model


def _with_errors_learnt(model: FrozenBelief, labelled: LabelledDomain, settings: Settings) -> FrozenBelief:
    """Learners of the errors that are left, as far as held-out labels bear them out; and those errors' own shape."""
    labelled = labelled.take(subsample(labelled.X, settings.most_rows(labelled.X)))
    centre, spread, *_ = model.described(labelled.X)
    errors, count, additions = labelled.y - centre, count_units(labelled.units), list[Predictor]()
    fold = pd.factorize(labelled.units)[0] % FOLDS
    for name in ("linear", "trees") if count >= _ENOUGH_TO_LEARN else ():
        parts = [fold != each for each in (*range(FOLDS), None)]
        problems = [Problem(labelled.X[rows], errors[rows], 1, (labelled.X.shape[1],)) for rows in parts]
        learner = learner_class(name, REGRESSION)
        fits = fit_all([(settings.learner(learner, len(errors), name, "errors"), problem) for problem in problems])
        *copies, whole = (replace(each._predictor, floor=None) for each in fits)
        held_out = np.empty(len(errors))
        for each, copy in enumerate(copies):
            held_out[fold == each] = copy.logits(labelled.X[fold == each])[:, 0]
        # The least-squares share, less its standard error.
        size = np.linalg.norm(held_out) + 1e-300
        share = float(np.clip((held_out @ errors - np.linalg.norm(held_out * errors)) / size / size, 0, 1))
        if share:
            additions.append(replace(whole, temperature=whole.temperature / share, offset=whole.offset * share))
            errors = errors - share * held_out
    shapes, say = model.footing.shapes, count / (count + WORTH_IN_LABELS)
    seen = np.quantile(errors / spread, (np.arange(shapes.shape[1]) + 0.5) / shapes.shape[1], method="weibull")
    return replace(model, additions=additions, footing=replace(model.footing, shapes=shapes + say * (seen - shapes)))
