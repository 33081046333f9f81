"""The source cut into periods like the log's windows, which show how sound windows vary before there are any."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import chi2

from shiftgauge.belief.source import ModelOnSource
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain, weights_of
from shiftgauge.data.parse.periods import Calendar, Every
from shiftgauge.data.parse.timestamps import NO_TIME
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.monitoring.profiles import Profiler
from shiftgauge.monitoring.usual import Profiled
from shiftgauge.stats.folds import count_units

_FEWEST_ROWS, _FEWEST_PERIODS, _MOST_PERIODS, _PIECES = 30, 4, 60, 6
# The periods' variance counts only beyond this quantile of what sampling alone would give.
_BY_CHANCE = 0.95


@dataclass(frozen=True, eq=False)
class SourcePeriods:
    """The newest periods, in order.

    Attributes:
        units: the independent rows that each of the ``profiles`` is of.
        between: each metric's standard deviation from period to period, beyond its sampling error.
    """

    profiles: Array
    units: Array
    between: Array

    @classmethod
    def of(
        cls,
        model: ModelOnSource,
        whole: LabelledDomain,
        measured: tuple[LabelledDomain, Predictions],
        every: Every,
        zone: str | None,
    ) -> "SourcePeriods":
        """From every source row, and those that the model is measured on. Their ``order`` holds any timestamps."""
        profiler, rng = Profiler.of(model.reference), generator(model.reference.settings.seed, "periods")
        samples = [rng.permutation(each)[: model.reference.budget.window_rows] for each in _periods(whole, every, zone)]
        return cls(
            np.array([profiler(whole.X[each]) for each in samples]),
            np.array([count_units(whole.units[each]) for each in samples]),
            _between(model, *measured, _periods(measured[0], every, zone)),
        )

    @classmethod
    def as_one(cls, model: ModelOnSource) -> "SourcePeriods":
        """Where only the reference's rows are at hand, without their times."""
        source = model.reference.source
        profile = Profiler.of(model.reference)(source.X)
        return cls(profile[None], np.array([count_units(source.units)]), np.zeros(len(model.scorer.metrics)))

    @property
    def profiled(self) -> list[Profiled]:
        """Each period, sound in every column."""
        chances = np.zeros(self.profiles.shape[1])
        return [
            Profiled(each, int(units), chances, True) for each, units in zip(self.profiles, self.units, strict=True)
        ]


def _between(model: ModelOnSource, rows: LabelledDomain, predictions: Predictions, periods: list[Array]) -> Array:
    weights = weights_of(rows)
    if len(periods := [each for each in periods if weights[each].any()]) < _FEWEST_PERIODS:
        return np.zeros(len(model.scorer.metrics))
    values = [model.scorer.realised(predictions.take(each), rows.y[each], weights[each])[0] for each in periods]
    known = np.ma.masked_invalid(values)
    freedom = np.maximum(known.count(axis=0) - 1, 1)
    sampling = model.scores.deviation**2 * np.mean([1 / count_units(rows.units[each]) for each in periods])
    beyond = known.var(axis=0, ddof=1).filled(0) - sampling * chi2.ppf(_BY_CHANCE, freedom) / freedom
    return np.asarray(np.sqrt(np.maximum(beyond, 0)))


def _periods(rows: LabelledDomain, every: Every, zone: str | None) -> list[Array]:
    """Each one's rows: by the calendar, or if those are few or small, by count in the order of time or of the file."""
    order, size = np.arange(len(rows)), len(rows) if every.unit else every.count
    if rows.order is not None and np.mean(rows.order != NO_TIME) > 0.5:
        order = np.argsort(rows.order, kind="stable")[np.count_nonzero(rows.order == NO_TIME) :]
        if every.unit:
            periods = np.split(order, np.flatnonzero(np.diff(Calendar(every, zone, 0).numbers(rows.order[order]))) + 1)
            size = int(np.median([len(each) for each in periods]))
            found = [each for each in periods if len(each) >= _FEWEST_ROWS]
            if len(found) >= _FEWEST_PERIODS and size >= _FEWEST_ROWS:
                return found[-_MOST_PERIODS:]
    size = max(min(size, len(order) // _PIECES), _FEWEST_ROWS)
    return np.array_split(order, max(len(order) // size, 1))[-_MOST_PERIODS:]
