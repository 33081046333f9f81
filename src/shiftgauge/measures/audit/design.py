"""An audit of a classifier: the metric that it is designed for, and the estimates that its labels give.

The point estimate is post-stratified. A labelled draw i in stratum h has the expansion weight

    w_i + (weight of the unlabelled rows of h) / (number of labelled draws in h)

A metric that is a mean of ratios (``ratios.py``) gets the confidence sequence of ``betting.py`` (Waudby-Smith and
Ramdas 2024). Any other gets an approximate interval from a Bayesian bootstrap of the expansion weights.
"""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.estimate import Estimate
from shiftgauge.core.types import Array
from shiftgauge.measures.audit.betting import LEVEL, betting_interval
from shiftgauge.measures.audit.ratios import Ratio, ratios_of, with_neyman_rates
from shiftgauge.measures.audit.strata import Draws, Strata
from shiftgauge.measures.audit.two_strata import Stratum, audit_interval
from shiftgauge.metrics.classification import METRICS, cost_metric
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts, one_hot
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions

_RESAMPLES = 600
_CHUNK_CELLS = 2_000_000
# The one-look interval's first stratum holds about this share of the rows: those likeliest to be misclassified.
_UNCERTAIN_SHARE = 0.4
# A metric that is no mean of ratios borrows the sampling rates of a similar one that is.
_SAMPLED_LIKE = {"roc_auc": "balanced_accuracy", "average_precision": "f1"}


@dataclass(frozen=True, eq=False)
class AuditDesign:
    """The metric that an audit samples for and gives its verdict on, and the settings that define every metric.

    Attributes:
        metrics: the names of all the metrics that the model's outputs allow.
        averaged: the classes that a macro average runs over.
        source: the value of ``metric`` on the source, if there is to be a verdict.
    """

    metric: str
    metrics: tuple[str, ...]
    positive: int | None
    averaged: AveragedClasses
    costs: Array | None = None
    source: float | None = None
    tolerance: float = 0.05

    def named(self, name: str) -> Metric:
        """The metric called ``name``, with the audit's cost matrix if it needs one."""
        return cost_metric(self.costs) if name == "cost" and self.costs is not None else METRICS[name]

    def ratios(self, name: str, strata: Strata) -> list[Ratio]:
        """The ratios whose mean is the metric called ``name``; empty if it has no guaranteed interval."""
        return ratios_of(name, strata, self.positive, self.averaged, self.costs)

    def rated(self, strata: Strata) -> Strata:
        """The strata with sampling rates that suit the metric. For accuracy, equal rates give the narrowest bounds."""
        ratios = self.ratios(_SAMPLED_LIKE.get(self.metric, self.metric), strata)
        return with_neyman_rates(strata, ratios) if ratios and self.metric != "accuracy" else strata

    def estimate(self, name: str, draws: Draws, scores: Array | None = None) -> Estimate:
        """A metric over the whole target, with its interval. ``scores`` are the model's for each draw."""
        strata = draws.strata
        ratios = self.ratios(name, strata)
        if not ratios:
            return self._bootstrap_estimate(self.named(name), draws, scores)
        totals = []
        for ratio in ratios:
            contributions = ratio.contributions[:, draws.stratum, draws.y]
            labelled = (draws.y >= 0) & ~np.isnan(contributions[0])
            # At unequal rates, rows of one predicted class cannot stand for another's. The belief does, until one of
            # them is labelled.
            unsampled = ~np.isin(strata.prediction, strata.prediction[draws.stratum[labelled]]) & (
                np.ptp(strata.rate) > 0
            )
            imputed = ratio.expected(strata) @ np.where(unsampled, strata.weight, 0.0)
            totals.append(contributions[:, labelled] @ _expansion_weights(draws, labelled) + imputed)
        low, high = betting_interval(ratios, draws)
        # A class that no label has reached yet is left out of the point estimate.
        values = [numerator / denominator for numerator, denominator in totals if denominator > 0]
        value = np.mean(values) if values else (low + high) / 2
        return Estimate(float(np.clip(value, low, high)), low, high, LEVEL, "exact")

    def _bootstrap_estimate(self, metric: Metric, draws: Draws, scores: Array | None) -> Estimate:
        """A metric with a percentile interval from the Bayesian bootstrap.

        Each resample also gives two rows a random label, since a small sample can miss a kind of error altogether.
        """
        classes = len(self.averaged.seen)
        labelled = (draws.y >= 0) & (draws.y < classes)
        present = np.bincount(draws.y[labelled], minlength=classes) > 0
        is_census = not draws.remaining_weight(labelled).any()
        needs_scores = metric.needs == "scores"
        if not labelled.any() or (needs_scores and not is_census and present.sum() < 2):
            return Estimate(np.nan, *metric.limits, LEVEL, "approximate")
        averaged = self.averaged if is_census else AveragedClasses(self.averaged.labelled & present, self.averaged.seen)
        predictions = Predictions(draws.strata.prediction[draws.stratum], scores).take(np.flatnonzero(labelled))
        labels = one_hot(draws.y[labelled], classes)
        weights = _expansion_weights(draws, labelled)
        value = float(metric.of(SoftCounts(predictions, labels, weights[None], self.positive, averaged))[0])
        if is_census:
            return Estimate(value, value, value, LEVEL, "exact")
        # The finite-population correction: a row that stands only for itself has no sampling error.
        correction = np.sqrt(np.maximum(1 - draws.weight[labelled] / weights, 0))
        rng = np.random.default_rng(0)
        chunk = max(1, _CHUNK_CELLS // labels.size)
        values = []
        for start in range(0, _RESAMPLES, chunk):
            size = min(chunk, _RESAMPLES - start)
            mass = labels * (weights * (1 + correction * (rng.exponential(size=(size, 1, len(weights))) - 1)))
            for rows in rng.integers(len(weights), size=(2, size)):
                extra = rng.exponential(size=size) * weights[rows] * correction[rows]
                mass[np.arange(size), rng.integers(classes, size=size), rows] += extra
            total = mass.sum(axis=1) + 1e-300
            values.append(metric.of(SoftCounts(predictions, mass / total[:, None], total, self.positive, averaged)))
        low, high = np.quantile(np.concatenate(values), [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        return Estimate(value, min(low, value), max(high, value), LEVEL, "approximate")


def accuracy_at_one_look(draws: Draws) -> Estimate:
    """The exact interval for accuracy, for a number of draws that was fixed in advance, at equal rates.

    The strata are merged into two, the uncertain rows and the confident ones, as ``two_strata.py`` needs.
    """
    strata = draws.strata
    order = np.argsort(strata.right, kind="stable")
    last_uncertain = np.abs(np.cumsum(strata.rows[order]) - _UNCERTAIN_SHARE * strata.rows.sum()).argmin()
    uncertain = np.isin(np.arange(len(order)), order[: last_uncertain + 1])
    right = draws.y == strata.prediction[draws.stratum]
    wrong = ~right & (draws.y >= 0)

    def merged(included: Array) -> Stratum:
        drawn = included[draws.stratum]
        size = int(strata.rows[included].sum())
        return Stratum(size, drawn=int(drawn.sum()), right=int(right[drawn].sum()), wrong=int(wrong[drawn].sum()))

    return audit_interval(merged(uncertain), merged(~uncertain))


def _expansion_weights(draws: Draws, labelled: Array) -> Array:
    """The weight that each labelled draw stands for: its own, plus an equal part of the rest of its stratum.

    A stratum without a labelled draw is shared among the draws with its predicted class, by their inverse rates.
    """
    strata = draws.strata
    stratum = draws.stratum[labelled]
    remaining = draws.remaining_weight(labelled)
    count = np.bincount(stratum, minlength=len(remaining))
    predicted = strata.prediction[stratum]
    inverse_rate = 1 / strata.rate[stratum]
    unsampled_by_class = np.bincount(strata.prediction, np.where(count == 0, remaining, 0.0))
    inherited = unsampled_by_class[predicted] * inverse_rate / np.bincount(predicted, inverse_rate)[predicted]
    return draws.weight[labelled] + remaining[stratum] / count[stratum] + inherited
