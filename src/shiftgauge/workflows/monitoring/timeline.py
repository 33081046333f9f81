"""The windows' summaries side by side, empty windows included, and each one's figures given all the labels."""

from typing import Any

import numpy as np

from shiftgauge.belief.monitoring.baseline import Baseline
from shiftgauge.belief.monitoring.forecast import Forecaster, Range, Series
from shiftgauge.belief.monitoring.small_windows import SizeEffects, size_effects
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.parse.periods import Every, stamps
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.workflows.monitoring.windows import Summaries, calendar_of, regular_windows

# A window that is still filling gets estimates from so many rows on.
ENOUGH_TO_BEGIN = 150
# A forecast is judged on a window that has all its labels, or so many.
_ENOUGH_LABELS, _MOST_SILENT = 100, 0.05


class Timeline:
    """Arrays have a row for each window, and a column for each metric. They are without the windows' ``size_effects``.

    Attributes:
        stray_rows: how many lie far from the rest, and are set aside until the log reaches them.
    """

    def __init__(self, plan: Plan, baseline: Baseline, summaries: Summaries) -> None:
        self.plan, self.baseline, self._calendar = plan, baseline, calendar_of(plan)
        regular = regular_windows(plan, summaries)
        self.stray_rows = sum(summaries[number]["rows"] for number in summaries.keys() - regular)
        summaries = {number: summaries[number] for number in regular}
        newest, self._whole = max(summaries, default=-1), None
        if self._calendar is not None and plan.until is not None:
            self._whole = int(self._calendar.numbers(np.array([plan.until]))[0]) - 1
        self._numbers = np.arange(min(summaries, default=0), max(newest, self._whole or newest) + 1)
        self.summaries = [summaries.get(number, {"rows": 0}) for number in self._numbers.tolist()]
        if self.filling and self.summaries[-1]["units"] < ENOUGH_TO_BEGIN:
            kept = ("rows", "units", "labelled", "foreign", "first", "last", "measurement")
            self.summaries[-1] = {name: value for name, value in self.summaries[-1].items() if name in kept}
        self.forecaster = Forecaster(self.series, baseline)

    def __len__(self) -> int:
        return len(self.summaries)

    @cached_property
    def filling(self) -> bool:
        """Whether the newest window may get more rows."""
        if not self.summaries or self._calendar is None:
            return bool(self.summaries) and self.summaries[-1]["rows"] < Every.of(self.plan.every).count
        return self._whole is None or bool(self._whole < self._numbers[-1])

    @cached_property
    def edges(self) -> tuple[list[Any], list[Any]]:
        """Where each window starts and ends: its period, or its first and last time, or its rows' positions."""
        if self._calendar is not None:
            moments = (self._calendar.starts(self._numbers + step) for step in (0, 1))
        elif self.plan.roles.time is not None:
            moments = (self.counts(name).astype(np.int64) for name in ("first", "last"))
        else:
            ends = np.cumsum(self.counts("rows").astype(int))
            return [0, *ends.tolist()][:-1], ends.tolist()
        starts, ends = (stamps(each, self.plan.zone).tolist() for each in moments)
        return starts, ends

    def counts(self, name: str, missing: float = 0) -> Array:
        """One number of each window."""
        return np.array([each.get(name, missing) for each in self.summaries], float)

    def figures(self, part: str, name: str) -> Array:
        """One figure of each window's glance or measurement."""
        nothing = [np.nan] * len(self.baseline.metrics)
        return np.reshape([(each.get(part) or {}).get(name) or nothing for each in self.summaries], (-1, len(nothing)))

    @cached_property
    def size_effects(self) -> SizeEffects:
        """What each window's size alone does to each metric."""
        return size_effects(self.baseline, self.counts("rows"))

    @cached_property
    def series(self) -> Series:
        """What the forecasts rest on."""
        value, low, high, doubt, same_shares = (
            self.figures("glance", name) for name in ("value", "low", "high", "doubt", "same_shares")
        )
        measured, thinness, silent = (self.figures("measurement", name) for name in ("value", "thinness", "silent"))
        value, low, high, same_shares = (each - self.size_effects.expected for each in (value, low, high, same_shares))
        # Rows that no label speaks for are left to the belief.
        measured += np.nan_to_num(silent * (self.figures("glance", "value") - self.figures("measurement", "expected")))
        complete = np.array([bool((each.get("measurement") or {}).get("complete")) for each in self.summaries], bool)
        measured -= np.where(complete[:, None], self.size_effects.realised, self.size_effects.expected)
        units = np.where(self.counts("units") > 0, self.counts("units"), np.nan)
        enough = self.counts("labelled") >= np.minimum(self.counts("rows"), _ENOUGH_LABELS)
        recorded = enough[:, None] & np.isfinite(measured + value) & (silent <= _MOST_SILENT)
        return Series(value, low, high, doubt, same_shares, measured, thinness, silent, units, recorded)

    @cached_property
    def latest_forecasts(self) -> Range:
        """From the labels of all the earlier windows."""
        return self._stacked([self.forecaster.forecast(t) for t in range(len(self))])

    @cached_property
    def forecasts(self) -> Range:
        """From the labels that had come by then, if the user says how late they do."""
        if (delay := self.plan.label_delay or 1) == 1:
            return self.latest_forecasts
        return self._stacked([self.forecaster.forecast(t, delay) for t in range(len(self))])

    @cached_property
    def estimates(self) -> Range:
        """From their own labels too."""
        forecasts = (Range(*each) for each in zip(*self.latest_forecasts, strict=True))
        return self._stacked([self.forecaster.estimate(t, each) for t, each in enumerate(forecasts)])

    def within_limits(self, values: Array) -> Array:
        """Values that each metric can take."""
        return np.clip(values, *np.transpose([metric.limits for metric in self.baseline.metrics]))

    def _stacked(self, ranges: list[Range]) -> Range:
        return Range(*self.within_limits(np.reshape(ranges, (-1, 3, len(self.baseline.metrics)))).transpose(1, 0, 2))
