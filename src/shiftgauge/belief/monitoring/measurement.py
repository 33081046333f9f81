"""What a window's own labels say of it, however few they are and whichever answers they were chosen by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from shiftgauge.belief.monitoring.class_baseline import ClassBaseline
from shiftgauge.belief.monitoring.rows import UNLABELLED, WindowRows
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import undefined_without
from shiftgauge.metrics.counts import AveragedClasses, known_labels
from shiftgauge.metrics.predictions import Predictions, are_probabilities

_LEAST_CHANCE, _NEARLY_ALL = 1e-4, 0.95
# With this many labels of the rarest class, a metric is stable enough to be worked out on the weighted labels.
_STABLE = 30
_BANDS, _DRAWS, _SIMULATED_CELLS = 10, 40, 8000


@dataclass(frozen=True, eq=False)
class Measurement:
    """An entry for each metric, NaN where it has none.

    Attributes:
        realised: on the labelled rows alone.
        value: on the whole window, which is the same once every row has its label.
        expected: what the model's calibrated answers alone give.
        thinness: the standard error of that, in the baseline's ``spread``.
        silent: the share of the metric that rests on kinds of row which get no labels.
        unknown: why some metrics have no value, by name.
        by_class: whether some labels seem chosen by their class, as chargebacks are, and so are no evidence.
        complete: whether every row that counts has a label.
        collapsed: if so, a clause for each class whose recall has collapsed.
        largest: where errors have no bound, the baseline's ``influence`` as these rows have it.
    """

    realised: Array
    value: Array
    expected: Array
    thinness: Array
    silent: Array
    unknown: dict[str, str]
    by_class: bool = False
    complete: bool = False
    collapsed: Sequence[str] = ()
    largest: Array | None = None


def measure(baseline: ClassBaseline, rows: WindowRows) -> Measurement | None:
    """The model's calibrated answers, corrected by the labelled rows' departures from them. None without labels."""
    classes, weights = len(baseline.counted.labelled), np.ones(len(rows.y)) if rows.weights is None else rows.weights
    known = (rows.y != UNLABELLED) & (weights > 0)
    if not known.any():
        return None
    y, predictions, zeros = rows.y[known], rows.predictions.take(known), np.zeros(len(baseline.metrics))
    realised, unknown = realise(baseline, predictions, y, weights[known])
    if np.array_equal(known, weights > 0):
        collapsed = baseline.collapsed(baseline.counts(predictions, known_labels(y, classes), weights[known]))
        return Measurement(realised, realised, zeros, zeros, zeros, unknown, complete=True, collapsed=collapsed)

    expected = baseline.calibrated(rows.predictions)
    by_class = _chosen_by_class(rows, known, expected)
    if not (known := known & ~by_class).any():
        return Measurement(realised, np.nan * zeros, zeros, zeros, zeros, unknown, by_class=True)
    times = stands_for(rows.predictions, known)
    # A metric is close to linear in a small step towards the labels, whose result is then scaled up.
    step = np.clip(expected[baseline.counted.labelled][:, known].sum(axis=1).min() / _STABLE, 1e-3, 1)
    moved = expected + step * times * known * (known_labels(rows.y, classes)[0] - expected)
    before, after = baseline.figures(rows.predictions, np.stack([expected, moved]), rows.weights)
    own = np.where(by_class.any(), np.nan, realised)
    value = np.where([metric.simulated for metric in baseline.metrics], own, before + (after - before) / step)
    return Measurement(
        realised, value, before, *_limits(baseline, rows, expected, times), unknown, bool(by_class.any())
    )


def realise(
    baseline: ClassBaseline, predictions: Predictions, y: Array, weights: Array
) -> tuple[Array, dict[str, str]]:
    """Each metric on rows that all have labels, as scikit-learn gives it; or NaN, with the reason by name."""
    classes, native = len(baseline.counted.labelled), y >= 0
    counted = (
        AveragedClasses.among(y[native], predictions.codes[native], None, classes) if native.any() else baseline.counted
    )
    realised = baseline.figures(predictions, known_labels(y, classes), weights, counted)[0]
    unknown = _unknown(baseline, y, predictions)
    return np.where([metric.name in unknown for metric in baseline.metrics], np.nan, realised), unknown


def _unknown(baseline: ClassBaseline, y: Array, predictions: Predictions) -> dict[str, str]:
    classes, positive = baseline.reference.schema.classes.tolist(), baseline.positive
    present = np.bincount(y[y >= 0], minlength=len(classes)) > 0
    absent = positive is not None and not present[positive]
    why = f"no labelled row is of class {classes[positive or 0]!r}" if absent else "the labelled rows are of one class"
    found = dict.fromkeys(undefined_without(present, positive), why)
    if positive is not None and positive not in predictions.codes:
        names = ["precision", *["f1"] * absent]
        found |= dict.fromkeys(names, f"the model answers {classes[positive]!r} for no labelled row")
    if (
        baseline.on_source.probabilities
        and predictions.scores is not None
        and not are_probabilities(predictions.scores)
    ):
        found |= {m.name: "the scores are not probabilities" for m in baseline.metrics if m.needs == "probabilities"}
    return {metric.name: found[metric.name] for metric in baseline.metrics if metric.name in found}


def _chosen_by_class(rows: WindowRows, known: Array, expected: Array) -> Array:
    """The labels that are nearly all of one unexpected class: of the whole window, or of the rows of one answer."""

    def lone(among: Array, chance: float) -> bool:
        y = rows.y[own := known & among]
        if not len(y) or len(y) >= _NEARLY_ALL * among.sum():
            return False
        counts = np.bincount(y[y >= 0], minlength=len(expected))
        usual = expected[counts.argmax(), own].mean()
        unlikely = usual < _NEARLY_ALL**2 and binom.sf(counts.max() - 1, len(y), usual) < chance
        return bool(np.mean(y < 0) >= _NEARLY_ALL or (counts.max() >= _NEARLY_ALL * len(y) and unlikely))

    if lone(np.ones(len(known), bool), _LEAST_CHANCE):
        return known
    codes, found = rows.predictions.codes, np.zeros(len(known), bool)
    for code in np.unique(codes[known]).tolist():
        # Less proof is needed where these rows get labels far more seldom than the others do.
        seldom = (codes != code).any() and 10 * known[codes == code].mean() < known[codes != code].mean()
        found |= known & (codes == code) & lone(codes == code, 0.1 if seldom else _LEAST_CHANCE)
    return found


def stands_for(predictions: Predictions, known: Array) -> Array:
    """For each row, how many rows of its kind there are to each labelled one; 0 if none of them is labelled.

    The kinds are the model's answers and bands of its confidence, unless the labels are spread evenly over those.
    """
    kinds = (predictions.codes.astype(int) + 1) * _BANDS
    if predictions.scores is not None:
        top = predictions.scores[np.arange(len(predictions)), predictions.codes]
        for code in np.unique(predictions.codes):
            own = predictions.codes == code
            bands = int(np.clip((known & own).sum() // 10, 1, _BANDS))
            kinds[own] += np.searchsorted(np.quantile(top[own], np.arange(1, bands) / bands), top[own])
    sizes, labelled = np.bincount(kinds), np.bincount(kinds, known)
    tails = np.minimum(binom.cdf(labelled, sizes, known.mean()), binom.sf(labelled - 1, sizes, known.mean()))
    if tails.min() * np.count_nonzero(sizes) > 5 * _LEAST_CHANCE:
        return np.full(len(known), 1 / known.mean())
    return np.divide(sizes, labelled, out=np.zeros(len(labelled)), where=labelled > 0)[kinds]


def _limits(baseline: ClassBaseline, rows: WindowRows, expected: Array, times: Array) -> tuple[Array, Array]:
    """Each metric's thinness and silent share, from how it moves with the luck of the labels in each kind of row."""
    spare, units, alike = np.maximum(times - 1, 0), rows.independent, np.ones(len(baseline.metrics))
    plain = np.sqrt(spare.mean() / units) * alike, np.mean(times == 0) * alike
    if np.ptp(times) == 0:
        return plain
    first = np.arange(min(len(spare), max(1000, _SIMULATED_CELLS // len(expected))))
    p, rng = expected[:, first], generator(baseline.reference.settings.seed, "limits")
    drawn = np.sum(rng.random((_DRAWS, 1, len(first))) >= p.cumsum(axis=0)[:-1], axis=1, keepdims=True)
    luck, small = (drawn == np.arange(len(p))[:, None]) - p, 1 / np.sqrt(1 + spare.max())
    predictions, weights = rows.predictions.take(first), None if rows.weights is None else rows.weights[first]
    whole, thin, silent = (
        baseline.figures(predictions, p + small * scale * luck, weights).std(axis=0) + 1e-12
        for scale in (1, np.sqrt(spare[first]), times[first] == 0)
    )
    simulated = [metric.simulated for metric in baseline.metrics]
    found = thin / whole / np.sqrt(units), np.minimum(silent / whole, 1) ** 2
    return np.where(simulated, plain[0], found[0]), np.where(simulated, plain[1], found[1])
