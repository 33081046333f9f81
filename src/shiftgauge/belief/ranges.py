"""A metric's value and range under a belief."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.folds import count_units
from shiftgauge.belief.stacking import normalised
from shiftgauge.core.estimate import Estimate, MetricEstimate, proportion
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.measures.performance.answers import Answers
from shiftgauge.measures.performance.metrics import Metric, class_recalls, class_shares
from shiftgauge.measures.performance.tally import Counted, Tally, known_labels

LEVEL = 0.9
SHARES, RECALLS = "class shares", "class recalls"
_RESAMPLES, _DRAWS = 80, 200
# Worlds are worked out on at most this many target rows, and fewer where the classes are many.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 30_000, 1000, 400_000


@dataclass(frozen=True, eq=False)
class Outlook:
    """One metric on the source, and in each world. Figures by class have a last axis of classes.

    Attributes:
        source_noise: the standard error of ``source``.
        noise: how far sampling in both domains moves the target's true value from a world's.
    """

    source: Array
    worlds: Array
    source_noise: Array
    noise: Array

    def value(self, weights: Array) -> Array:
        """Its mean over the worlds."""
        return np.tensordot(weights, self.worlds, weights.ndim)

    def quantile(self, weights: Array, share: float) -> float:
        """The value that the true one stays under with this probability."""
        values, weights = self.worlds[weights > 0].astype(float), weights[weights > 0]
        noise = max(float(self.noise), 1e-9 * (1 + np.abs(values).max()))
        ends = values.min() - 5 * noise, values.max() + 5 * noise
        return float(brentq(lambda value: weights @ ndtr((value - values) / noise) - share, *ends))

    def of_class(self, code: int) -> "Outlook":
        """One class's figure."""
        return Outlook(*(part[..., code] for part in (self.source, self.worlds, self.source_noise, self.noise)))


def outlooks(
    belief: Belief,
    metrics: Sequence[Metric],
    positive: int | None,
    measured: tuple[LabelledDomain, Answers],
    wanted: Array,
) -> dict[str, Outlook]:
    """Each metric's outlook, and those of the classes' shares and recalls, in the ``wanted`` worlds.

    Args:
        measured: the source rows to measure on, and the model's answers there. Worlds that heed the model's outputs
            are moved by what they miss on the source, so that without a shift they give the measured value.
    """
    comparison, (source, answers) = belief.comparison, measured
    reference, classes = comparison.reference, len(belief.class_order)
    figures = [*metrics, Metric(SHARES, SHARES, class_shares), Metric(RECALLS, RECALLS, class_recalls)]
    rng, held = generator(reference.settings.seed, "ranges"), reference.source.take(reference.held_rows)
    rows = np.sort(rng.permutation(len(comparison.target))[: np.clip(_MOST_CELLS // classes, _FEWEST_ROWS, _MOST_ROWS)])
    target = comparison.target.take(rows)
    counted = Counted.among(source.y, answers.codes, source.weights, classes)
    whole, ours, theirs = (
        _Scoring(figures, positive, counted, domain, said)
        for domain, said in ((source, answers), (held, belief.on_source), (target, belief.on_target.take(rows)))
    )

    on_source = whole.of(known_labels(source.y, classes))
    on_held = {
        each: ours.of(
            np.exp(normalised(each.heard(each.judged, belief.on_source) + reference.reweighting)).T[None],
            draws=np.array([_DRAWS]),
        )
        for each in dict.fromkeys(belief.testimonies)
    }
    worlds = {name: np.zeros(wanted.shape + value.shape[1:]) for name, value in on_source.items()}
    mean = np.zeros((classes, len(rows)), np.float32)
    for index, labels in belief.worlds(rows, wanted):
        mean += np.tensordot(belief.weights[index].astype(np.float32), labels, 1)
        missed = on_held[belief.testimonies[index[0]]]
        for name, values in theirs.of(labels, draws=1 + (_DRAWS * belief.weights[index]).astype(int)).items():
            worlds[name][index] = values + (on_source[name] - missed[name] if index[1] else 0)

    before = ours.noise(known_labels(held.y, classes)[0], belief.class_order, rng, resampled=True)
    after = theirs.noise(mean, belief.class_order, rng, resampled=len(rows) < len(comparison.whole))
    narrower = np.sqrt(count_units(held.units) / count_units(source.units))
    return {
        name: Outlook(value[0], worlds[name], before[name] * narrower, np.hypot(before[name], after[name]))
        for name, value in on_source.items()
    }


def estimate(metric: Metric, outlook: Outlook, weights: Array, units: int) -> MetricEstimate:
    """The metric on both domains, and its drop. ``units`` counts the source's independent rows."""
    measured = float(outlook.source)
    # A sample without one mistake shows no spread, and is no proof that there are none.
    least = 1 / units if metric.in_points and metric.limits[0] == 0 else 0.0
    arm = ndtri(0.975) * max(float(outlook.source_noise), least)
    low, high = np.clip([measured - arm, measured + arm], *metric.limits).tolist()
    source = Estimate(measured, low, high, 0.95, "approximate")
    outlook = replace(outlook, noise=np.maximum(outlook.noise, least))
    ends = [outlook.quantile(weights, (1 + side * LEVEL) / 2) for side in (-1, 1)]
    value, low, high = np.clip([outlook.value(weights), *ends], *metric.limits).tolist()
    target = Estimate(value, min(low, value), max(high, value), LEVEL, "empirical")
    sign = 1 if metric.is_loss else -1
    drop, *ends = (sign * (each - measured) for each in (target.value, target.low, target.high))
    in_points = metric.in_points and (not metric.simulated or 0 <= measured <= 1)
    return MetricEstimate(
        source,
        target,
        Estimate(drop, min(ends), max(ends), LEVEL, "empirical"),
        metric.title,
        in_points,
        in_points and not metric.is_loss,
    )


def rate(happened: Array, units: Array, *, one_model: bool) -> Estimate:
    """The share of rows on which something happened, with each unit counted once in its interval."""
    count = count_units(units)
    return proportion(
        float(happened.mean()), count, kind="exact" if one_model and count == len(units) else "approximate"
    )


@dataclass(frozen=True, eq=False)
class _Scoring:
    """Some figures of a model's answers on some rows, for whatever labels those may have."""

    figures: Sequence[Metric]
    positive: int | None
    counted: Counted
    rows: Domain
    answers: Answers

    def of(self, labels: Array, times: Array | int = 1, draws: Array | None = None) -> dict[str, Array]:
        """Each figure with each row counted so many ``times``. One that draws labels is a mean over its ``draws``."""
        weights = np.atleast_2d(times * (np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights))
        tally = Tally(self.answers, labels, weights, self.positive, self.counted)

        def mean(figure: Metric, own: Array, count: int) -> float:
            return figure.of(replace(tally, labels=np.broadcast_to(own, (count, *own.shape)))).mean()

        return {
            figure.name: np.array([mean(figure, *each) for each in zip(labels, draws, strict=True)])
            if figure.simulated and draws is not None
            else figure.of(tally)
            for figure in self.figures
        }

    def noise(
        self, labels: Array, class_order: Array, rng: np.random.Generator, *, resampled: bool
    ) -> dict[str, Array]:
        """Each figure's spread over draws of the labels, a unit's together, and with ``resampled`` of the units too."""
        unit, count = pd.factorize(self.rows.units)[0], count_units(self.rows.units)
        above = np.cumsum(labels[class_order] / labels.sum(axis=0), axis=0)[:-1].astype(np.float32)
        step, parts = int(np.clip(_MOST_CELLS // labels.size, 1, _RESAMPLES)), []
        for size in np.diff([*range(0, _RESAMPLES, step), _RESAMPLES]):
            times = rng.poisson(size=(size, count))[:, unit] if resampled else 1
            drawn = np.sum(rng.random((size, 1, count), np.float32)[:, :, unit] >= above, axis=1, keepdims=True)
            parts.append(self.of((drawn == class_order.argsort()[:, None]).astype(np.float32), times))
        return {name: np.concatenate([part[name] for part in parts]).std(axis=0, ddof=1) for name in parts[0]}
