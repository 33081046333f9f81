"""One model's windows side by side, empty ones included, and each one's figures given all the labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.parse.periods import Every, stamps
from shiftgauge.monitoring.kalman import Forecaster, Interval, Series
from shiftgauge.monitoring.regimes import Regime, regimes_of
from shiftgauge.monitoring.size_effects import SizeEffects, size_effects_at
from shiftgauge.monitoring.summary import WindowSummary
from shiftgauge.workflows.monitoring.deployments import Deployment
from shiftgauge.workflows.monitoring.windows import calendar_of, regular_windows

# A window that is still filling gets estimates from so many rows on.
ENOUGH_TO_BEGIN = 150
# A forecast is judged on a window that has all its labels, or so many.
_ENOUGH_LABELS, _MOST_UNREACHED = 100, 0.05


class Timeline:
    """Arrays have a row for each window, and a column for each metric. They are without the windows' ``size_effects``.

    Attributes:
        numbers: each window's number in the state.
        own: each window's summary.
        summaries: the same, except that a pool's summary stands at its last window, and nothing at its others.
        pools: for each window that is in one, the positions of its pool's first and last window.
        is_live: whether no other model has taken over from this one.
        stray_rows: how many lie far from the rest, and are set aside until the log reaches them.
    """

    def __init__(self, deployment: Deployment, *, is_live: bool, has_newest_row: bool) -> None:
        self.number, self.config, self.baseline = deployment.number, deployment.config, deployment.monitored.baseline
        self.is_live = is_live
        self._calendar = calendar_of(self.config)
        regular = regular_windows(self.config, deployment.summaries)
        self.stray_rows = sum(deployment.summaries[number].rows for number in deployment.summaries.keys() - regular)
        summaries = {number: deployment.summaries[number] for number in regular}
        newest, self._whole = max(summaries, default=-1), None
        if self._calendar is not None and self.config.until is not None:
            self._whole = int(self._calendar.numbers(np.array([self.config.until]))[0]) - 1
        last = max(newest, self._whole or newest) if has_newest_row else newest
        self.numbers = np.arange(first := min(summaries, default=0), last + 1)
        self.own = [summaries.get(number, WindowSummary()) for number in self.numbers.tolist()]
        self.summaries, self.pools = list(self.own), dict[int, tuple[int, int]]()
        for pool, summary in deployment.pools.items():
            start, end = pool[0] - first, pool[-1] - first
            self.summaries[start : end + 1] = [*[WindowSummary()] * (end - start), summary]
            self.pools |= {number - first: (start, end) for number in pool}
        if self.filling and self.summaries[-1].units < ENOUGH_TO_BEGIN and len(self) - 1 not in self.pools:
            unjudged: dict[str, Any] = dict.fromkeys(["label_free", "posterior", "shift_p_value", "diagnosis"])
            self.summaries[-1] = replace(self.summaries[-1], **unjudged, faults=(), doubts=(), moved={})
        self.forecaster = Forecaster(self.series, self.baseline, self.regimes)

    def __len__(self) -> int:
        return len(self.summaries)

    @cached_property
    def filling(self) -> bool:
        """Whether the newest window may get more rows."""
        if not (self.is_live and self.own):
            return False
        if self._calendar is None:
            return self.own[-1].rows < Every.of(self.config.every).count
        return self._whole is None or bool(self._whole < self.numbers[-1])

    @cached_property
    def edges(self) -> tuple[list[Any], list[Any]] | None:
        """Where each window starts and ends: its period, or its first and last time. None if the rows have no time."""
        if self._calendar is not None:
            moments = [self._calendar.starts(self.numbers + step) for step in (0, 1)]
            if self.config.since is not None:
                moments[0] = moments[0].clip(min=self.config.since)
        elif self.config.roles.time is not None:
            moments = [
                np.array([getattr(each, name) or 0 for each in self.own], np.int64) for name in ("first", "last")
            ]
        else:
            return None
        starts, ends = (stamps(each, self.config.zone).tolist() for each in moments)
        return starts, ends

    @cached_property
    def regimes(self) -> list[Regime]:
        """Each window's. A fault in a column that the model makes little use of sets none apart."""
        return regimes_of([None if each.label_free is None else each.suspected for each in self.summaries])

    def labelled_like(self, t: int) -> int | None:
        """The newest earlier window of the same regime that has labels."""
        lead = self.forecaster.lead(t)
        return t - lead if lead is not None and self.regimes[t - lead] == self.regimes[t] else None

    def is_current(self, t: int) -> bool:
        """Whether a window's costs are in the leading metric. They are not if its rows were gone when that changed."""
        diagnosis = self.summaries[t].diagnosis
        return diagnosis is None or diagnosis.asked[0] == self.config.metric

    def counts(self, name: str, missing: float = 0) -> Array:
        """One number of each window's summary."""
        return np.array(
            [missing if (value := getattr(each, name)) is None else value for each in self.summaries], float
        )

    def figures(self, part: str, name: str) -> Array:
        """One figure of each window's ``label_free``, ``posterior`` or ``from_labels``."""
        found = np.full((len(self), len(self.baseline.metrics)), np.nan)
        for row, summary in zip(found, self.summaries, strict=True):
            if (own := getattr(summary, part)) is not None and getattr(own, name) is not None:
                row[:] = getattr(own, name)
        return found

    @cached_property
    def size_effects(self) -> SizeEffects:
        """What each window's size alone does to each metric."""
        return size_effects_at(self.baseline.size_effects, self.counts("rows"))

    @cached_property
    def series(self) -> Series:
        """What the forecasts rest on."""
        effects = self.size_effects
        unreached = self.figures("from_labels", "unreached")
        label_free = self.figures("label_free", "value") - effects.realised
        # Rows that no label speaks for are left to the belief.
        calibrated = self.figures("from_labels", "expected") - effects.expected
        measured = self.figures("from_labels", "value") + np.nan_to_num(unreached * (label_free - calibrated))
        complete = np.array(
            [each.from_labels is not None and each.from_labels.complete for each in self.summaries], bool
        )
        measured -= np.where(complete[:, None], effects.realised, effects.expected)
        enough = self.counts("labelled") >= np.minimum(self.counts("rows"), _ENOUGH_LABELS)
        return Series(
            value=label_free,
            low=self.figures("label_free", "low") - effects.realised,
            high=self.figures("label_free", "high") - effects.realised,
            parameter_error=self.figures("label_free", "parameter_error"),
            at_source_prevalence=self.figures("label_free", "at_source_prevalence") - effects.realised,
            measured=measured,
            relative_error=self.figures("from_labels", "relative_error"),
            unreached=unreached,
            units=np.where(self.counts("units") > 0, self.counts("units"), np.nan),
            recorded=enough[:, None] & np.isfinite(measured + label_free) & (unreached <= _MOST_UNREACHED),
        )

    @cached_property
    def latest_forecasts(self) -> Interval:
        """From the labels of all the earlier windows."""
        return self._stacked([self.forecaster.forecast(t) for t in range(len(self))])

    @cached_property
    def forecasts(self) -> Interval:
        """From the labels that had come by then, if the user says how late they do."""
        if (delay := self.config.label_delay or 1) == 1:
            return self.latest_forecasts
        return self._stacked([self.forecaster.forecast(t, delay) for t in range(len(self))])

    @cached_property
    def estimates(self) -> Interval:
        """From their own labels too.

        That is the posterior of ``assess`` where no earlier window has labels, and every row has its features kept.
        Otherwise the forecast takes the window's labels by a normal update.
        """
        posterior = np.array([self.figures("posterior", name) for name in ("value", "low", "high")])
        posterior -= self.size_effects.realised
        found = []
        for t, forecast in enumerate(zip(*self.latest_forecasts, strict=True)):
            if self.summaries[t].posterior is not None and self.forecaster.lead(t) is None:
                found.append(Interval(*posterior[:, t]))
            else:
                found.append(self.forecaster.estimate(t, Interval(*forecast)))
        return self._stacked(found)

    def _stacked(self, intervals: list[Interval]) -> Interval:
        values = self.baseline.model.scorer.clipped(np.reshape(intervals, (-1, 3, len(self.baseline.metrics))))
        return Interval(*values.transpose(1, 0, 2))
