"""What an audit is for, and the figures that its labels give."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.estimate import Estimate
from shiftgauge.core.types import Array
from shiftgauge.measures.audit.betting import LEVEL, guaranteed
from shiftgauge.measures.audit.ratios import Ratio, aimed, ratios_of
from shiftgauge.measures.audit.strata import Draws, Strata
from shiftgauge.measures.audit.two_strata import Stratum, audit_interval
from shiftgauge.metrics.classification import METRICS, Metric, cost_metric
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts, known_labels
from shiftgauge.metrics.predictions import Predictions

_RESAMPLES, _CHUNK_CELLS, _DOUBTFUL = 600, 2_000_000, 0.4
# Metrics without a guarantee are drawn for like one that has it.
_DRAWN_LIKE = {"roc_auc": "balanced_accuracy", "average_precision": "f1"}


@dataclass(frozen=True, eq=False)
class AuditDesign:
    """The metric that rows are drawn for and that the verdict is about, and all that defines it and the others.

    Attributes:
        metrics: the names of all that the model's outputs allow.
        source: the first metric's value on the source, if there is to be a verdict.
    """

    metric: str
    metrics: tuple[str, ...]
    positive: int | None
    counted: AveragedClasses
    costs: Array | None = None
    source: float | None = None
    tolerance: float = 0.05

    def named(self, name: str) -> Metric:
        """One of its metrics."""
        return cost_metric(self.costs) if name == "cost" and self.costs is not None else METRICS[name]

    def ratios(self, name: str, strata: Strata) -> list[Ratio]:
        """That metric as ratios, if it can be guaranteed."""
        return ratios_of(name, strata, self.positive, self.counted, self.costs)

    def rated(self, strata: Strata) -> Strata:
        """The strata with the rates that suit the metric. For accuracy, equal ones give the narrowest bounds."""
        ratios = self.ratios(_DRAWN_LIKE.get(self.metric, self.metric), strata)
        return aimed(strata, ratios) if ratios and self.metric != "accuracy" else strata

    def estimate(self, name: str, draws: Draws, scores: Array | None = None) -> Estimate:
        """A metric over the whole target. ``scores`` are the model's for each draw."""
        if not (ratios := self.ratios(name, draws.strata)):
            return self._approximate(self.named(name), draws, scores)
        sums, strata = [], draws.strata
        for each in ratios:
            adds = each.adds[:, draws.stratum, draws.y]
            known = (draws.y >= 0) & ~np.isnan(adds[0])
            # At unequal rates, rows of one answer cannot stand for another's. The belief does, until one is labelled.
            unseen = ~np.isin(strata.answer, strata.answer[draws.stratum[known]]) & (np.ptp(strata.rate) > 0)
            believed = each.expected(strata) @ (strata.weight * unseen)
            sums.append(adds[:, known] @ _standing_for(draws, known) + believed)
        low, high = guaranteed(ratios, draws)
        # A class that no label has reached yet has no say in the single figure.
        values = [above / below for above, below in sums if below > 0] or [(low + high) / 2]
        return Estimate(float(np.clip(np.mean(values), low, high)), low, high, LEVEL, "exact")

    def _approximate(self, metric: Metric, draws: Draws, scores: Array | None) -> Estimate:
        """A Bayesian bootstrap. Each resample also gives two rows another label, since few labels can miss a kind."""
        classes, rng = len(self.counted.seen), np.random.default_rng(0)
        known = (draws.y >= 0) & (draws.y < classes)
        present = np.bincount(draws.y[known], minlength=classes) > 0
        whole, ranks = not draws.left(known).any(), metric.needs == "scores"
        if not known.any() or (ranks and not whole and present.sum() < 2):
            return Estimate(np.nan, *metric.limits, LEVEL, "approximate")
        counted = self.counted if whole else AveragedClasses(self.counted.labelled & present, self.counted.seen)
        predictions = Predictions(draws.strata.answer[draws.stratum], scores).take(np.flatnonzero(known))
        labels, weights = known_labels(draws.y[known], classes), _standing_for(draws, known)
        value = float(metric.of(SoftCounts(predictions, labels, weights[None], self.positive, counted))[0])
        if whole:
            return Estimate(value, value, value, LEVEL, "exact")
        unseen, values = np.sqrt(np.maximum(1 - draws.weight[known] / weights, 0)), []
        for size in np.diff([*range(0, _RESAMPLES, max(1, _CHUNK_CELLS // labels.size)), _RESAMPLES]):
            mass = labels * (weights * (1 + unseen * (rng.exponential(size=(size, 1, len(weights))) - 1)))
            for rows in rng.integers(len(weights), size=(2, size)):
                extra = rng.exponential(size=size) * weights[rows] * unseen[rows]
                mass[np.arange(size), rng.integers(classes, size=size), rows] += extra
            total = mass.sum(axis=1) + 1e-300
            values.append(metric.of(SoftCounts(predictions, mass / total[:, None], total, self.positive, counted)))
        low, high = np.quantile(np.concatenate(values), [(1 - LEVEL) / 2, (1 + LEVEL) / 2]).tolist()
        return Estimate(value, min(low, value), max(high, value), LEVEL, "approximate")


def accuracy_at_one_look(draws: Draws) -> Estimate:
    """The exact interval for a fixed number of draws at equal rates, as from a doubtful stratum and a confident one."""
    strata, order = draws.strata, np.argsort(draws.strata.right, kind="stable")
    cut = np.abs(np.cumsum(strata.rows[order]) - _DOUBTFUL * strata.rows.sum()).argmin()
    doubtful, right = np.isin(np.arange(len(order)), order[: cut + 1]), draws.y == strata.answer[draws.stratum]
    counts = []
    for part in (doubtful, ~doubtful):
        own = part[draws.stratum]
        counts.append(
            Stratum(*(int(each.sum()) for each in (strata.rows[part], own, own & right, own & ~right & (draws.y >= 0))))
        )
    return audit_interval(*counts)


def _standing_for(draws: Draws, known: Array) -> Array:
    """The weight that each of these draws stands for: its own, and its part of the others in its stratum.

    A stratum without any goes to the draws that have its answer.
    """
    strata, own, left = draws.strata, draws.stratum[known], draws.left(known)
    count = np.bincount(own, minlength=len(left))
    answer, chance = strata.answer[own], 1 / strata.rate[own]
    orphans = np.bincount(strata.answer, left * (count == 0))[answer] * chance / np.bincount(answer, chance)[answer]
    return draws.weight[known] + left[own] / count[own] + orphans
