"""From one model's timeline to its windows, each with its estimates and its verdict."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.estimate import with_drop
from shiftgauge.belief.guards import Guard, GuardVerdict, combine, guards_for, judge_guard
from shiftgauge.belief.outputs import TRAINED_ON_SOURCE
from shiftgauge.belief.verdict import Verdict, beyond_text, chance_from_interval, sentences
from shiftgauge.core.estimate import LEVEL, Estimate, MetricEstimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.diagnosis.novelty_bound import NO_NOVELTY, NoveltyBound
from shiftgauge.monitoring.alerts import Drops, Run, harmful_runs
from shiftgauge.results.windows import Window
from shiftgauge.workflows.assessment.question import question_of
from shiftgauge.workflows.assessment.verdict import fault_objections, unseen_objections
from shiftgauge.workflows.monitoring.diagnosing import novelty_of, window_fields
from shiftgauge.workflows.monitoring.verdicts.drops import drops_of, sampling_errors
from shiftgauge.workflows.monitoring.verdicts.standing_faults import standing_faults
from shiftgauge.workflows.monitoring.verdicts.timeline import ENOUGH_TO_BEGIN, Timeline
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS

_Z = ndtri((1 + LEVEL) / 2)
# The labels' rate has moved if it is so many standard errors from the source's.
_NEW_RATE = ndtri(0.995)
# Without the labels' sampling error, at least this share of an interval is left.
_LEAST_SIDE = 0.5


class Alerts(NamedTuple):
    """What the tests make of one guard."""

    guard: Guard
    allowed: float
    drops: Drops
    runs: list[Run]


class Judge:
    """Windows go by their position in the timeline. They have no start or end here."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline, self.config, self.baseline = timeline, timeline.config, timeline.baseline
        self.guards = [Guard(**each) for each in self.config.guards] or list(guards_for(self.config.metrics, None))

    @cached_property
    def on_source(self) -> dict[str, MetricEstimate]:
        """Each metric where nothing has changed."""
        scores = self.baseline.model.scores
        return {
            m.name: with_drop(m, scores.interval(m), scores.interval(m), scores.unit) for m in self.baseline.metrics
        }

    @cached_property
    def allowed(self) -> list[float]:
        """The drop that each guard allows."""
        return [each.allowed_drop(self.on_source[each.metric], self.config.tolerance) for each in self.guards]

    @cached_property
    def faults(self) -> list[tuple[Fault, ...]]:
        """Each window's."""
        least_last = sorted(zip(self.allowed, (each.metric for each in self.guards), strict=True), reverse=True)
        return standing_faults(self.timeline, {name: allowed for allowed, name in least_last})

    @cached_property
    def alerts(self) -> list[Alerts]:
        """For each guard. The leading one has half of the chance of a false alert, and the others share the rest."""
        found, others = [], len(self.guards) - 1
        for place, (guard, allowed) in enumerate(zip(self.guards, self.allowed, strict=True)):
            drops = drops_of(self.timeline, guard.metric, allowed, self.faults)
            share = 1.0 if not others else 0.5 / others if place else 0.5
            flattery = self.baseline.flattery[self.config.metrics.index(guard.metric)]
            found.append(Alerts(guard, allowed, drops, harmful_runs(drops, allowed, flattery, share)))
        return found

    @cached_property
    def windows(self) -> list[Window]:
        """A window that is in a pool has the pool's estimates and verdict, and its own counts and realised values."""
        timeline, found = self.timeline, []
        judged = [self._judged(t) for t in range(len(timeline))]
        for t, own in enumerate(timeline.own):
            window, labels = judged[t], own.from_labels
            if t in timeline.pools:
                first, last = timeline.pools[t]
                pooled = f"Over {counted(last - first + 1, 'window')} together, as each has few rows."
                window = replace(judged[last], reason=f"{pooled} {judged[last].reason}", pooled_rows=judged[last].rows)
            realised = {} if labels is None else dict(zip(self.config.metrics, labels.realised.tolist(), strict=True))
            found.append(
                replace(
                    window,
                    rows=own.rows,
                    labelled_rows=own.labelled,
                    partial=timeline.filling and t == len(timeline) - 1,
                    realised={name: None if np.isnan(value) else value for name, value in realised.items()},
                    unknown={} if labels is None else labels.unknown,
                )
            )
        return found

    @cached_property
    def is_inflated(self) -> bool:
        """Whether most windows show that the model was trained on the source."""
        shown = [each.is_closer for each in self.timeline.summaries if each.label_free]
        return 2 * sum(shown) > len(shown)

    @cached_property
    def _first_labelled(self) -> int:
        return next((t for t, each in enumerate(self.timeline.summaries) if each.labelled), len(self.timeline))

    def _novelty(self, t: int) -> NoveltyBound:
        """Labels have shown what so many unfamiliar rows do as recent windows had. Only those beyond are in doubt."""
        timeline = self.timeline
        if not (bound := novelty_of(timeline.summaries[t])).share:
            return bound
        labelled = timeline.forecaster.record(t - 1, within=timeline.regimes[t])
        new = 1 - max((novelty_of(timeline.summaries[each]).share for each in labelled), default=0) / bound.share
        moves = {name: new * move for name, move in bound.moves.items()}
        return NoveltyBound(bound.share, new * bound.in_doubt, moves) if new > 0 else NO_NOVELTY

    def _judged(self, t: int) -> Window:
        timeline, summary, forecast, metrics = self.timeline, self.timeline.summaries[t], {}, {}
        if summary.label_free is not None:
            novelty = self._novelty(t)
            sources = [each.source for each in self.on_source.values()]
            intervals = [np.array([part[t] for part in each]) for each in (timeline.forecasts, timeline.estimates)]
            intervals.append(np.array([(each.value, each.low, each.high) for each in sources]).T)
            shown = self.baseline.model.scorer.clipped(np.array(intervals) + timeline.size_effects.realised[t])
            for m, metric in enumerate(self.baseline.metrics):
                before, now, source = (each[:, m].tolist() for each in shown)
                forecast[metric.name], target = (
                    Estimate(value, low, high, LEVEL, "empirical") for value, low, high in (before, now)
                )
                if summary.from_labels is not None and summary.from_labels.complete:
                    value = float(summary.from_labels.realised[m])
                    target = Estimate(value, value, value, LEVEL, "exact")
                measured = Estimate(source[0], source[1], source[2], 0.95, "approximate")
                found = with_drop(metric, measured, target, self.baseline.model.scores.unit)
                metrics[metric.name] = novelty.widened(metric, found)
        verdict, reason, guards = self._verdict(t, metrics)
        leading = metrics.get(self.config.metric)
        return Window(
            start=None,
            end=None,
            first_row=0,
            rows=summary.rows,
            labelled_rows=summary.labelled,
            partial=False,
            verdict=verdict,
            reason=reason,
            metrics=metrics,
            forecast=forecast,
            realised={},
            unknown={},
            moved=summary.moved,
            shift_p_value=summary.shift_p_value,
            faults=self.faults[t],
            guards=guards,
            **window_fields(summary, self.baseline, self.config, leading, forecast, labels=t >= self._first_labelled),
        )

    def _verdict(
        self, t: int, metrics: dict[str, MetricEstimate]
    ) -> tuple[Verdict | None, str, tuple[GuardVerdict, ...]]:
        """As ``assess`` decides, except that ``harmful`` is an alert, and so needs more than one window's chance."""
        summary = self.timeline.summaries[t]
        if not summary.rows:
            return None, "No rows.", ()
        if not metrics:
            is_partial = self.timeline.filling and t == len(self.timeline) - 1
            needed = (
                f"a window that is still filling needs {ENOUGH_TO_BEGIN}" if is_partial else f"it takes {FEWEST_ROWS}"
            )
            return None, f"Only {counted(summary.units, 'independent row')}; {needed}.", ()
        leading = metrics[self.config.metric]
        objections = self._objections(t, is_exact=leading.target.kind == "exact")
        guards = tuple(self._of_guard(t, each, metrics[each.guard.metric], objections) for each in self.alerts)
        verdict, reason = combine(guards)
        is_settled = leading.target.kind == "exact" or self.timeline.labelled_like(t) is not None
        if verdict != "harmful" and not is_settled and self.timeline.is_current(t):
            metric = self.baseline.model.scorer.only(self.config.metric).metric
            threshold = self.guards[0].threshold(self.config.tolerance)
            if (question := question_of(summary.doubts, metric, leading, threshold)) is not None:
                return "unclear", f"{question.reason} {question.text}", guards
        return verdict, reason, guards

    def _objections(self, t: int, *, is_exact: bool) -> list[str]:
        config, summary = self.config, self.timeline.summaries[t]
        changed = ["the model seems to have changed" for each in self.faults[t] if each.kind == "new_model"]
        found = [*changed, *fault_objections([each for each in self.faults[t] if each.kind != "new_model"])]
        found += [*config.objections, *[TRAINED_ON_SOURCE] * self.is_inflated]
        if not config.guards and config.metric == "accuracy":
            best = summary.from_labels if is_exact else summary.posterior or summary.label_free
            found += () if best is None else best.collapsed
        if not is_exact:
            found += self._novelty(t).objections(self.baseline.reference.task.familiar_noun)
        if t < self._first_labelled:
            found += summary.until_labelled
            if not config.has_source:
                found.append(f"version {listed([config.version])} has neither labels nor a source of its own")
        return found + unseen_objections(summary.unseen)

    @cached_property
    def _has_moved(self) -> Array:
        """Whether labels or an alert forbid to say that nothing has moved in a window, whatever its inputs show."""
        timeline, scores = self.timeline, self.baseline.model.scores
        errors = np.hypot(sampling_errors(timeline), scores.error)
        # A metric that is worse on either side is about the labels' rate or mean. It needs labels to move.
        is_signed = np.array([each.signed for each in self.baseline.metrics])
        gaps = np.abs(timeline.estimates.value - scores.measured)
        moved = (gaps > _NEW_RATE * errors)[:, is_signed].any(axis=1)
        moved[: self._first_labelled] = False
        for each in self.alerts:
            error = errors[:, self.config.metrics.index(each.guard.metric)]
            by_chance = (_NEW_RATE if each.guard.default else _Z) * error
            moved |= each.drops.estimate > np.maximum(each.allowed / 2, by_chance)
            moved[[t for run in each.runs for t in run.open_in]] = True
        return np.asarray(moved)

    @cached_property
    def _raised(self) -> dict[Guard, set[int]]:
        return {each.guard: {t for run in each.runs for t in run.raised_in} for each in self.alerts}

    def _chance(self, t: int, alerts: Alerts, metric: MetricEstimate) -> float:
        """That the model is beyond a threshold on rows like the window's.

        The interval also holds the sampling error of the labels that are to come, which says nothing of the model.
        """
        summary, drop = self.timeline.summaries[t], metric.drop
        noise = (_Z * alerts.drops.sampling_error[t]) ** 2 * (1 - summary.labelled / summary.rows)
        sides = np.array([drop.value - drop.low, drop.high - drop.value])
        below, above = np.sqrt(np.maximum(sides**2 - noise, (_LEAST_SIDE * sides) ** 2)).tolist()
        narrower = replace(metric, drop=replace(drop, low=drop.value - below, high=drop.value + above))
        return chance_from_interval(narrower, alerts.guard.threshold(self.config.tolerance))

    def _of_guard(self, t: int, alerts: Alerts, metric: MetricEstimate, objections: list[str]) -> GuardVerdict:
        summary, guard, tolerance = self.timeline.summaries[t], alerts.guard, self.config.tolerance
        p_value = 0.0 if self._has_moved[t] else summary.shift_p_value or 0.0
        rows = min(summary.units, self.baseline.model.scores.units)
        chance = self._chance(t, alerts, metric)
        found = judge_guard(guard, metric, tolerance, p_value, rows, objections, chance)
        is_raised = t in self._raised[guard]
        if guard.default:
            return found if is_raised else replace(found, verdict=None, reason="")
        if np.isnan(metric.target.value):
            assert summary.from_labels is not None
            reason = f"{metric._title} is unknown here: {summary.from_labels.unknown[guard.metric]}."
            return replace(found, verdict="unclear", reason=reason)
        if is_raised == (found.verdict == "harmful"):
            return found
        beyond = beyond_text(metric, guard.threshold(tolerance))
        if is_raised:
            return replace(found, verdict="harmful", reason=f"{beyond}.{sentences(objections, 'Besides,')}")
        reason = f"{beyond}. So far that could be chance among many windows; more like it will raise an alert."
        return replace(found, verdict="unclear", reason=reason + sentences(objections, "Besides,"))
