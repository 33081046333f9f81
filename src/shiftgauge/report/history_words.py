"""The sentences about a monitor's history that the terminal and the page share."""

from typing import Any

import pandas as pd

from shiftgauge.belief.monitoring.alerts import FALSE_ALARMS
from shiftgauge.belief.verdict import drop_text
from shiftgauge.core.task import REGRESSION
from shiftgauge.report import story, words
from shiftgauge.results.history import History, Incident, Window

HEADINGS = "Window", "Rows", "Labels", "Forecast", "Range", "Estimate", "Realised", "Verdict"
_HEADLINES = {
    "no_shift": "the newest window looks like the source",
    "harmless": "the model should hold up in the newest window",
    "unclear": "there is no telling yet whether the model holds up",
}


def promise(result: History) -> str:
    """What is known of false alerts."""
    tails = " and the source shows how large its errors get" * (result.task == REGRESSION)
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
    going = [each for each in result.incidents if each.kind == "harmful" and each.end is None]
    said = _HEADLINES.get(result.verdict, "")
    if (window := newest(result)) is not None and window is not result.windows[-1]:
        said = said.replace("the newest window", f"the window of {when(result, window.start)}")
    if going:
        since = when(result, going[0].start)
        said = (
            f"{said}, but the incident since {since} is not over" if said else f"the model has been worse since {since}"
        )
    for each in result.incidents:
        said += f"; too few {each.kind} since {when(result, each.start)}" * (
            each.kind != "harmful" and each.end is None
        )
    return words.VERDICTS[result.verdict].name, said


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
    window, metric = result.windows[t], result._metrics[result.metric]
    figures = ["", "", ""]
    if own := window.forecast.get(result.metric):
        figures = [words.level(metric, own.value), f"{words.level(metric, own.low)} to {words.level(metric, own.high)}"]
        figures.append(words.level(metric, window.metrics[result.metric].target.value))
    realised = window.realised.get(result.metric)
    verdict = (
        words.VERDICTS[window.verdict].name.lower() if window.verdict else "too few rows" if window.rows else "empty"
    )
    return [
        when(result, window.start),
        f"{window.rows:,}",
        f"{window.labelled_rows:,}",
        *figures,
        "" if not window.realised else "n/a" if realised is None else words.level(metric, realised),
        verdict + ", partial" * window.partial + ", fault" * bool(window.faults),
    ]


def key(result: History, shown: int) -> str:
    """How to read the table."""
    metric, total, window = result._metrics[result.metric], len(result.windows), newest(result)
    source, own = metric.source.value, (window.metrics[result.metric] if window else metric).source.value
    levels = [words.level(metric, value) for value in (source, own, own + result._allowed)]
    small = f", or {levels[1]} on as few rows as the newest window has" * (levels[0] != levels[1])
    positive = "" if result.positive is None else f" The positive class is '{words.printable(result.positive, 60)}'."
    return (
        f"{metric._title} is {levels[0]} on the source{small}, and the tolerance ends at {levels[2]}.{positive} The "
        "forecast, with its empirical 90% range, is without the window's own labels. The estimate is with them, and "
        "sets the verdict." + f" These are the newest {shown} of {total:,} windows; --out has all." * (shown < total)
    )


def incident(result: History, found: Incident) -> str:
    """When it was, and what happened."""
    start, alert = when(result, found.start), when(result, result.windows[found.alert_window].start)
    span = f"Since {start}" if found.end is None else f"From {start} until {when(result, found.end)}"
    return f"{span}{f', sure from {alert}' * (alert != start)}. {found.message}{_blame(result, found)}"


def _blame(result: History, found: Incident) -> str:
    """The cause that cost most over an incident's windows."""
    costs: dict[str, float] = {}
    for window in result.windows[found.first_window : found.last_window + 1] if found.kind == "harmful" else ():
        for cause in window.causes:
            name = story.name(cause).lower() if cause.column is None else f"'{words.printable(cause.column, 60)}'"
            costs[name] = costs.get(name, 0.0) + cause.drop.value * (cause.kind != "unexplained")
    return f" Main cause: {max(costs, key=lambda name: costs[name])}." if max(costs.values(), default=0) > 0 else ""


def record(result: History) -> str:
    """The track record."""
    if (found := result.track_record) is None:
        if any(window.labelled_rows for window in result.windows):
            return "No window has enough labels, from all kinds of row, to check a forecast by."
        return (
            "No labels yet. Without them a changed labelling rule is invisible; pass them as --labels when they come."
        )
    metric = result._metrics[result.metric]
    error = drop_text(metric, found.error) + " points" * metric._percent
    ahead = f" As labels come late, those forecasts had none newer than {found.lead} windows before."
    return (
        f"Over your last {words.count(found.windows, 'labelled window')} we were off by {error}, and the range held "
        f"{words.count(found.held, 'time')}.{ahead * (found.lead > 1)}"
    )
