"""From the models' timelines to one history: the windows in the order of time, the incidents, and the track record."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from shiftgauge.core import notes
from shiftgauge.core.estimate import LEVEL
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.data.parse.periods import stamps
from shiftgauge.results.history import History, TrackRecord, WatchedModel
from shiftgauge.results.windows import Incident, Window
from shiftgauge.storage.monitor.database import Database
from shiftgauge.workflows.monitoring.deployments import Deployment, newest_source
from shiftgauge.workflows.monitoring.verdicts.incidents import Found, incidents_of
from shiftgauge.workflows.monitoring.verdicts.judging import Judge
from shiftgauge.workflows.monitoring.verdicts.record import Key, put_on_record
from shiftgauge.workflows.monitoring.verdicts.retraining import advise
from shiftgauge.workflows.monitoring.verdicts.shortfalls import shortfalls_of
from shiftgauge.workflows.monitoring.verdicts.timeline import Timeline
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS, regular_windows

_Z = ndtri((1 + LEVEL) / 2)
_SEVERITY = "harmful", "unclear", "harmless", "no_shift"


def history_of(deployments: Sequence[Deployment], database: Database | None) -> tuple[History, dict[Key, int]]:
    """Everything but the call's notes and warnings, and each window's position. A ``database`` keeps the record."""
    judges = [Judge(each) for each in _timelines(deployments)]
    windows, keys = _windows(judges)
    places = {key: place for place, key in enumerate(keys)}
    incidents = [
        _incident(found, [places[judge.timeline.number, n] for n in judge.timeline.numbers.tolist()], windows, number)
        for number, judge in enumerate(judges)
        for found in incidents_of(judge)
    ]
    incidents += [_incident(each, own, windows, None) for each, own in shortfalls_of(windows, keys, judges[-1].config)]
    incidents.sort(key=lambda each: each.first_window)
    windows, incidents, withdrawn = put_on_record(database, windows, keys, incidents, judges[-1].config.metric)

    newest = _deciding(judges, windows)
    judge = judges[-1 if newest is None else newest.model_number]
    config, baseline, leading, own = judge.config, judge.baseline, judge.guards[0], judge.timeline
    _warn(judges, windows, newest)
    positive = baseline.model.scorer.positive
    times = [summary.last for each in judges for summary in each.timeline.own if summary.last is not None]
    history = History(
        verdict=None if newest is None else newest.verdict,
        reason=newest.reason if newest else "No window has enough rows yet.",
        metric=config.metric,
        tolerance=config.tolerance if leading.tolerance is None else leading.tolerance,
        positive=None if positive is None else baseline.reference.schema.classes.tolist()[positive],
        every=config.every,
        timezone=config.zone,
        source_metrics={name: each.source for name, each in judge.on_source.items()},
        incidents=tuple(incidents),
        withdrawn=tuple(withdrawn),
        track_record=_track_record(judge.timeline),
        retraining=advise(
            judge, deployments[own.number], [places[own.number, n] for n in own.numbers.tolist()], incidents
        ),
        windows=tuple(windows),
        models=tuple(_model(each, number, windows) for number, each in enumerate(judges)),
        model_name=config.model_name,
        source_name=config.source_name,
        target_name=config.name or "target",
        source_rows=config.source_rows,
        target_rows=sum(each.rows for each in windows),
        notes=(),
        warnings=(),
        _metrics=judge.on_source,
        _guards=tuple(judge.guards),
        _tolerance=config.tolerance,
        _newest=newest,
        task=baseline.reference.schema.task,
        _newest_row=stamps(np.array([max(times)]), config.zone)[0] if times else None,
    )
    return history, places


def _timelines(deployments: Sequence[Deployment]) -> list[Timeline]:
    """Of those that have rows, and of the newest source. A model is live until another has had a window to itself."""
    spans = {}
    for each in deployments:
        if regular := regular_windows(each.config, each.summaries):
            spans[each.number] = each.summaries[regular[-1]].first or 0, each.summaries[regular[-1]].last or 0
    newest = max(spans, key=lambda number: (spans[number][1], number), default=None)
    has_time = deployments[0].config.roles.time is not None
    return [
        Timeline(
            each,
            is_live=each.number == newest
            or (has_time and newest is not None and spans.get(each.number, (0, 0))[1] > spans[newest][0]),
            has_newest_row=each.number == newest,
        )
        for each in deployments
        if each.number in spans or each is newest_source(deployments)
    ]


def _windows(judges: Sequence[Judge]) -> tuple[list[Window], list[Key]]:
    """By their start, or without times model by model."""
    found = []
    for number, judge in enumerate(judges):
        timeline = judge.timeline
        later = [
            each.config.since for each in judges if (each.config.since or -np.inf) > (judge.config.since or -np.inf)
        ]
        for t, window in enumerate(judge.windows):
            window = replace(window, model_number=number)
            if timeline.edges is not None:
                ends = [timeline.edges[1][t], *stamps(np.array(later, np.int64), judge.config.zone)]
                window = replace(window, start=timeline.edges[0][t], end=min(ends))
            found.append((window, (timeline.number, int(timeline.numbers[t]))))
    if len(judges) > 1 and judges[0].timeline.edges is not None:
        # Windows by count may start out of order, and a model's own stay as they are.
        latest = pd.Series([each.start for each, _ in found]).groupby([key[0] for _, key in found]).cummax()
        found = [found[place] for place in latest.argsort(kind="stable")] if found else found
    windows, first_row = [], 0
    for window, _ in found:
        start, end = (first_row, first_row + window.rows) if window.start is None else (window.start, window.end)
        windows.append(replace(window, first_row=first_row, start=start, end=end))
        first_row += window.rows
    return windows, [key for _, key in found]


def _incident(found: Found, places: Sequence[int], windows: Sequence[Window], model: int | None) -> Incident:
    first, alert, last = (places[each] for each in (found.run.first, found.run.alert, found.run.last))
    end = windows[last].end if found.run.ended else None
    return Incident(found.kind, windows[first].start, end, first, alert, last, found.message, found.columns, model)


def _deciding(judges: Sequence[Judge], windows: Sequence[Window]) -> Window | None:
    """The newest window that has a verdict. Where several models are live, the worst of their newest."""
    newest = {each.model_number: each for each in windows if each.verdict is not None}
    live = [each for number, each in newest.items() if judges[number].timeline.is_live]
    last = [each for each in reversed(windows) if each.verdict is not None][:1]
    return min(reversed(live or last), key=lambda each: _SEVERITY.index(each.verdict), default=None)


def _model(judge: Judge, number: int, windows: Sequence[Window]) -> WatchedModel:
    config, leading = judge.config, judge.on_source[judge.config.metric]
    metric = judge.baseline.model.scorer.only(config.metric).metric
    allowed, source = judge.alerts[0].allowed, leading.source.value
    limits = [source + (allowed if metric.is_loss else -allowed)]
    if metric.signed:
        ideal = source if metric.ideal == "source" else float(metric.ideal or 0)
        limits = [ideal + side * (abs(source - ideal) + allowed) for side in (-1, 1)]
    return WatchedModel(
        name=config.model_name,
        version=config.version,
        since=None if config.since is None else stamps(np.array([config.since]), config.zone)[0],
        threshold=config.threshold,
        source_name=config.source_name,
        has_source=config.has_source,
        source_metrics={name: each.source for name, each in judge.on_source.items()},
        first_window=next((place for place, each in enumerate(windows) if each.model_number == number), None),
        _limits=tuple(limits),
    )


def _track_record(timeline: Timeline) -> TrackRecord | None:
    """Of forecasts from as far back as the newest window's."""
    forecaster, delay = timeline.forecaster, timeline.config.label_delay or 1
    main = timeline.config.metrics.index(timeline.config.metric)
    judged = [t for t, each in enumerate(timeline.summaries) if each.label_free is not None]
    if not judged or not len(windows := forecaster.record(len(timeline), main)):
        return None
    lead = max(delay, judged[-1] - int(windows[-1]))
    value, low, high = timeline.baseline.model.scorer.clipped(
        np.array([forecaster.forecast(t, lead) for t in windows])
    ).transpose(1, 0, 2)
    errors = (value - timeline.series.measured[windows])[:, main]
    noise = forecaster.label_noise(windows, value)[:, main]
    half_widths = np.where(errors > 0, (value - low)[:, main], (high - value)[:, main])
    held = int(np.sum(np.abs(errors) <= np.hypot(half_widths, _Z * noise) + 1e-12))
    return TrackRecord(len(windows), lead, float(np.abs(errors).mean()), float(errors.mean()), held)


def _warn(judges: Sequence[Judge], windows: Sequence[Window], newest: Window | None) -> None:
    if stray := sum(each.timeline.stray_rows for each in judges):
        notes.warn(
            f"Set aside {counted(stray, 'row')} with a time far from the rest, until the log gets there. Check the "
            "clock that wrote it."
        )
    if newest is not None and (broken := [each.column for each in newest.faults if each.kind != "new_model"]):
        notes.warn(f"Some columns look broken in the newest window: {listed(broken)}.")
    if newest is not None and any(each.kind == "new_model" for each in newest.faults):
        notes.warn("The model seems to have changed unannounced. If it has, pass its source with --since.")
    finished = [each.rows for each in windows if each.rows and not each.partial]
    if 2 * sum(each.verdict is not None for each in windows) < len(finished) and sum(finished) >= FEWEST_ROWS:
        notes.warn(
            f"Most windows have under {FEWEST_ROWS} independent rows, too few to judge. Choose a longer --every."
        )
    summaries = [summary for each in judges for summary in each.timeline.summaries]
    if count := sum(each.from_labels is not None and each.from_labels.by_class for each in summaries):
        notes.warn(
            f"In {counted(count, 'window')}, the labels of some kinds of row seem to have been chosen by class, "
            "as when only bad outcomes are in yet. They count as evidence once the rows like them have theirs."
        )
    for each in (each for each in judges if each.timeline.is_live or not len(each.timeline)):
        if each.config.inflation is not None and (each.config.memorised or each.is_inflated):
            notes.warn(each.config.inflation)
        if not each.config.has_source:
            notes.warn(
                f"Version {listed([each.config.version])} has no source of its own, and is held against "
                f"{each.config.source_name}. Pass a source that it has scored, with the version column."
            )
