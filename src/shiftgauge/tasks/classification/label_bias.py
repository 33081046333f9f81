"""Whether rows were labelled because of their class, as when only confirmed frauds are listed.

If class k is labelled r_k times as often, two things follow. The labels' odds are r times what their rows suggest,
as under a new base rate. And a row is labelled in proportion to sum_k r_k p(k | x), as it would not be then. So r is
fitted to the first, and tested on the second: against chance, and against a choice by the model's outputs.
A base rate seldom moves very far unless the inputs have, so there a large r needs less support. If nearly all labels
are of one unexpected class, beating chance is enough. If all are, that is proof by itself.
"""

import numpy as np
from scipy.special import xlogy
from scipy.stats import binom, chi2, hypergeom

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import fit_intercepts, normalised
from shiftgauge.tasks.constants import IMPLAUSIBLE

_NEARLY_ALL = 0.95
_UNLIKELY = 1e-3
# The log-likelihood ratio by which a choice by class must predict which rows have labels better than chance does.
# Random labels of a target with a new base rate pass it about one time in ten at most.
_LEAST_SUPPORT = 1.0
# On a shifted target the probabilities are too sure, so the rates that they give are also tried nearer to their mean.
_RELIABILITIES = 1.0, 0.6
# In log-likelihood, for each stratum of a choice by the outputs.
_COST_OF_A_RATE = 1.5
# A rate for each stratum fits any choice if labels are many, so one by class need have only this share of its support.
_OF_THE_OUTPUTS = 0.8
# In log-odds. Between like domains, the square of what a class has gained beyond this counts as support.
_USUAL_RISE = 1.25


def selected_by_class(
    predictions: Predictions, y: Array, known: Array, expected: Array, strata: Array, separation: float
) -> Array:
    """Which of the ``known`` labels were: all of them, or those of one prediction. ``strata`` group like outputs."""

    def is_lone(among: Array, chance: float) -> bool:
        """Whether the labels of these rows are nearly all of one class, far beyond its expected share."""
        own = known & among
        if not own.any() or own.sum() >= _NEARLY_ALL * among.sum():
            return False
        if np.mean(y[own] < 0) >= _NEARLY_ALL:
            return True
        counts = np.bincount(y[own & (y >= 0)])
        usual = expected[0][counts.argmax(), own].mean()
        # Labels of a class that nearly all such rows have are no surprise, however many they are.
        is_surprise = usual < _NEARLY_ALL**2 and binom.sf(counts.max() - 1, own.sum(), usual) < chance
        return bool(counts.max() >= _NEARLY_ALL * own.sum() and is_surprise)

    lone = is_lone(np.ones(len(known), bool), _UNLIKELY)
    if lone and (np.ptp(y[known]) == 0 or np.median(y[known]) < 0):
        return known
    if _favours_a_class(y, known, expected[0].T, strata, separation, lone=lone):
        return known
    found = np.zeros(len(known), bool)
    for code in np.unique(predictions.values[known]).tolist():
        own = predictions.values == code
        # Such rows get fewer labels than the others do. Less proof is needed where they get far fewer.
        seldom = not own.all() and 10 * known[own].mean() < known[~own].mean()
        is_random = hypergeom.cdf(known[own].sum(), len(known), known.sum(), own.sum()) > _UNLIKELY
        if (seldom or not is_random) and is_lone(own, 0.1 if seldom else IMPLAUSIBLE):
            found |= known & own
    return found


def _favours_a_class(
    y: Array, known: Array, probabilities: Array, strata: Array, separation: float, *, lone: bool
) -> bool:
    seen = known & (y >= 0)
    if not seen.any() or known.mean() >= _NEARLY_ALL:
        return False
    logs, labels = np.log(probabilities[seen] + 1e-6), (np.arange(seen.sum()), y[seen])
    log_rates = fit_intercepts(logs, y[seen], np.ones(seen.sum()))
    misfit = np.sum(normalised(logs + log_rates)[labels] - normalised(logs)[labels])
    if not lone and chi2.sf(2 * misfit, len(log_rates) - 1) > _UNLIKELY:
        return False

    def log_likelihood(rates: Array) -> float:
        rates = rates.clip(1e-6, 1 - 1e-6)
        return float(np.sum(xlogy(known, rates) + xlogy(~known, 1 - rates)))

    relative = probabilities @ np.exp(log_rates)
    relative /= relative.mean()
    by_chance = log_likelihood(np.full(len(y), known.mean()))
    by_class = max(log_likelihood(known.mean() * (1 + share * (relative - 1))) for share in _RELIABILITIES)
    unusual_rise = max(_largest_rise(y[seen], probabilities[seen]) - _USUAL_RISE, 0.0)
    support = by_class - by_chance + (1 - separation**2) * unusual_rise**2
    if lone:
        return support > 0
    by_outputs = log_likelihood(np.bincount(strata, known)[strata] / np.bincount(strata)[strata])
    by_outputs -= _COST_OF_A_RATE * len(np.unique(strata))
    return support > max(_LEAST_SUPPORT, _OF_THE_OUTPUTS * (by_outputs - by_chance))


def _largest_rise(y: Array, probabilities: Array) -> float:
    """The most that a class's log-odds among the labels exceed those that their rows suggest, less a standard error."""
    counts, expected = np.bincount(y, minlength=probabilities.shape[1]) + 0.5, probabilities.sum(axis=0) + 0.5
    others, expected_others = len(y) + 1 - counts, len(y) + 1 - expected
    return float(np.max(np.log(counts / others * expected_others / expected) - np.sqrt(1 / counts + 1 / others)))
