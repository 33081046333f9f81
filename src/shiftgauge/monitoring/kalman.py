"""Forecasts that learn from earlier windows' labels how the belief errs.

The gap between a window's true metric and the belief's estimate is a dynamic linear model (West and Harrison 1997):

    gap = level + a * parameter error + b * (estimate - source) + c * (at source prevalence - estimate) + noise

So the labels can show that the belief is off by a steady amount, that it overreacts to the inputs, or that the class
shares stay put. The level wanders and now and then jumps. The noise is that of the window's labels, and a share of the
belief's parameter error. Each of a bank of Kalman filters has another speed of wandering and another such share, and
they are weighed by the likelihood of the same labels (Magill 1965). So where the inputs move without harm, the interval
narrows. Every array has an axis of metrics.

Each regime has filters of its own. A fault's begin where those without it stand, and pass nothing back to them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax, stdtrit

from shiftgauge.core.estimate import LEVEL
from shiftgauge.core.types import Array
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.regimes import Regime

# The prior of a monitor's forecasts. The level's variance is the source's own, plus this share of the belief's about
# its parameters in the first labelled window. The others are the variances of a, b and c.
_LASTING, _VARIANCES = 0.5, np.array([0.3, 0.4, 0.7]) ** 2
# The share of those variances that a new fault brings.
_OF_A_FAULT = 0.25
# The chance a window that the level jumps, and by how much, in a metric's spread a row.
_JUMP, _JUMP_SIZE = 0.005, 0.3
# Each filter's step of the level in the same unit, and how fast its prior log-odds fall with that.
_STEPS, _CALM = np.array([0, 0.01, 0.03, 0.08]), 100
# Each filter's share of the belief's parameter error that is new in each window, and its prior probability.
_FRESH, _FRESH_PRIOR = np.array([0.25, 0.6, 1.2]), np.array([0.5, 0.35, 0.15])
RECORD = 20
# The filters' own interval counts as much as so many windows of the record, where no error counts over so many sigmas.
_RECORD_PRIOR, _MOST_SURPRISE = 8, 3.0
_Z = ndtri((1 + LEVEL) / 2)


@dataclass(frozen=True, eq=False)
class Series:
    """(windows, metrics), with NaN where a window has no such figure. Windows follow each other without a gap.

    Attributes:
        value, low, high, parameter_error, at_source_prevalence: as in ``BeliefEstimate``.
        measured, relative_error, unreached: from ``LabelEstimate``.
        units: each window's independent rows.
        recorded: whether the labels are enough to judge a forecast by.
    """

    value: Array
    low: Array
    high: Array
    parameter_error: Array
    at_source_prevalence: Array
    measured: Array
    relative_error: Array
    unreached: Array
    units: Array
    recorded: Array


class Interval(NamedTuple):
    """An estimate of each metric."""

    value: Array
    low: Array
    high: Array


class _Filters(NamedTuple):
    """(filters, metrics, ...): each one's weight, and its normal distribution of the terms' coefficients.

    Attributes:
        window: the one that they stand at, which is the newest whose labels they have had.
    """

    log_weight: Array
    mean: Array
    covariance: Array
    window: int

    @property
    def weight(self) -> Array:
        return softmax(self.log_weight, axis=0)


class Forecaster:
    """One pass through the windows. What it says of a window depends on no later one."""

    def __init__(self, series: Series, baseline: Baseline, regimes: Sequence[Regime]) -> None:
        self._series, self._baseline, self._regimes, value = series, baseline, regimes, series.value
        slopes = series.parameter_error, value - baseline.model.scores.measured, series.at_source_prevalence - value
        self._terms = np.stack([np.ones_like(value), *slopes], -1)
        self._steps, self._fresh = (each.reshape(-1, 1) for each in np.meshgrid(_STEPS, _FRESH))
        covariance = np.zeros((len(self._steps), value.shape[1], 4, 4))
        covariance[..., 0, 0] = baseline.model.scores.error**2
        log_prior = np.log(_FRESH_PRIOR).repeat(len(_STEPS))[:, None] - _CALM * self._steps
        self._prior = _Filters(np.tile(log_prior, value.shape[1]), np.zeros(covariance.shape[:-1]), covariance, 0)
        # For each window: the filters of each regime that has had labels by then, and may yet come back.
        self._known: list[dict[Regime, _Filters]] = []
        self._forecasts: dict[tuple[int, int], tuple[Array, Array]] = {}
        for window, regime in enumerate(regimes):
            before = self._known[-1] if window else {}
            self._known.append({each: own for each, own in before.items() if each <= regime})
            if np.isfinite(series.measured[window] + value[window]).any():
                filters = self._filters(window, window) or self._widened(
                    self._prior._replace(window=window - 1), window, 1.0
                )
                self._known[-1][regime] = self._updated(self._at(filters, window), window)

    def lead(self, window: int, delay: int = 1) -> int | None:
        """How far back the newest labels lie that bear on a window and are at least ``delay`` old, if any do."""
        regime = self._informing(window, window - delay)
        return None if regime is None else window - self._known[window - delay][regime].window

    def forecast(self, window: int, delay: int = 1) -> Interval:
        """From the window's inputs, and the labels of those at least ``delay`` before it."""
        series = self._series
        if (lead := self.lead(window, delay)) is None:
            return Interval(series.value[window], series.low[window], series.high[window])
        value, deviation = self._raw(window, lead)
        # The interval is as much wider or narrower as forecasts from equally far back have needed.
        earlier = self.record(window - lead, within=self._regimes[window])
        values, sizes = np.reshape([self._raw(each, lead) for each in earlier], (-1, 2, len(value))).transpose(1, 0, 2)
        errors = (series.measured[earlier] - values) / np.hypot(sizes, self.label_noise(earlier, values))
        errors[~series.recorded[earlier]] = np.nan
        count = _RECORD_PRIOR + np.isfinite(errors).sum(axis=0)
        scale = np.sqrt((_RECORD_PRIOR + np.nansum(np.minimum(errors**2, _MOST_SURPRISE**2), axis=0)) / count)
        half_width = stdtrit(count, (1 + LEVEL) / 2) * scale * deviation
        return Interval(value, value - half_width, value + half_width)

    def estimate(self, window: int, forecast: Interval) -> Interval:
        """The forecast, weighed against the window's own labels."""
        series = self._series
        measured, unreached = series.measured[window], series.unreached[window]
        prior = ((forecast.high - forecast.low) / (2 * _Z)) ** 2
        noise = self.label_noise(window, forecast.value) ** 2
        share = prior / (prior + noise + 1e-300)
        value = forecast.value + share * (measured - forecast.value)
        half_width = _Z * np.sqrt(share * noise + unreached * (prior + series.parameter_error[window] ** 2))
        return Interval(*np.where(np.isnan(measured), forecast, [value, value - half_width, value + half_width]))

    def record(self, last: int, metric: int | None = None, within: Regime | None = None) -> Array:
        """The newest windows, up to this one, that a forecast of this metric, or of any, can be judged on.

        Args:
            within: if given, they have no fault that this regime lacks.
        """
        recorded = self._series.recorded[: last + 1]
        newest_first = np.flatnonzero(recorded.any(axis=1) if metric is None else recorded[:, metric])[::-1]
        chosen = (t for t in newest_first if within is None or self._regimes[t] <= within)
        return np.fromiter(islice(chosen, RECORD), int)[::-1]

    def label_noise(self, windows: Array | int, values: Array) -> Array:
        """The standard error of what the labels measure, since some rows have none."""
        return self._series.relative_error[windows] * self._baseline.deviation_at(values)

    def _informing(self, window: int, last: int) -> Regime | None:
        """The regime most like a window's that has had labels by the ``last``, and has no fault that it lacks."""
        known = self._known[last] if last >= 0 else {}
        within = (each for each in known if each <= self._regimes[window])
        return max(within, key=lambda each: (len(each), known[each].window), default=None)

    def _filters(self, window: int, last: int) -> _Filters | None:
        """For a window's regime, from the labels up to the ``last``."""
        if (regime := self._informing(window, last)) is None:
            return None
        filters = self._known[last][regime]
        if regime == self._regimes[window]:
            return filters
        # The gap stays what it was without the new fault. How the belief errs on that is yet to be learnt.
        kept = np.zeros(filters.covariance.shape[1:])
        kept[:, 0] = self._terms[filters.window]
        covariance = kept @ filters.covariance @ kept.swapaxes(-1, -2)
        filters = filters._replace(mean=np.einsum("mde,fme->fmd", kept, filters.mean), covariance=covariance)
        return self._widened(filters, window, _OF_A_FAULT)

    def _widened(self, filters: _Filters, window: int, share: float) -> _Filters:
        """With a share of the prior's uncertainty about how the belief errs."""
        covariance = filters.covariance + share * np.diag([0, *_VARIANCES])
        covariance[..., 0, 0] += share * _LASTING * np.nan_to_num(self._series.parameter_error[window]) ** 2
        return filters._replace(covariance=covariance)

    def _raw(self, window: int, lead: int) -> tuple[Array, Array]:
        """The filters' mean and standard deviation, from labels at least ``lead`` windows old."""
        if (window, lead) not in self._forecasts:
            series = self._series
            if (known := self._filters(window, window - lead)) is None:
                found = series.value[window], (series.high[window] - series.low[window]) / (2 * _Z)
            else:
                weight = known.weight
                means, variances = self._predicted(self._at(known, window), window)
                mean = np.sum(weight * means, axis=0)
                # The mean of the deviations. A mixture's own would be set by the unlikely filters that jump.
                deviation = np.sum(weight * np.sqrt(variances + (means - mean) ** 2), axis=0)
                beyond_labels = np.nan_to_num(series.unreached[known.window]) * series.parameter_error[window] ** 2
                found = series.value[window] + mean, np.sqrt(deviation**2 + beyond_labels)
            self._forecasts[window, lead] = found
        return self._forecasts[window, lead]

    def _at(self, filters: _Filters, window: int) -> _Filters:
        """The level has wandered until this window."""
        steps, covariance = self._steps * self._baseline.model.scores.deviation, filters.covariance.copy()
        covariance[..., 0, 0] += min(window - filters.window, RECORD) * steps**2
        return filters._replace(covariance=covariance, window=window)

    def _predicted(self, filters: _Filters, window: int) -> tuple[Array, Array]:
        series, terms, baseline = self._series, self._terms[window], self._baseline
        means = np.einsum("fmd,md->fm", filters.mean, terms)
        noise = (
            baseline.deviation_at(series.value[window] + np.sum(filters.weight * means, axis=0)) ** 2
            / series.units[window]
        )
        own = (self._fresh * series.parameter_error[window]) ** 2
        return means, np.einsum("fmde,md,me->fm", filters.covariance, terms, terms) + own + noise

    def _updated(self, filters: _Filters, window: int) -> _Filters:
        """Each filter with the level where it was and after a jump, and then the two as one."""
        means, variances = self._predicted(filters, window)
        value = self._series.value[window]
        variances += self.label_noise(window, value + np.sum(filters.weight * means, axis=0)) ** 2
        error = self._series.measured[window] - value - means
        seen = np.isfinite(error)
        jump = np.array([0, _JUMP_SIZE**2])[:, None, None] * self._baseline.model.scores.deviation**2 * seen
        covariance = filters.covariance + jump[..., None, None] * np.diag([1, 0, 0, 0])
        error = np.where(seen, error, 0)
        variances = np.where(seen, variances + jump, 1)
        pull = np.where(seen[..., None], np.einsum("jfmde,me->jfmd", covariance, self._terms[window]), 0)
        logs = np.log([1 - _JUMP, _JUMP])[:, None, None] - (error**2 / variances + np.log(variances)) / 2
        jumped = softmax(logs, axis=0)
        steps = pull * (error / variances)[..., None]
        apart = steps - (step := np.einsum("jfm,jfmd->fmd", jumped, steps))
        covariance += _outer(apart) - _outer(pull) / variances[..., None, None]
        return _Filters(
            filters.log_weight + np.logaddexp.reduce(logs),
            filters.mean + step,
            np.einsum("jfm,jfmde->fmde", jumped, covariance),
            window,
        )


def _outer(vectors: Array) -> Array:
    return vectors[..., None] * vectors[..., None, :]
