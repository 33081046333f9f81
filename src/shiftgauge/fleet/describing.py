"""From a history to what a run shows of it."""

import math
from typing import Any

import pandas as pd

from shiftgauge.belief.verdict import drop_text
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.fleet.status import Figures, Notice, Stage, Status, Trend
from shiftgauge.report import diagnosis_words, history_words, words
from shiftgauge.results.history import History
from shiftgauge.results.history_tables import TABLES
from shiftgauge.results.windows import Incident, Window

_TREND_WINDOWS, _MOST_FAULTS, _LONGEST_LINE = 30, 3, 600
_REPAIRS = {
    "rows": "Check the job that writes the log.",
    "labels": "Check the job that writes the labels.",
    "new_model": "if the model was replaced, give its source and since in the settings",
}


def status_of(history: History, read_at: float | None) -> Status:
    """``read_at`` is when new rows were last read, which stands in for their own time if they have none."""
    window, leading = history._newest, history._metrics[history.metric]
    figure, severity = f"{words.value_text(leading, leading.source.value)} on the source", 0.0
    limits = history.models[-1 if window is None else window.model_number]._limits
    if window is not None:
        found = window.metrics[history.metric]
        figure = f"{_with_interval(found)} from {history_words.when(history, window.start)}; {figure}"
        severity = _finite(found.drop.value / (abs(limits[0] - leading.source.value) or 1)) or 0.0
    own = [each for each in history.windows if not window or each.model_number == window.model_number]
    drawn = own[-_TREND_WINDOWS:]
    realised = next((each.realised for each in reversed(own) if each.realised), {})
    spans = [(each.end - each.start).total_seconds() for each in drawn if isinstance(each.start, pd.Timestamp)]
    return Status(
        verdict=history.verdict,
        headline=history_words.headline(history)[1],
        metric=history.metric,
        title=leading._title,
        figure=figure,
        severity=severity,
        metrics={name: _figures(window, name, realised.get(name)) for name in window.metrics} if window else {},
        trend=Trend(
            [_finite(each.metrics[history.metric].target.value) if each.metrics else None for each in drawn],
            [each.verdict == "harmful" for each in drawn],
            [float(each) for each in limits],
        ),
        incidents=[_notice(history, *each) for each in history._every_incident()],
        newest_row=seconds(history._newest_row) or read_at,
        window_end=seconds(window and window.end),
        window_seconds=max(spans, default=None),
        rows=window.rows if window else 0,
        labelled_rows=window.labelled_rows if window else 0,
        faults={each.column: each.kind for each in window.faults} if window else {},
        score_psi=window.risk.score_psi if window and window.risk else None,
        psi=window.risk.psi if window and window.risk else {},
        warnings=list(history.warnings),
    )


def tables_of(history: History, model: str) -> dict[str, bytes]:
    """As Parquet, with the same types for every model: times are in UTC, and missing if the log has none."""
    found = {}
    for name in ("windows", *TABLES):
        frame = history.to_frame(name).drop(columns="dataset")
        frame.insert(0, "model", pd.Series(model, frame.index, "string"))
        for column in {"start", "end", "raised_at"} & {*frame}:
            times = frame[column] if frame[column].dtype.kind == "M" else pd.Series(pd.NaT, frame.index)
            frame[column] = pd.to_datetime(times, utc=True).dt.tz_localize(None).astype("datetime64[ms]")
        if len(frame) or name != "windows":
            found[name] = frame.to_parquet(index=False)
    return found


def seconds(moment: Any) -> float | None:
    """Since 1970. A time that names no zone is local."""
    return moment.to_pydatetime(warn=False).timestamp() if isinstance(moment, pd.Timestamp) else None


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _figures(window: Window, name: str, realised: float | None) -> Figures:
    own = window.metrics[name]
    figures = own.target.value, own.target.low, own.target.high, own.drop.value, realised
    return Figures(own.source.value, *map(_finite, figures))


def _with_interval(metric: MetricEstimate) -> str:
    if not math.isfinite(metric.target.value):
        return "unknown"
    value, low, high = (
        words.value_text(metric, each) for each in (metric.target.value, metric.target.low, metric.target.high)
    )
    return f"{value} realised" if metric.target.kind == "exact" else f"{value} estimated ({low} to {high})"


def _notice(history: History, found: Incident, stage: Stage) -> Notice:
    start = history_words.when(history, found.start) if history.windows else "unknown"
    columns = " and ".join(f"'{words.printable(name, 60)}'" for name in found.columns[:2])
    what = {"harmful": "harm", "fault": "a fault"}.get(found.kind, f"too few {found.kind}")
    if columns:
        what = f"{'harm from ' if found.kind == 'harmful' else ''}a fault in {columns}"
    span = f"since {start}" if found.end is None else f"from {start} until {history_words.when(history, found.end)}"
    lines = {"What": found.message, "When": span}
    if found.model_number is not None and len(history.models) > 1:
        lines["When"] += f", in {history_words.model_title(history, found.model_number)}"
    if stage == "withdrawn":
        lines["What"] = (
            f"Later rows, labels or settings took it back, or made it a part of another. It said: {found.message}"
        )
        lines |= {"Cost": "None that is still attributed to it.", "Repair": "None is needed for it."}
    else:
        judged = [history.windows[t] for t in history._windows_of(found) if history.windows[t].metrics]
        by_column = {each.column: each for window in judged for each in window.faults if each.column in found.columns}
        faults = list(by_column.values())[:_MOST_FAULTS]
        lines["What"] += history_words.main_cause(history, found)
        lines["What"] += f" {faults[0].message}" if faults and found.kind == "harmful" else ""
        lines |= {"Cost": _cost(history, found, judged), "Repair": _repair(history, found, judged, faults)}
        if stage == "closed":
            lines["What"] = f"It is over. While it lasted: {lines['What']}"
            lines["Repair"] = f"For the rows of that time, or if it comes back: {lines['Repair']}"
    body = "\n".join(f"{name}: {words.printable(text, _LONGEST_LINE)}" for name, text in lines.items())
    return Notice(f"{found.id} {found.raised_at}", found.id, found.kind, stage, f"{what} {span}", body)


def _cost(history: History, found: Incident, judged: list[Window]) -> str:
    """In the metric that was harmed, at its worst."""
    if found.kind in ("rows", "labels") or not judged:
        return f"Unknown. With too few {found.kind}, harm can go unseen."
    name = history_words.harmed_metric(history, found)
    window = max(judged, key=lambda each: _finite(each.metrics[name].drop.value) or 0.0)
    metric = window.metrics[name]
    drop = f"worse by {drop_text(metric, metric.drop.value)}{' points' if metric._percent else ''}"
    return (
        f"{metric._title} at its worst, in the window of {history_words.when(history, window.start)}, is "
        f"{_with_interval(metric)}: {drop if metric.drop.value > 0 else 'no worse'} than the source's "
        f"{words.value_text(metric, metric.source.value)}."
    )


def _repair(history: History, found: Incident, judged: list[Window], faults: list[Fault]) -> str:
    if found.kind in ("rows", "labels"):
        return _REPAIRS[found.kind]
    if faults:
        mend = "fix the data feed of {!r}, as no rule undoes it"
        return " | ".join(
            _REPAIRS.get(each.kind) or (each.repair.pandas if each.repair else mend.format(each.column))
            for each in faults
        )
    if history_words.harmed_metric(history, found) != history.metric:
        return "No fault shows. To get causes and advice for this metric, make it the model's first."
    if found.end is None and history.retraining is not None:
        return history_words.retraining(history)
    last = judged[-1:]
    steps = [
        step
        for each in last
        for step in diagnosis_words.remedies(each.metrics[history.metric], (), each.causes, (), None)
    ]
    return (
        steps[0] if steps else "No fault shows. Once labels come, the model's page says whether retraining would help."
    )
