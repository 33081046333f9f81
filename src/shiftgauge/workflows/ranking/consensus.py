"""Scoring sources by PHD (Lee et al. 2019), with all the sources' beliefs as the second hypothesis.

A model against its own belief alone favours a source that is merely easy, such as one with two classes of ten. So with
L[j, k] the loss of source k's model under source j's belief, and g(x) = log(x + the usual loss),

    g(score[k]) = sum over j of  w[j] * g(L[j, k])  +  level

The level gives the best source the loss that the beliefs expect of their own models, sum over j of w[j] * g(L[j, j]).
It and the logarithm keep a far source, to which every other model looks wildly wrong, from deciding the scores.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.workflows.ranking.candidate import CandidateSource

# A source of so many rows, just like the target, is as uncertain as a huge one that a classifier can always tell apart.
_FEW_ROWS = 100
# What is left of an unfit source's weight, so that they still count if all are unfit.
_UNFIT_WEIGHT = 1e-4


def consensus_scores(candidates: Sequence[CandidateSource], unfit: Sequence[bool]) -> list[Estimate]:
    """The estimated target loss of each source's model: its error rate, or its MAE."""
    losses, variances = np.stack([_losses_under(each, candidates) for each in candidates], axis=1)
    floor = 1e-12 * losses.max() + 1e-100
    weights = np.array([_precision(each.comparison) for each in candidates]) * np.where(unfit, _UNFIT_WEIGHT, 1)
    weights *= _agreement(candidates, np.median(np.diag(losses)) + floor)
    weights /= weights.sum()
    usual = weights @ np.diag(losses) + floor
    logs = np.log(losses + usual)
    leads = logs - (logs @ weights)[:, None]
    centre = weights @ np.diag(logs) + weights @ leads - np.min(weights @ leads)
    disagreement = weights @ (leads - weights @ leads) ** 2 * (weights @ weights)
    sampling = weights @ (variances / (losses + usual) ** 2)
    half_widths = ndtri((1 + LEVEL) / 2) * np.sqrt(disagreement + sampling)
    most = 1 if candidates[0].reference.task.has_bounded_errors else np.inf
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


def _losses_under(judge: CandidateSource, candidates: Sequence[CandidateSource]) -> Array:
    """(2, models): each one's mean loss and its sampling variance. Medians over the draws, a few of which are wild."""
    draws = judge.belief.sample(generator(judge.reference.settings.seed, "consensus"))
    units, found = min(len(draws.positions), judge.comparison.units[1]), []
    for each in candidates:
        losses = judge.reference.task.losses(each.model.everywhere.values[draws.positions], draws.labels)
        found.append([np.median(losses.mean(axis=1)), np.median(losses.var(axis=1)) / units])
    return np.transpose(found)
