"""A metric's value and range under a belief."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.evidence.foreign import find_foreign, native_chances
from shiftgauge.belief.evidence.informed import Informed
from shiftgauge.belief.scoring import Scoring
from shiftgauge.belief.testimony import Testimony
from shiftgauge.core.estimate import Estimate, MetricEstimate, proportion
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.metrics.classification import Metric, class_recalls, class_shares
from shiftgauge.metrics.counts import AveragedClasses, known_labels
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.folds import count_units
from shiftgauge.stats.stacking import normalised

LEVEL = 0.9
SHARES, RECALLS = "class shares", "class recalls"
Figures = dict[str, Array]
_DRAWS = 200
# A class's recall has collapsed if it keeps less than this share of what it was, and surely fell.
_KEPT_RECALL = 0.5
# Worlds are worked out on at most this many target rows, and fewer where the classes are many.
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 30_000, 1000, 400_000


@dataclass(frozen=True, eq=False)
class Outlook:
    """One metric on the source, and in each world. Figures by class have a last axis of classes.

    Attributes:
        source_noise: the standard error of ``source``.
        noise: how far sampling moves the target's true value from a world's.
        label_noise: the part of that which is the luck of the target's own labels.
    """

    source: Array
    worlds: Array
    source_noise: Array
    noise: Array
    label_noise: Array | float = 0.0

    def value(self, weights: Array) -> Array:
        """Its mean over the worlds."""
        return np.tensordot(weights, self.worlds, weights.ndim)

    def quantile(self, weights: Array, share: float) -> float:
        """The value that the true one stays under with this probability."""
        values, weights = self.worlds[weights > 0].astype(float), weights[weights > 0]
        noise = max(float(self.noise), 1e-9 * (np.abs(values).max() or 1))
        ends = values.min() - 5 * noise, values.max() + 5 * noise
        return float(brentq(lambda value: weights @ ndtr((value - values) / noise) - share, *ends, xtol=1e-6 * noise))

    def of_class(self, code: int) -> "Outlook":
        """One class's figure."""
        return Outlook(*(part[..., code] for part in (self.source, self.worlds, self.source_noise, self.noise)))


@dataclass(frozen=True, eq=False)
class Yardstick:
    """Some metrics, and the classes' shares and recalls, as the source sets them.

    Attributes:
        source, predictions: the source rows to measure on, and the model's answers there.
    """

    belief: Belief
    metrics: Sequence[Metric]
    positive: int | None
    source: LabelledDomain
    predictions: Predictions

    def outlooks(self, wanted: Array) -> dict[str, Outlook]:
        """Each figure's outlook in the ``wanted`` worlds of the belief."""
        belief, comparison, classes = self.belief, self.belief.comparison, len(self.belief.class_order)
        rng = generator(comparison.reference.settings.seed, "ranges")
        most = np.clip(_MOST_CELLS // classes, _FEWEST_ROWS, _MOST_ROWS)
        rows = np.sort(rng.permutation(len(comparison.target))[:most])
        theirs = self._scoring(comparison.target.take(rows), belief.on_target.take(rows))
        worlds = {name: np.zeros(wanted.shape + value.shape[1:]) for name, value in self._measured.items()}
        mean = np.zeros((classes, len(rows)), np.float32)
        for index, labels in belief.worlds(rows, wanted):
            mean += np.tensordot(belief.weights[index].astype(np.float32), labels, 1)
            for name, values in theirs.of(labels, draws=1 + (_DRAWS * belief.weights[index]).astype(int)).items():
                worlds[name][index] = values + self._missed(*index[:2], name)
        before = self._source_noise(rng)
        after = theirs.noise(mean, belief.class_order, rng, resampled=len(rows) < len(comparison.whole))
        return self._outlooks(worlds, before, after, informed=False)

    def informed_outlooks(self, informed: Informed) -> dict[str, Outlook]:
        """Each figure's outlook in the worlds that the evidence leaves, which are equally likely."""
        rng = generator(self.belief.comparison.reference.settings.seed, "ranges")
        before, order = self._source_noise(rng), self.belief.class_order
        whole = replace(self.belief.comparison.whole, weights=informed.every_weight)
        if informed.is_complete:
            exact = self._informed(informed, whole, informed.everywhere).of(
                known_labels(informed.every_label, len(order))
            )
            return self._outlooks(exact, before, {name: np.zeros(value.shape[1:]) for name, value in exact.items()})
        theirs = sample = self._informed(informed, informed.rows, informed.predictions)
        if sample.foreign is not None:
            theirs = replace(sample, foreign=replace(sample.foreign, native=native_chances(informed)))
        parts, missed = [], []
        for view, labels in informed.worlds():
            parts.append(theirs.of(labels, draws=np.ones(len(labels), int)))
            missed += [view] * len(labels)
        # Noise in the log-odds blurs the probabilities. So the worlds give the spread, and their centres the mean.
        mean, centre = np.zeros((len(order), len(informed.rows)), np.float32), dict.fromkeys(before, 0.0)
        for weights, labels in informed.centres():
            mean += np.tensordot(weights.astype(np.float32), labels, 1)
            for name, values in theirs.of(labels, draws=1 + (_DRAWS * weights).astype(int)).items():
                centre[name] += weights @ values
        worlds = {}
        for name in centre:
            values = np.concatenate([part[name] for part in parts])
            moves = np.concatenate([self._missed(*view, name) for view in missed])
            worlds[name] = values - values.mean(axis=0) + centre[name] + informed.doubt * moves
        noise = theirs.noise(mean, order, rng, resampled=informed.is_sampled)
        if informed.is_sampled and informed.unlabelled_share < 0.5:
            # What the sample misses of the labelled rows is known. The model's answers stand in for the other labels.
            y = np.where(informed.every_label < 0, informed.everywhere.codes, informed.every_label)
            every = self._informed(informed, whole, informed.everywhere).of(known_labels(y, len(order)))
            sampled = sample.of(known_labels(y[informed.positions], len(order)))
            worlds = {name: values + every[name] - sampled[name] for name, values in worlds.items()}
            noise = {name: values * np.sqrt(2 * informed.unlabelled_share) for name, values in noise.items()}
        return self._outlooks(worlds, before, noise)

    def _informed(self, informed: Informed, rows: Domain, predictions: Predictions) -> Scoring:
        """Averages leave out the classes that the target is known to lack, as scikit-learn's do."""
        scoring = replace(self._scoring(rows, predictions), foreign=find_foreign(informed))
        possible = informed.possible_classes
        answered = np.bincount(informed.everywhere.codes, informed.every_weight, len(possible)) > 0
        counted = AveragedClasses(scoring.counted.labelled & possible, scoring.counted.seen & (possible | answered))
        return replace(scoring, counted=counted) if counted.labelled.any() else scoring

    def _scoring(self, rows: Domain, predictions: Predictions) -> Scoring:
        figures = [*self.metrics, Metric(SHARES, SHARES, class_shares), Metric(RECALLS, RECALLS, class_recalls)]
        counted = AveragedClasses.among(
            self.source.y, self.predictions.codes, self.source.weights, len(self.belief.class_order)
        )
        return Scoring(figures, self.positive, counted, rows, predictions)

    @cached_property
    def _measured(self) -> dict[str, Array]:
        return self._scoring(self.source, self.predictions).of(
            known_labels(self.source.y, len(self.belief.class_order))
        )

    @cached_property
    def _held(self) -> LabelledDomain:
        reference = self.belief.comparison.reference
        return reference.source.take(reference.held_rows)

    @cached_property
    def _believed(self) -> dict[Testimony, dict[str, Array]]:
        belief, offset = self.belief, self.belief.comparison.reference.reweighting
        ours, draws = self._scoring(self._held, belief.on_source), np.array([_DRAWS])
        return {
            each: ours.of(np.exp(normalised(each.heard(each.judged, belief.on_source) + offset)).T[None], draws=draws)
            for each in dict.fromkeys(belief.testimonies)
        }

    def _missed(self, explanation: int, heard: int, name: str) -> Array:
        """What worlds that heed the model miss on the source. Moved by it, they give the measured value there."""
        return heard * (self._measured[name] - self._believed[self.belief.testimonies[explanation]][name])

    def _source_noise(self, rng: np.random.Generator) -> dict[str, Array]:
        order = self.belief.class_order
        labels = known_labels(self._held.y, len(order))[0]
        return self._scoring(self._held, self.belief.on_source).noise(labels, order, rng, resampled=True)

    def _outlooks(self, worlds: Figures, before: Figures, after: Figures, informed: bool = True) -> dict[str, Outlook]:
        """Informed worlds hold the source's sampling noise already."""
        noise = after if informed else {name: np.hypot(before[name], after[name]) for name in after}
        narrower = np.sqrt(count_units(self._held.units) / count_units(self.source.units))
        return {
            name: Outlook(value[0], worlds[name], before[name] * narrower, noise[name], after[name])
            for name, value in self._measured.items()
        }


def estimate(
    metric: Metric, outlook: Outlook, weights: Array, units: int, doubt: float = 1.0, unit: float | None = None
) -> MetricEstimate:
    """The metric on both domains, and its drop.

    Args:
        units: the source's independent rows.
        doubt: how far the target's value still rests on the source, from 1 without evidence to 0 with every label.
        unit: as for ``with_drop``.
    """
    measured = float(outlook.source)
    # A sample without one mistake shows no spread, and is no proof that there are none.
    least = 1 / units if metric.in_points and metric.limits[0] == 0 else 0.0
    arm = ndtri(0.975) * max(float(outlook.source_noise), least)
    low, high = np.clip([measured - arm, measured + arm], *metric.limits).tolist()
    source = Estimate(measured, low, high, 0.95, "approximate")
    outlook = replace(outlook, noise=np.maximum(outlook.noise, least * doubt))
    ends = [outlook.quantile(weights, (1 + side * LEVEL) / 2) for side in (-1, 1)]
    value, low, high = np.clip([outlook.value(weights), *ends], *metric.limits).tolist()
    target = Estimate(value, min(low, value), max(high, value), LEVEL, "empirical")
    if not doubt:
        target = Estimate(value, value, value, LEVEL, "exact")
    return with_drop(metric, source, target, unit)


def recall_objections(recalls: Outlook, weights: Array, classes: Array) -> list[str]:
    """A clause for each class whose recall has collapsed."""
    before, after = recalls.source, np.maximum(recalls.value(weights), 0)
    return [
        f"the recall of class {classes.tolist()[k]!r} drops from {before[k]:.0%} to an estimated {after[k]:.0%}"
        for k in np.flatnonzero(after < _KEPT_RECALL * before).tolist()
        if recalls.of_class(k).quantile(weights, (1 + LEVEL) / 2) < before[k]
    ]


def with_drop(metric: Metric, source: Estimate, target: Estimate, unit: float | None = None) -> MetricEstimate:
    """Both values, and the gap from the source's to the target's and to the ends of its range.

    Args:
        unit: the source's MAE, of which the tolerance of a signed metric is a share.
    """
    measured = source.value
    # A signed metric is at its best at 0, which may lie within the range.
    values = target.value, target.low, target.high, np.clip(0, target.low, target.high)
    drop, *ends = (float(metric.worse(each, measured)) for each in values)
    in_points = metric.in_points and (not metric.simulated or 0 <= measured <= 1)
    return MetricEstimate(
        source,
        target,
        Estimate(drop, min(ends), max(ends), target.level, target.kind),
        metric.title,
        in_points,
        in_points and not metric.is_loss and metric.percent,
        unit if metric.signed else None,
    )


def rate(happened: Array, units: Array, *, one_model: bool) -> Estimate:
    """The share of rows on which something happened, with each unit counted once in its interval."""
    count = count_units(units)
    return proportion(
        float(happened.mean()), count, kind="exact" if one_model and count == len(units) else "approximate"
    )


def mean_size(sizes: Array, units: Array, *, one_model: bool) -> Estimate:
    """The mean of some sizes, with a normal interval that counts each unit once."""
    mean, unit = float(sizes.mean()), pd.factorize(units)[0]
    arm = float(ndtri(0.975) * np.sqrt(np.sum(np.bincount(unit, sizes - mean) ** 2)) / len(sizes))
    return Estimate(mean, max(mean - arm, 0.0), mean + arm, 0.95, "approximate")
