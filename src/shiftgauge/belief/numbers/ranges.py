"""The moments of a model's errors in each world, and from those each metric's value and range."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shiftgauge.belief.constants import WORTH_IN_LABELS
from shiftgauge.belief.numbers.accounts import WORLDS
from shiftgauge.belief.numbers.belief import NumberBelief
from shiftgauge.belief.numbers.informed import InformedNumbers
from shiftgauge.belief.numbers.view import View
from shiftgauge.belief.ranges import Outlook
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.methods.scaling import subsample
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.regression import SIZES, CustomLoss, Errors, Moments
from shiftgauge.stats.folds import count_units

_RESAMPLES, _DRAWN_CELLS, _MOST_ROWS = 128, 400_000, 20_000
# Labels that are further than so many standard errors from the belief count for more than their number.
_SURPRISE = 2


@dataclass(frozen=True, eq=False)
class MedianOutlook(Outlook):
    """Errors have long tails, so the estimate is the value that half of the worlds stay under."""

    def value(self, weights: Array) -> Array:
        """The median of the worlds, which are equally likely."""
        return np.median(self.worlds)


def joined(parts: Iterable[Moments]) -> Moments:
    """The labellings of all of them."""
    return Moments(*np.concatenate([np.array(part) for part in parts], axis=1))


def resampled(errors: Errors, y: Array, units: Array, rng: np.random.Generator) -> Moments:
    """The moments of real labels as they might have been, by a bootstrap of units."""
    rows = np.flatnonzero(np.isin(units, rng.permutation(units)[:_MOST_ROWS]))[: 2 * _MOST_ROWS]
    unit, some = pd.factorize(units[rows])[0], errors.take(rows)
    draws = (rng.poisson(size=(16, unit.max() + 1))[:, unit] for _ in range(_RESAMPLES // 16))
    again = joined(some.against(y[rows], times + ~times.any(axis=1, keepdims=True)) for times in draws)
    return errors.against(y).moved(some.against(y[rows]), again, np.sqrt(len(rows) / len(y)))


def expected(errors: Errors, view: View, rng: np.random.Generator) -> Moments:
    """The mean moments of labels drawn where every unknown is 0."""
    count = int(np.clip(_DRAWN_CELLS // len(view.centre), 16, 200))
    return errors.against(view.drawn(np.zeros((count, len(view.terms) + 1)), rng)).mean()


def outlooks(
    informed: InformedNumbers, metrics: Sequence[Metric], source: LabelledDomain, measured: Errors
) -> dict[str, Outlook]:
    """Each metric's outlook, given the model's errors on the source rows that it is ``measured`` on."""
    rng = generator(informed.seed, "ranges")
    exact, again = measured.against(source.y), resampled(measured, source.y, source.units, rng)
    whole = Errors(informed.everywhere.codes, informed.belief.comparison.whole.weights, measured.own)
    if informed.is_complete:
        counted = np.flatnonzero(informed.every_weight)
        worlds = luck = whole.take(counted).against(informed.every_label[counted])
    else:
        worlds, luck = _worlds(informed, whole, again, rng)
    return {
        m.name: MedianOutlook(m.of(exact)[0], m.of(worlds), m.of(again).std(), np.zeros(()), m.of(luck).std())
        for m in metrics
    }


def _worlds(
    informed: InformedNumbers, whole: Errors, source: Moments, rng: np.random.Generator
) -> tuple[Moments, Moments]:
    """The moments in each world, and in one world under the luck of its labels alone."""
    y, known, errors = informed.y, informed.known, whole.take(informed.positions)
    others, labelled, left = np.flatnonzero(np.isnan(y)), errors.take(known), informed.unlabelled_share
    rest, parts, drawn, in_place = errors.take(others), [], [], []
    sample = replace(errors, weights=informed.rows.weights) if informed.is_sampled else errors
    for labels in informed.worlds():
        parts.append(rest.against(labels[:, others]))
        if len(known):
            drawn.append(labelled.against(labels[:, known]))
            in_place += [sample.against(np.where(np.isnan(y), labels, y))] if whole.own else []
    raw = joined(parts)
    worlds = raw.moved(_believed(informed.belief, whole.own, rng), _for_each_world(source, rng))
    if len(known):
        seen = resampled(labelled, y[known], informed.rows.units[known], rng)
        say = _say(informed, joined(drawn), seen, labelled.against(y[known]))
        # What the belief misses on the labelled rows needs no assumption, and takes over from what it misses on the
        # source. The labels' own luck then stands for some of the worlds' spread.
        worlds = raw.moved(raw, worlds, 1 - say)
        centre = Moments(*np.median(worlds, axis=1, keepdims=True))
        worlds = centre.moved(centre, worlds, np.sqrt(1 - say**2 / 2)).moved(
            joined(drawn).mean(), _for_each_world(seen, rng), say
        )
    if informed.evidence.mean is not None:
        unlabelled = np.isnan(informed.every_label) * informed.every_weight
        bias = np.full(WORLDS, np.average(whole.predicted, weights=unlabelled) - informed.mean_of_others)
        absolute, squared = np.maximum(worlds.absolute, np.abs(bias)), np.maximum(worlds.squared, bias**2)
        worlds = worlds._replace(absolute=absolute, squared=squared, signed=bias)
    if len(known):
        pooled = _pooled(informed, whole, worlds)
        if whole.own:  # A user's metric need not be a mean, so it is worked out on both kinds of row together.
            every = np.where(np.isnan(informed.every_label), whole.predicted, informed.every_label)
            missed = whole.against(every).own - sample.against(every[informed.positions]).own if left < 0.5 else 0
            pooled = pooled._replace(own=joined(in_place).own + left * (worlds.own - raw.own) + missed)
        worlds = pooled
    number, unknowns = informed.accounts.likeliest()
    luck = informed.view(number).drawn(np.tile(unknowns, (32, 1)), rng)
    return worlds, sample.against(np.where(np.isnan(y), luck, y))


def _say(informed: InformedNumbers, drawn: Moments, resamples: Moments, seen: Moments) -> Array:
    """The labels' share in each moment. It grows with their number, and as they surprise the belief."""
    count = count_units(informed.rows.units[informed.known])
    believed, again, found = (
        np.vstack([np.log(np.maximum(each[:SIZES], 1e-300)), each[SIZES:]]) for each in (drawn, resamples, seen)
    )
    gap, luck = found[:, 0] - believed.mean(axis=1), believed.var(axis=1) + again.var(axis=1)
    say = np.maximum(count / (count + WORTH_IN_LABELS), 1 - _SURPRISE**2 * luck / np.maximum(gap**2, luck + 1e-300))
    return say * (1 - np.mean(informed.selection.silent)) * np.array([1, 1, count > 1, 1, 1])


def _pooled(informed: InformedNumbers, whole: Errors, rest: Moments) -> Moments:
    """The moments of the whole target, from its labelled rows and the ``rest``."""
    known, left = np.isfinite(informed.every_label), informed.unlabelled_share
    exact = replace(whole, own=None).take(known).against(informed.every_label[known])
    means = [
        np.average(whole.predicted, weights=rows * informed.every_weight) - own.signed
        for rows, own in ((known, exact), (~known, rest))
    ]
    pooled = Moments(*left * np.array(rest) + (1 - left) * np.array(exact))
    return pooled._replace(variance=pooled.variance + left * (1 - left) * (means[0] - means[1]) ** 2)


def _believed(belief: NumberBelief, own: CustomLoss | None, rng: np.random.Generator) -> Moments:
    reference = belief.comparison.reference
    rows, weights = subsample(reference.held_rows, _MOST_ROWS), reference.source.weights
    errors = Errors(belief.on_source.codes, None if weights is None else weights[reference.held_rows], own)
    return expected(errors.take(rows), belief.grounds.on_source.take(rows), rng)


def _for_each_world(moments: Moments, rng: np.random.Generator) -> Moments:
    return Moments(*np.array(moments)[:, rng.permutation(WORLDS) % _RESAMPLES])
