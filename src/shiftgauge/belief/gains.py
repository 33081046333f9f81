"""Each model's gain over the first: the difference of their metric on the same drawn labellings.

Far from the source's rows, the learners and the stack extrapolate, and favour the model that does so in their way. So
with the chance 1 - exp(-distance / ``Task.judging_distance``), the gain that the source shows is taken to carry over,
except as far as a model follows a fault. The distance is that of the rows with their faults undone.
Labels weaken that as they do any prior mean: by the posterior's variance over the prior's.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.draws import Centre, Draws
from shiftgauge.belief.estimate import interval_of
from shiftgauge.belief.inference import once_mended
from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.types import Array
from shiftgauge.metrics.counts import ratio
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer


def metric_values(scorer: Scorer, models: Sequence[Predictions], labels: Array, weights: Array | None = None) -> Array:
    """(labellings, models): a single metric."""
    return np.column_stack([scorer(each, labels, weights)[:, 0] for each in models])


def drawn_values(scorer: Scorer, models: Sequence[Predictions], draws: Draws) -> Array:
    """``metric_values`` on the draws, from predictions for the whole target. If all rows have labels, on every one."""
    if draws.population is not None and not draws.unlabelled_share:
        rows = np.flatnonzero(draws.population.weights)
        labels, weights = draws.population.evidence.y[None, rows], draws.population.weights[rows]
        return metric_values(scorer, [each.take(rows) for each in models], labels, weights)
    return metric_values(scorer, [each.take(draws.positions) for each in models], draws.labels, draws.weights)


def gains_of(scorer: Scorer, values: Array) -> Array:
    """From ``metric_values``, how much better each model is than the first."""
    return np.asarray(scorer.metric.worse(values[..., :1], values)) + 0.0


class Change(NamedTuple):
    """A metric for two sets of predictions, and how much better the second is, all on the same labellings."""

    before: Estimate
    after: Estimate
    gain: Estimate


def estimate_change(
    scorer: Scorer, labels: Array, before: Predictions, after: Predictions, weights: Array | None = None
) -> Change:
    """From equally likely labellings of the rows."""
    values = metric_values(scorer, [before, after], labels, weights)
    gain = summarised(gains_of(scorer, values)[:, 1])
    is_same = after is before or (
        before.scores is None and after.scores is None and np.array_equal(before.values, after.values)
    )
    return Change(
        summarised(values[:, 0]), summarised(values[:, 1]), Estimate(0.0, 0.0, 0.0, LEVEL, "exact") if is_same else gain
    )


def at_modes(change: Change, scorer: Scorer, before: Predictions, centre: Centre | None) -> Change:
    """Both values moved as ``estimate`` moves that of the first predictions. The gain and the intervals stay."""
    if centre is None:
        return change
    share, *expected = centre
    over_draws, likeliest = (float(scorer.under(before, each, None)[0]) for each in expected)

    def moved(found: Estimate) -> Estimate:
        value = float(np.clip(found.value + share * (likeliest - over_draws), *scorer.metric.limits))
        return replace(found, value=value, low=min(found.low, value), high=max(found.high, value))

    return Change(moved(change.before), moved(change.after), change.gain)


def summarised(gains: Array) -> Estimate:
    """One model's equally likely gains as their mean and interval."""
    return interval_of(float(gains.mean()), gains, "empirical")


def share_struck(prior: Belief, following: Array) -> float:
    """The mean of ``faults_followed`` under the prior."""
    return float(sum(each.weight * following[each.hypothesis] for each in prior.components))


def carry_over_chance(prior: Belief, following: Array) -> float:
    """As in the formula above, from ``joint_prior`` and its ``faults_followed``."""
    struck = share_struck(prior, following)
    distance = max(once_mended(prior).statistics.distance, 0)
    return float((1 - struck) * (1 - np.exp(-distance / prior.task.judging_distance)))


def carried_over(gains: Array, prior: Array, on_source: Array, chance: float, rng: np.random.Generator) -> Array:
    """The gains, of which this share is moved as far as takes the ``prior`` ones to the source's."""
    move = (on_source - prior.mean(axis=0)) * np.minimum(ratio(gains.var(axis=0), prior.var(axis=0)), 1)
    return gains + np.outer(rng.permutation(len(gains)) + 0.5 < chance * len(gains), move)


def chances_of_best(gains: Array) -> Array:
    """The share of the labellings in which each model is best. Models that tie share one.

    >>> chances_of_best(np.array([[0, 0.1, 0.1], [0, -0.1, -0.2]])).tolist()
    [0.5, 0.25, 0.25]
    """
    is_best = gains == gains.max(axis=1, keepdims=True)
    return np.asarray(np.mean(is_best / is_best.sum(axis=1, keepdims=True), axis=0))
