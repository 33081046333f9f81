"""From a timeline to the result: each window's verdict, the incidents, and the track record."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.estimate import with_drop
from shiftgauge.belief.verdict import Verdict, allowed_drop, chance_from_interval, change_text, decide, drop_text
from shiftgauge.core import notes
from shiftgauge.core.estimate import LEVEL, Estimate, MetricEstimate
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.data.parse.periods import Every
from shiftgauge.diagnosis.faults.fault import SURE
from shiftgauge.monitoring.alerts import Drops, Run, harmful_runs, shortfalls
from shiftgauge.results.history import History, Incident, TrackRecord, Window
from shiftgauge.workflows.assessment.question import question_of
from shiftgauge.workflows.assessment.verdict import fault_objections, unseen_objections
from shiftgauge.workflows.monitoring.diagnosing import novelty_of, window_fields
from shiftgauge.workflows.monitoring.timeline import ENOUGH_TO_BEGIN, Timeline
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS

_Z = ndtri((1 + LEVEL) / 2)
_WEEK = {"min": 7 * 24 * 60, "h": 7 * 24}


def history_of(timeline: Timeline) -> History:
    """Everything but the call's notes and warnings."""
    config, baseline = timeline.config, timeline.baseline
    main = config.metrics.index(config.metric)
    sources = [baseline.model.scores.interval(each) for each in baseline.metrics]
    steady = with_drop(baseline.metrics[main], sources[main], sources[main], baseline.model.scores.unit)
    drops = _drops(timeline, main, allowed := allowed_drop(steady, config.tolerance))
    runs = harmful_runs(drops, allowed, baseline.flattery[main])
    open_in = {t for run in runs for t in run.open_in}
    first_rows = np.cumsum([0, *timeline.counts("rows")])
    windows = []
    for t in range(len(timeline)):
        window = _window(timeline, t, sources, int(first_rows[t]))
        # Labels say otherwise if their drop is half of the tolerance, and more than chance.
        moved = drops.estimate[t] > max(
            allowed / 2, _Z * np.hypot(drops.sampling_error[t], baseline.model.scores.error[main])
        )
        alerting = t in open_in and bool(drops.estimate[t] > allowed)
        verdict, reason = _verdict(timeline, t, window, alerting=alerting, moved=t in open_in or bool(moved))
        windows.append(replace(window, verdict=verdict, reason=reason))
    judged = [t for t, window in enumerate(windows) if window.verdict is not None]
    _warn(timeline, windows, judged)
    incidents = [_harm(timeline, run, drops, steady) for run in runs] + _shortfalls(timeline)
    positive, metric = baseline.model.scorer.positive, baseline.metrics[main]
    rises = baseline.model.scores.measured[main] >= 0 if metric.signed else metric.is_loss
    return History(
        verdict=windows[judged[-1]].verdict if judged else None,
        reason=windows[judged[-1]].reason if judged else "No window has enough rows yet.",
        metric=config.metric,
        tolerance=config.tolerance,
        positive=None if positive is None else baseline.reference.schema.classes.tolist()[positive],
        every=config.every,
        timezone=config.zone,
        source_metrics=dict(zip(config.metrics, sources, strict=True)),
        incidents=tuple(sorted(incidents, key=lambda each: each.first_window)),
        track_record=_track_record(timeline, main, judged[-1]) if judged else None,
        windows=tuple(windows),
        model_name=config.model_name,
        source_name=config.source_name,
        target_name=config.name or "target",
        source_rows=config.source_rows,
        target_rows=int(first_rows[-1]),
        notes=(),
        warnings=(),
        _metrics={
            m.name: with_drop(m, source, source, baseline.model.scores.unit)
            for m, source in zip(baseline.metrics, sources, strict=True)
        },
        _allowed=allowed if rises else -allowed,
        task=baseline.reference.schema.task,
    )


def _drops(timeline: Timeline, main: int, allowed: float) -> Drops:
    baseline, series = timeline.baseline, timeline.series

    def drop(values: Any) -> Any:
        return baseline.metrics[main].worse(values[..., main], baseline.model.scores.measured[main])

    sampling = baseline.model.scores.deviation[main] * series.units**-0.5
    error = baseline.model.scores.deviation[main] * series.relative_error[:, main]
    sampling *= 1 + timeline.size_effects.deviation[:, main]
    influence = np.fmax(baseline.influence[main], timeline.figures("from_labels", "influence")[:, main])
    broken = np.array([any(f.relied_on and f.chance >= SURE for f in each.faults) for each in timeline.summaries], bool)

    def surely_a_drop(value: Any, low: Any, high: Any) -> Any:
        # A signed metric is at its best at 0.
        drops = drop(np.array([value, low, high, np.clip(0, low, high)]))
        # The chance of the window's own labels is in the interval, and says nothing of whether the model is worse.
        return (drops[0] > allowed) & (np.hypot(drops[0], _Z * sampling) > drops[0] - drops.min(axis=0))

    forecast = timeline.latest_forecasts
    # A few earlier labels can widen the forecast's interval. That alone must not silence what the inputs show.
    sure = surely_a_drop(*forecast) | surely_a_drop(series.value, series.low, series.high)
    estimates = np.array(timeline.estimates)
    return Drops(
        measured=drop(series.measured),
        noise=np.hypot(sampling, error),
        influence=influence * (np.hypot(sampling, error) / baseline.model.scores.deviation[main]) ** 2,
        label_free=drop(series.value),
        sampling_error=sampling,
        shift_p_value=timeline.counts("shift_p_value", np.nan),
        forecast_harmful=(drop(forecast[0]) > allowed) & (broken | sure),
        estimate=drop(estimates[0]),
        deviation=np.ptp(estimates[..., main], axis=0) / (2 * _Z),
    )


def _is_current(timeline: Timeline, t: int) -> bool:
    """Whether a window's costs are in the verdict's metric. They are not if its rows were gone when that changed."""
    diagnosis = timeline.summaries[t].diagnosis
    return diagnosis is None or diagnosis.asked[0] == timeline.config.metric


def _window(timeline: Timeline, t: int, sources: list[Estimate], first_row: int) -> Window:
    """Without its verdict."""
    summary, metrics, forecast = timeline.summaries[t], {}, {}
    from_labels = summary.from_labels
    realised = (
        {} if from_labels is None else dict(zip(timeline.config.metrics, from_labels.realised.tolist(), strict=True))
    )
    intervals = [[part[t] for part in each] for each in (timeline.forecasts, timeline.estimates)]
    intervals.append(list(np.transpose([(each.value, each.low, each.high) for each in sources])))
    shown = timeline.baseline.model.scorer.clipped(intervals + timeline.size_effects.realised[t])
    for m, metric in enumerate(timeline.baseline.metrics if summary.label_free else ()):
        before, now, source = (each[:, m].tolist() for each in shown)
        forecast[metric.name], target = (Estimate(v, low, high, LEVEL, "empirical") for v, low, high in (before, now))
        if from_labels is not None and from_labels.complete:
            target = Estimate(realised[metric.name], realised[metric.name], realised[metric.name], LEVEL, "exact")
        measured = Estimate(source[0], source[1], source[2], 0.95, "approximate")
        metrics[metric.name] = novelty_of(summary).widened(
            metric, with_drop(metric, measured, target, timeline.baseline.model.scores.unit)
        )
    labels = any(each.labelled for each in timeline.summaries[: t + 1])
    is_current = _is_current(timeline, t)
    return Window(
        start=timeline.edges[0][t],
        end=timeline.edges[1][t],
        first_row=first_row,
        rows=summary.rows,
        labelled_rows=summary.labelled,
        partial=timeline.filling and t == len(timeline) - 1,
        verdict=None,
        reason="",
        metrics=metrics,
        forecast=forecast,
        realised={name: None if np.isnan(value) else value for name, value in realised.items()},
        unknown={} if from_labels is None else from_labels.unknown,
        moved=summary.moved,
        shift_p_value=summary.shift_p_value,
        faults=tuple(summary.faults if is_current else (replace(each, cost=None) for each in summary.faults)),
        **window_fields(
            summary, timeline.baseline, timeline.config, metrics.get(timeline.config.metric), labels=labels
        ),
    )


def _verdict(timeline: Timeline, t: int, window: Window, *, alerting: bool, moved: bool) -> tuple[Verdict | None, str]:
    """As ``assess`` decides, except that ``harmful`` is an alert, and so needs more than one window's chance."""
    config, summary = timeline.config, timeline.summaries[t]
    if not window.rows:
        return None, "No rows."
    if not window.metrics:
        needed = (
            f"a window that is still filling needs {ENOUGH_TO_BEGIN}" if window.partial else f"it takes {FEWEST_ROWS}"
        )
        return None, f"Only {counted(summary.units, 'independent row')}; {needed}."
    if np.isnan((metric := window.metrics[config.metric]).target.value):
        return "unclear", f"{metric._title} is unknown here: {window.unknown[config.metric]}."
    objections = [*fault_objections(window.faults), *config.objections]
    if not config.metric_named and config.metric == "accuracy":
        best = summary.from_labels if metric.target.kind == "exact" else summary.posterior or summary.label_free
        objections += () if best is None else best.collapsed
    if metric.target.kind != "exact":
        objections += novelty_of(summary).objections(timeline.baseline.reference.task.familiar_noun)
    objections += unseen_objections(summary.unseen)
    rows = min(summary.units, timeline.baseline.model.scores.units)
    p_value = 0.0 if moved else summary.shift_p_value or 0.0
    verdict, reason = decide(
        metric, config.tolerance, p_value, rows, objections, chance_from_interval(metric, config.tolerance)
    )
    if not alerting and metric.target.kind != "exact" and _is_current(timeline, t):
        main = timeline.baseline.model.scorer.only(config.metric).metric
        if (question := question_of(summary.doubts, main, metric, config.tolerance)) is not None:
            return "unclear", f"{question.reason} {question.text}"
    if alerting == (verdict == "harmful"):
        return verdict, reason
    beyond = (
        f"{change_text(metric)}, beyond the tolerance of {drop_text(metric, allowed_drop(metric, config.tolerance))}"
    )
    if alerting:
        return "harmful", f"{beyond}.{f' Besides, {objections[0]}.' if objections else ''}"
    return "unclear", f"{beyond}. So far that could be chance among many windows; more like it will raise an alert."


def _incident(timeline: Timeline, kind: Any, run: Run, message: str) -> Incident:
    starts, ends = timeline.edges
    return Incident(
        kind, starts[run.first], ends[run.last] if run.ended else None, run.first, run.alert, run.last, message
    )


def _length(run: Run) -> str:
    return counted(run.last - run.first + 1, "window")


def _harm(timeline: Timeline, run: Run, drops: Drops, metric: MetricEstimate) -> Incident:
    own = slice(run.first, run.last + 1)
    size = drop_text(metric, float(np.nanmean(drops.estimate[own]))) + (" points" if metric._percent else "")
    shown = "Labels bear it out" if np.isfinite(drops.measured[own]).any() else "No label for that time has come yet"
    faults = [f.column for each in timeline.summaries[own] for f in each.faults if f.relied_on]
    broken = f" Faults: {listed(dict.fromkeys(faults), 3)}." if faults else ""
    message = f"{metric._title} is worse by {size} over {_length(run)}. {shown}.{broken}"
    return _incident(timeline, "harmful", run, message)


def _shortfalls(timeline: Timeline) -> list[Incident]:
    """Of rows in finished periods, and of labels in the windows whose labels are overdue."""
    every = Every.of(timeline.config.every)
    rows = timeline.counts("rows")
    found = []
    history = max(7, -(-_WEEK.get(every.unit, 0) // every.count))
    t = np.arange(len(timeline))
    finished = t < len(t) - timeline.filling
    for run in shortfalls(rows, finished & (t > 0), history) if every.unit else ():
        came = counted(int(rows[run.first : run.last + 1].sum()), "row")
        message = f"{came} came in {_length(run)}: under half the rate of any window shortly before."
        found.append(_incident(timeline, "rows", run, message))
    if (delay := timeline.config.label_delay) is not None:
        for run in shortfalls(timeline.counts("labelled"), rows * (t < finished.sum() - delay), 3):
            message = f"Labels are overdue for {_length(run)}: under half the usual share has come."
            found.append(_incident(timeline, "labels", run, message))
    return found


def _track_record(timeline: Timeline, main: int, newest: int) -> TrackRecord | None:
    """Of forecasts from as far back as the newest window's."""
    forecaster, delay = timeline.forecaster, timeline.config.label_delay or 1
    if not len(windows := forecaster.record(len(timeline), main)):
        return None
    lead = max(forecaster.lead(newest, delay) or delay, newest - int(windows[-1]))
    value, low, high = timeline.baseline.model.scorer.clipped(
        np.array([forecaster.forecast(t, lead) for t in windows])
    ).transpose(1, 0, 2)
    errors = (value - timeline.series.measured[windows])[:, main]
    noise = forecaster.label_noise(windows, value)[:, main]
    half_widths = np.where(errors > 0, (value - low)[:, main], (high - value)[:, main])
    held = int(np.sum(np.abs(errors) <= np.hypot(half_widths, _Z * noise) + 1e-12))
    return TrackRecord(len(windows), lead, float(np.abs(errors).mean()), float(errors.mean()), held)


def _warn(timeline: Timeline, windows: list[Window], judged: list[int]) -> None:
    if timeline.stray_rows:
        notes.warn(
            f"Set aside {counted(timeline.stray_rows, 'row')} with a time far from the rest, until the log gets "
            "there. Check the clock that wrote it."
        )
    if judged and (faults := windows[judged[-1]].faults):
        notes.warn(f"Some columns look broken in the newest window: {listed([f.column for f in faults])}.")
    if len(judged) < sum(window.rows > 0 and not window.partial for window in windows) / 2:
        notes.warn(
            f"Most windows have under {FEWEST_ROWS} independent rows, too few to judge. Choose a longer --every."
        )
    if count := sum(each.from_labels is not None and each.from_labels.by_class for each in timeline.summaries):
        notes.warn(
            f"In {counted(count, 'window')}, the labels of some kinds of row seem to have been chosen by class, "
            "as when only bad outcomes are in yet. They count as evidence once the rows like them have theirs."
        )
    if judged and timeline.config.zone == "UTC" and "timezone" not in timeline.config.asked:
        notes.note("Times are in UTC, and so are the windows. For another zone's calendar, start with --timezone.")
