"""Scoring sources by PHD (Lee et al. 2019), with all the sources' beliefs as the second hypothesis.

A model against its own belief alone favours a source that is merely easy, such as one with two classes of ten. So with
L[j, k] the loss of source k's model under source j's belief, and g(x) = log(x + the usual loss),

    g(score[k]) = sum over j of  w[j] * g(L[j, k])  +  level

The level gives the best source the least loss that the beliefs expect, sum over j of w[j] * min over k of g(L[j, k]).
It and the logarithm keep a far source, to which every other model looks wildly wrong, from deciding the scores.

A loss is how far the metric falls short of a perfect model's, and a belief scores the models as in ``compare``.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.gains import drawn_values
from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.workflows.ranking.candidate import CandidateSource

# A source of so many rows, just like the target, is as uncertain as a huge one that a classifier can always tell apart.
_FEW_ROWS = 100
# What is left of an unfit source's weight, so that they still count if all are unfit.
_UNFIT_WEIGHT = 1e-4


def consensus_scores(candidates: Sequence[CandidateSource], unfit: Sequence[bool], scorer: Scorer) -> list[Estimate]:
    """The estimated target loss of each source's model, by the scorer's one metric."""
    judged = [_losses_under(each, candidates, scorer) for each in candidates]
    losses, variances = np.stack([own for own, _ in judged], axis=1)
    floor = 1e-12 * losses.max() + 1e-100
    weights = np.array([_precision(each.comparison) for each in candidates]) * np.where(unfit, _UNFIT_WEIGHT, 1)
    weights *= _agreement(candidates, np.median([own for _, own in judged]) + floor)
    weights /= weights.sum()
    usual = weights @ np.diag(losses) + floor
    logs = np.log(losses + usual)
    leads = logs - (logs @ weights)[:, None]
    centre = weights @ logs.min(axis=1) + weights @ leads - np.min(weights @ leads)
    disagreement = weights @ (leads - weights @ leads) ** 2 * (weights @ weights)
    sampling = weights @ (variances / (losses + usual) ** 2)
    half_widths = ndtri((1 + LEVEL) / 2) * np.sqrt(disagreement + sampling)
    most = np.abs(np.subtract(scorer.metric.limits, scorer.metric.best)).max()
    intervals = np.clip(np.exp(centre + np.outer([0, -1, 1], half_widths)) - usual, 0, most)
    return [Estimate(value, low, high, LEVEL, "approximate") for value, low, high in intervals.T.tolist()]


def _precision(comparison: Comparison) -> float:
    """Large sources near the target count most. A small one only seems near, since its shift cannot be seen."""
    shift = max(comparison.statistics.separation, 0) + max(comparison.target_distance, 0)
    return (np.sqrt(_FEW_ROWS / comparison.units[0]) + shift) ** -4


def _agreement(candidates: Sequence[CandidateSource], usual_loss: float) -> Array:
    """Near 0 for a source whose model is far from most others: its labels follow another rule, and it is outvoted."""
    task, rows = candidates[0].reference.task, candidates[0].comparison.rows
    predictions = [each.model.everywhere.values[rows] for each in candidates]
    apart = np.median([[task.losses(own, other).mean() for other in predictions] for own in predictions], axis=1)
    return (1 + (apart - apart.min()) / usual_loss) ** -2


def _losses_under(judge: CandidateSource, candidates: Sequence[CandidateSource], scorer: Scorer) -> tuple[Array, float]:
    """(2, models) of each one's loss and its sampling variance; and the error rate or MAE of the judge's own model.

    They are medians over the draws, a few of which are wild. Two labellings in a row differ by chance alone.
    """
    draws = judge.belief.sample(generator(judge.reference.settings.seed, "consensus"))
    values = drawn_values(scorer, [each.model.everywhere for each in candidates], draws)
    losses = scorer.metric.worse(values, scorer.metric.best)
    variances = (np.median(np.abs(losses[::2] - losses[1::2]), axis=0) / ndtri(0.75)) ** 2 / 2
    own = judge.reference.task.losses(draws.predictions.values, draws.labels).mean(axis=1)
    return np.array([np.median(losses, axis=0), variances]), float(np.median(own))
