"""A metric from labels alone: the difference estimator of survey sampling, as in prediction-powered inference.

    metric(every row, expected labels) + sum over labelled rows of  N_h / n_h * (label - expected label)

Here h is the row's stratum, with N_h rows and n_h labels. The expected labels come from the model's calibrated
predictions. They only lessen the variance, so the estimate does not rest on the belief, and alerts use it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import LabelledResiduals, Scorer

# The labelling rates of the strata are taken to be alike unless they have less chance than this of being so.
_ALIKE = 5e-4
_REPLICATES, _SIMULATED_ROWS = 40, 4000


@dataclass(frozen=True, eq=False)
class DifferenceEstimate:
    """An entry for each metric.

    Attributes:
        expected: the metric under the expected labels alone.
        relative_variance: that of ``value``, as a share of the metric's sampling variance on all the rows.
        unreached: the share of the metric that rests on strata without any label, and so on ``expected``.
    """

    value: Array
    expected: Array
    relative_variance: Array
    unreached: Array


def inverse_propensity_weights(strata: Array, labelled: Array) -> Array:
    """For each row N_h / n_h, or 0 in a stratum that has no label. One stratum is used unless the rates differ.

    >>> inverse_propensity_weights(np.array([0, 0, 1, 1]), np.array([True, False, False, True]))
    array([2., 2., 2., 2.])
    """
    sizes = np.bincount(strata)
    labels = np.bincount(strata, labelled)
    rate = labelled.mean()
    tails = np.minimum(binom.cdf(labels, sizes, rate), binom.sf(labels - 1, sizes, rate))
    if tails.min() * np.count_nonzero(sizes) > _ALIKE:
        return np.full(len(labelled), 1 / rate)
    return np.divide(sizes, labels, out=np.zeros(len(labels)), where=labels > 0)[strata]


def within_labelled_period(times: Array, labelled: Array) -> Array:
    """Which rows lie between the first and the last labelled one; or all, if chance could have left the others out.

    >>> int(within_labelled_period(np.arange(100), np.arange(100) < 20).sum())
    20
    """
    within = (times >= times[labelled].min()) & (times <= times[labelled].max())
    # The distribution of the range of a uniform sample.
    chance = binom.cdf(1, labelled.sum(), 1 - within.mean())
    return within | (chance > _ALIKE)


def difference_estimate(
    scorer: Scorer,
    predictions: Predictions,
    expected: Array,
    y: Array,
    weights: Array,
    propensity: Array,
    labelled: Array,
    rng: np.random.Generator,
) -> DifferenceEstimate:
    """From the labels ``y`` of the rows marked in ``labelled``, and their ``inverse_propensity_weights``."""
    stands_for = (weights * propensity)[None, labelled]
    residuals = LabelledResiduals(predictions.take(labelled), expected[..., labelled], y[None, labelled], stands_for)
    value = scorer.corrected(predictions, expected, weights, residuals)[0]
    extra, alike = np.maximum(propensity - 1, 0), np.ones(len(value))
    variance = extra.mean() * alike
    unreached = np.mean(propensity == 0) * alike
    if np.ptp(propensity) and (built_in := [metric.name for metric in scorer.metrics if not metric.custom]):
        first = np.arange(min(len(y), _SIMULATED_ROWS))
        own = np.isin(scorer.names, built_in)
        rows = predictions.take(first), expected[..., first], weights[first]
        whole, thin, silent = (
            _variance(scorer.only(*built_in), *rows, scale, rng)
            for scale in (np.ones(len(first)), np.sqrt(extra[first]), 1.0 * (propensity[first] == 0))
        )
        variance[own] = thin / whole
        unreached[own] = np.minimum(silent / whole, 1)
    return DifferenceEstimate(value, scorer.under(predictions, expected, weights), variance, unreached)


def _variance(
    scorer: Scorer, predictions: Predictions, expected: Array, weights: Array, scale: Array, rng: np.random.Generator
) -> Array:
    """Each metric's variance if each row's label departs from what is expected by chance, times its ``scale``."""
    if not (rows := scale * weights > 0).any():
        return np.zeros(len(scorer.metrics))
    labels = scorer.draw(expected[..., rows], _REPLICATES, rng)
    small = 1 / max(scale.max(), 1)
    counts = np.tile(small * (scale * weights)[rows], (_REPLICATES, 1))
    residuals = LabelledResiduals(predictions.take(rows), expected[..., rows], labels, counts)
    return scorer.corrected(predictions, expected, weights, residuals).var(axis=0) / small**2 + 1e-24
