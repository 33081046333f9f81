"""The sentences about a monitor's history that the terminal and the page share."""

from typing import Any

import pandas as pd

from shiftgauge.belief.verdict import drop_text
from shiftgauge.core.task import REGRESSION
from shiftgauge.monitoring.alerts import FALSE_ALARMS
from shiftgauge.report import diagnosis_words, words
from shiftgauge.results.history import History, Incident, Window

HEADINGS = "Window", "Rows", "Labels", "Forecast", "Interval", "Estimate", "Realised", "Verdict"
_HEADLINES = {
    "no_shift": "the newest window looks like the source",
    "harmless": "the model should hold up in the newest window",
    "unclear": "there is no telling yet whether the model holds up",
}


def false_alarm_guarantee(result: History) -> str:
    """What is known of false alerts."""
    tails = " and the source shows how large its errors get" if result.task == REGRESSION else ""
    return (
        f"A model that stays as it was has at most a {FALSE_ALARMS:.0%} chance of ever being called harmful, however "
        f"long it is watched, if its rows are independent{tails}."
    )


def newest(result: History) -> Window | None:
    """The newest window that has a verdict."""
    return next((window for window in reversed(result.windows) if window.verdict), None)


def headline(result: History) -> tuple[str, str]:
    """The verdict's name, and what it says."""
    if result.verdict is None:
        return "No verdict", "waiting for rows"
    ongoing = [each for each in result.incidents if each.kind == "harmful" and each.end is None]
    text = _HEADLINES.get(result.verdict, "")
    if (window := newest(result)) is not None and window is not result.windows[-1]:
        text = text.replace("the newest window", f"the window of {when(result, window.start)}")
    if ongoing:
        since = when(result, ongoing[0].start)
        if text:
            text += f", but the incident since {since} is not over"
        else:
            text = f"the model has been worse since {since}"
    for each in result.incidents:
        if each.kind != "harmful" and each.end is None:
            text += f"; too few {each.kind} since {when(result, each.start)}"
    return words.VERDICTS[result.verdict].name, text


def when(result: History, edge: Any) -> str:
    """A window's start or end, as finely as the windows need."""
    if not isinstance(edge, pd.Timestamp):
        return f"row {edge:,}"
    first = result.windows[0]
    daily = result.every.endswith(("d", "w", "mo")) or (result.every.isdigit() and (first.end - first.start).days >= 2)
    # The two hours of a clock change differ only in their zone's name.
    return edge.strftime("%Y-%m-%d" if daily else "%Y-%m-%d %H:%M %Z").strip()


def cells(result: History, t: int) -> list[str]:
    """A window's line of the table."""
    window = result.windows[t]
    metric = result._metrics[result.metric]
    figures = ["", "", ""]
    if own := window.forecast.get(result.metric):
        figures = [
            words.value_text(metric, own.value),
            f"{words.value_text(metric, own.low)} to {words.value_text(metric, own.high)}",
        ]
        figures.append(words.value_text(metric, window.metrics[result.metric].target.value))
    realised = ""
    if window.realised:
        value = window.realised.get(result.metric)
        realised = "n/a" if value is None else words.value_text(metric, value)
    return [
        when(result, window.start),
        f"{window.rows:,}",
        f"{window.labelled_rows:,}",
        *figures,
        realised,
        _verdict_cell(window),
    ]


def _verdict_cell(window: Window) -> str:
    if window.verdict:
        parts = [words.VERDICTS[window.verdict].name.lower()]
    else:
        parts = ["too few rows" if window.rows else "empty"]
    if window.partial:
        parts.append("partial")
    if window.faults:
        parts.append("fault")
    return ", ".join(parts)


def legend(result: History, shown: int) -> str:
    """How to read the table."""
    metric = result._metrics[result.metric]
    window = newest(result)
    at_window_size = (window.metrics[result.metric] if window else metric).source.value
    source = words.value_text(metric, metric.source.value)
    resized = words.value_text(metric, at_window_size)
    limit = words.value_text(metric, at_window_size + result._allowed)
    small = f", or {resized} on as few rows as the newest window has" if resized != source else ""
    positive = "" if result.positive is None else f" The positive class is '{words.printable(result.positive, 60)}'."
    total = len(result.windows)
    cut_short = f" These are the newest {shown} of {total:,} windows; --out has all." if shown < total else ""
    return (
        f"{metric._title} is {source} on the source{small}, and the tolerance ends at {limit}.{positive} The "
        "forecast, with its empirical 90% interval, is without the window's own labels. The estimate is with them, and "
        f"sets the verdict.{cut_short}"
    )


def incident(result: History, found: Incident) -> str:
    """When an incident was, and what happened."""
    start = when(result, found.start)
    alert = when(result, result.windows[found.alert_window].start)
    span = f"Since {start}" if found.end is None else f"From {start} until {when(result, found.end)}"
    if alert != start:
        span += f", sure from {alert}"
    return f"{span}. {found.message}{_main_cause(result, found)}"


def _main_cause(result: History, found: Incident) -> str:
    """The cause that cost most over an incident's windows."""
    if found.kind != "harmful":
        return ""
    costs: dict[str, float] = {}
    for window in result.windows[found.first_window : found.last_window + 1]:
        for cause in window.causes:
            if cause.kind == "unexplained":
                continue
            name = f"'{words.printable(cause.column, 60)}'"
            if cause.column is None:
                name = diagnosis_words.cause_name(cause).lower()
            costs[name] = costs.get(name, 0.0) + cause.drop.value
    return f" Main cause: {max(costs, key=lambda name: costs[name])}." if max(costs.values(), default=0) > 0 else ""


def track_record(result: History) -> str:
    """How the forecasts did on the newest labelled windows."""
    if (found := result.track_record) is None:
        if any(window.labelled_rows for window in result.windows):
            return "No window has enough labels, from all kinds of row, to check a forecast by."
        return (
            "No labels yet. Without them a changed labelling rule is invisible; pass them as --labels when they come."
        )
    metric = result._metrics[result.metric]
    error = drop_text(metric, found.error)
    if metric._percent:
        error += " points"
    ahead = f" As labels come late, those forecasts had none newer than {found.lead} windows before."
    return (
        f"Over your last {words.count(found.windows, 'labelled window')} we were off by {error}, and the interval held "
        f"{words.count(found.held, 'time')}.{ahead if found.lead > 1 else ''}"
    )
