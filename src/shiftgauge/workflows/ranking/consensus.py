"""Scoring sources by PHD (Lee et al. 2019), with all the sources' beliefs as the second hypothesis.

A model against its own belief alone favours a source that is merely easy, such as one with two classes of ten. So with
L[j, k] the loss of source k's model under source j's belief, and g(x) = log(x + the usual loss),

    g(score[k]) = sum over j of  w[j] * ( g(L[j, j]) + g(L[j, k]) - sum over m of w[m] * g(L[j, m]) )

Each belief's view of its own model sets the level, and its view of the other models their differences. The logarithm
keeps a far source, to which every model looks wildly wrong, from deciding either.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.workflows.ranking.candidate import CandidateSource

# A source that is just like the target is this uncertain, where one that a classifier can always tell apart adds 1.
_LEAST_UNCERTAINTY = 0.1
# What is left of an unfit source's weight, so that they still count if all are unfit.
_UNFIT_WEIGHT = 1e-4


def consensus_scores(candidates: Sequence[CandidateSource], unfit: Sequence[bool]) -> list[Estimate]:
    """The estimated target loss of each source's model: its error rate, or its MAE."""
    weights = np.array([_weight(each.comparison) for each in candidates]) * np.where(unfit, _UNFIT_WEIGHT, 1)
    weights /= weights.sum()
    losses, variances = np.stack([_losses_under(each, candidates) for each in candidates], axis=1)
    usual = weights @ np.diag(losses) + 1e-12 * losses.max() + 1e-100
    logs = np.log(losses + usual)
    leads = logs - (logs @ weights)[:, None]
    centre = weights @ np.diag(logs) + weights @ leads
    disagreement = weights @ (leads - weights @ leads) ** 2 * (weights @ weights)
    sampling = weights @ (variances / (losses + usual) ** 2)
    half_widths = ndtri((1 + LEVEL) / 2) * np.sqrt(disagreement + sampling)
    most = 1 if candidates[0].reference.task.has_bounded_errors else np.inf
    intervals = np.clip(np.exp(centre + np.outer([0, -1, 1], half_widths)) - usual, 0, most)
    return [Estimate(value, low, high, LEVEL, "approximate") for value, low, high in intervals.T.tolist()]


def _weight(comparison: Comparison) -> float:
    """Large sources, and those that lie near the target, count most."""
    uncertainty = _LEAST_UNCERTAINTY + max(comparison.statistics.separation, 0) + max(comparison.target_distance, 0)
    return np.sqrt(comparison.units[0]) / uncertainty**2


def _losses_under(judge: CandidateSource, candidates: Sequence[CandidateSource]) -> Array:
    """(2, models): each one's mean loss and its sampling variance. Medians over the draws, a few of which are wild."""
    draws = judge.belief.sample(generator(judge.reference.settings.seed, "consensus"))
    units, found = min(len(draws.positions), judge.comparison.units[1]), []
    for each in candidates:
        losses = judge.reference.task.losses(each.model.everywhere.values[draws.positions], draws.labels)
        found.append([np.median(losses.mean(axis=1)), np.median(losses.var(axis=1)) / units])
    return np.transpose(found)
