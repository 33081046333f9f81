"""A monitor's baseline, glance and measurement where the label is a number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.monitoring.baseline import Baseline, sample_size
from shiftgauge.belief.monitoring.glance import Glance
from shiftgauge.belief.monitoring.measurement import Measurement, stands_for
from shiftgauge.belief.monitoring.rows import WindowRows, labelled
from shiftgauge.belief.monitoring.small_windows import SIZES
from shiftgauge.belief.numbers.accounts import Accounts
from shiftgauge.belief.numbers.belief import Grounds, NumberBelief
from shiftgauge.belief.numbers.posterior import Likelihood
from shiftgauge.belief.numbers.ranges import expected, joined, resampled
from shiftgauge.belief.numbers.reference import NumberReference
from shiftgauge.belief.ranges import LEVEL
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.regression import CustomLoss, Errors, Moments
from shiftgauge.stats.folds import count_units

_BINS, _ROWS_A_BIN, _WORLDS, _DRAWS, _KINDS = 20, 100, 64, 8, 5
_DRAWN_ROWS, _LARGEST_SMALL_WINDOW = 60_000, 3000


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberBaseline(Baseline):
    """Its metrics start with MAE, RMSE, R2 and the bias.

    Attributes:
        edges, by_prediction: bins of the prediction, and in each the mean absolute, squared and signed error.
        exact, believed: the source's moments, and those that the belief gives it.
        largest: the most that one of its rows moves each metric, times the number of rows.
        mean: that of every window's labels, if the user knows it.
        loss: what works out a metric that is a function. No state holds it.
    """

    edges: Array
    by_prediction: Array
    exact: Array
    believed: Array
    largest: Array
    mean: Array | None = None
    loss: CustomLoss | None = None

    @classmethod
    def of(
        cls,
        reference: NumberReference,
        on_held: Predictions,
        measured: tuple[LabelledDomain, Predictions],
        one_model: bool,
        metrics: Sequence[Metric],
        loss: CustomLoss | None,
        mean: float | None,
    ) -> "NumberBaseline":
        """From the model's answers for the reference's held-out rows, and for the rows that it is measured on."""
        (rows, predictions), rng = measured, generator(reference.settings.seed, "baseline")
        subsample, kept = reference.subsample(2 * sample_size(reference.settings.effort))
        errors, error, units = (
            Errors(predictions.codes, rows.weights, loss),
            predictions.codes - rows.y,
            count_units(rows.units),
        )
        bins = int(np.clip(len(rows) // _ROWS_A_BIN, 1, _BINS))
        edges = np.unique(np.quantile(predictions.codes, np.arange(1, bins) / bins, method="lower"))
        edges = edges[edges < predictions.codes.max()]
        place, exact = np.searchsorted(edges, predictions.codes), errors.against(rows.y)
        values, again = (
            np.array([m.of(each) for m in metrics]) for each in (exact, resampled(errors, rows.y, rows.units, rng))
        )
        spread = np.maximum(again.std(axis=1) * np.sqrt(units), 1e-9 * (np.abs(values[:, 0]) + rows.y.std()))
        base = cls(
            reference=subsample,
            on_source=on_held.take(kept),
            one_model=one_model,
            metrics=metrics,
            positive=None,
            units=units,
            measured=values[:, 0],
            spread=spread,
            size_effects=_size_effects(errors, rows.y, metrics, spread, rng),
            edges=edges,
            by_prediction=np.array(
                [np.bincount(place, each) / np.bincount(place) for each in (abs(error), error**2, error)]
            ),
            exact=np.array(exact),
            believed=np.empty(0),
            largest=_largest(error, values[:, 0], spread, rows.y.var(), error.std()),
            mean=None if mean is None else np.array([float(mean)]),
            loss=loss,
        )
        own = Errors(base.on_source.codes, subsample.source.weights, loss)
        believed = expected(own, base.grounds.on_source, rng).moved(base.calibrated(own), base.calibrated(errors))
        return replace(base, believed=np.array(believed))

    @cached_property
    def grounds(self) -> Grounds:
        """What the reference's rows say."""
        assert isinstance(self.reference, NumberReference)
        return Grounds.of(self.reference, self.on_source)

    @property
    def unit(self) -> float:
        """The source's MAE."""
        return float(self.measured[0])

    @property
    def source_luck(self) -> Array:
        """A source that lacks the rare large errors shows little noise too, so it is allowed some more of its worst."""
        return self.source_noise + self.largest / self.units

    @cached_property
    def influence(self) -> Array:
        """An error has no bound, so the source's largest stands in for one."""
        return self.largest

    def spread_at(self, values: Array) -> Array:
        """Every metric varies more as the errors grow."""
        grown = np.fmin(np.fmax(values[..., :1] / max(self.unit, 1e-300), 1), 1000)
        return self.spread * grown ** np.array([2 if metric.name == "r2" else 1 for metric in self.metrics])

    def calibrated(self, errors: Errors) -> Moments:
        """The moments to expect from these predictions alone, if they mean what they did."""
        absolute, squared, signed = self.by_prediction[:, np.searchsorted(self.edges, errors.predicted)]
        weights = None if errors.weights is None or not errors.weights.any() else errors.weights
        centre = errors.predicted - signed
        variance = (centre - np.average(centre, weights=weights)) ** 2 + squared - signed**2
        return Moments(*np.average([absolute, squared, variance, signed, 0 * signed], 1, weights, keepdims=True))

    def figures(self, moments: Moments) -> Array:
        """(labellings, metrics)."""
        return np.column_stack([metric.of(moments) for metric in self.metrics])


def _largest(error: Array, measured: Array, spread: Array, variance: float, usual: float) -> Array:
    """The most that one of these errors moves each metric, times the number of rows."""
    worst = float(np.abs(error).max())
    return np.r_[
        worst, worst**2 / (2 * measured[1] or 1), worst**2 / variance, worst, spread[4:] * worst / (usual or 1)
    ]


def _size_effects(
    errors: Errors, y: Array, metrics: Sequence[Metric], spread: Array, rng: np.random.Generator
) -> Array:
    """As for classes. Few rows seldom hold the largest errors, so their RMSE is lower."""
    effects = np.zeros((len(SIZES), 3, len(metrics)))
    counting = np.arange(len(y)) if errors.weights is None else np.flatnonzero(errors.weights)
    for effect, size in zip(effects, SIZES[SIZES <= _LARGEST_SMALL_WINDOW], strict=False):
        drawn = rng.choice(counting, (min(_DRAWN_ROWS // size, 200), size))
        each = joined(errors.take(own).against(y[own]) for own in drawn)
        small, whole = (
            np.array([m.of(own) for m in metrics])
            for own in (each, errors.take(drawn.ravel()).against(y[drawn.ravel()]))
        )
        effect[0] = np.where([m.name in ("mae", "bias") for m in metrics], 0, small.mean(axis=1) - whole[:, 0])
        effect[2] = np.maximum(small.std(axis=1) * np.sqrt(size) / spread - 1, 0)
    return effects


def belief_about(baseline: NumberBaseline, rows: WindowRows, comparison: Comparison) -> NumberBelief:
    """The belief about the window's sample."""
    return NumberBelief(comparison, baseline.grounds, baseline.on_source, rows.predictions.take(comparison.rows))


def glance(baseline: NumberBaseline, belief: NumberBelief, rows: WindowRows) -> Glance:
    """The belief speaks for the sample, and the model's own predictions carry that over to every row."""
    sample, rng = belief.comparison.target, generator(baseline.reference.settings.seed, "glance")
    errors, parts = Errors(belief.on_target.codes, sample.weights, baseline.loss), []
    shares = np.ones(len(sample)) if sample.weights is None else sample.weights

    def by_mean(number: int) -> Likelihood:
        view, units = belief.compared(number), count_units(sample.units)
        assert baseline.mean is not None
        nothing = view.take(np.arange(0)), np.empty(0), np.empty(0)
        return Likelihood(*nothing, view, shares / shares.sum(), float(baseline.mean[0]), units)

    accounts = replace(Accounts.of(belief.priors, None if baseline.mean is None else by_mean), count=_WORLDS)
    for number, unknowns in accounts.worlds.items():
        view = belief.compared(number)
        parts += [errors.against(view.drawn(np.tile(each, (_DRAWS, 1)), rng)).mean() for each in unknowns]
    moments = joined(parts).moved(Moments(*baseline.believed), Moments(*baseline.exact))
    every = Errors(rows.predictions.codes, rows.weights)
    worlds = baseline.figures(moments.moved(baseline.calibrated(errors), baseline.calibrated(every)))
    value = np.median(worlds, axis=0)
    # The two samples of rows add about half of the luck that their labels would.
    luck = (
        1 / rows.independent
        + (1 / len(sample) + 1 / len(baseline.on_source) - 1 / len(rows.y) - 1 / baseline.units) / 4
    )
    noise = np.hypot(baseline.source_noise, baseline.spread_at(value) * np.sqrt(max(luck, 1 / rows.independent)))
    outcomes = (worlds[:, None] + rng.normal(size=(_WORLDS, 50, 1)) * noise).reshape(-1, len(value))
    low, high = np.quantile(outcomes, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
    doubt = np.clip(worlds, *np.quantile(worlds, [0.05, 0.95], axis=0)).std(axis=0)
    return Glance(value, np.minimum(low, value), np.maximum(high, value), doubt, value, [])


def measure(baseline: NumberBaseline, rows: WindowRows) -> Measurement | None:
    """The labelled rows, each standing for the others with a like prediction. None without labels."""
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    if not (known := labelled(rows.y) & (weights > 0)).any():
        return None
    every, y, alike = (
        Errors(rows.predictions.codes, rows.weights, baseline.loss),
        rows.y[known],
        np.ones(len(baseline.metrics)),
    )
    unknown = {} if np.ptp(y) else {"r2": "the labelled rows have one value"}
    undefined = np.where([metric.name in unknown for metric in baseline.metrics], np.nan, 0)
    realised = baseline.figures(every.take(known).against(y))[0] + undefined
    source = baseline.measured, baseline.spread, float(baseline.exact[2, 0]) or 1.0, baseline.measured[1]
    largest = _largest(every.predicted[known] - y, *source)
    if np.array_equal(known, weights > 0):
        return Measurement(realised, realised, 0 * alike, 0 * alike, 0 * alike, unknown, complete=True, largest=largest)
    cuts = np.quantile(every.predicted, np.arange(1, kinds := int(np.clip(known.sum() // 10, 1, _KINDS))) / kinds)
    times = stands_for(Predictions(np.searchsorted(cuts, every.predicted)), known)
    some, usual = Errors(every.predicted[known], (weights * times)[known]), baseline.calibrated(every)
    # Kinds of row that have no label keep the errors that they had on the source.
    reached, share = baseline.calibrated(every.take(times > 0)), np.average(times > 0, weights=weights)
    change = np.subtract(reached.moved(baseline.calibrated(some), some.against(y)), reached)
    value = baseline.figures(Moments(*np.array(usual) + share * change))[0] + undefined
    value = np.where([metric.simulated for metric in baseline.metrics], realised, value)
    thinness = np.sqrt(np.maximum(times - 1, 0).mean() / rows.independent)
    before = np.where([metric.simulated for metric in baseline.metrics], baseline.measured, baseline.figures(usual)[0])
    return Measurement(realised, value, before, thinness * alike, (1 - share) * alike, unknown, largest=largest)
