"""The sentences about a monitor's history that the terminal and the page share."""

from typing import Any

import pandas as pd

from shiftgauge.belief.verdict import drop_text, threshold_text
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.task import REGRESSION
from shiftgauge.monitoring.alerts import FALSE_ALARMS
from shiftgauge.report import diagnosis_words, words
from shiftgauge.results.history import History
from shiftgauge.results.windows import Incident, Window

HEADINGS = "Window", "Rows", "Labels", "Forecast", "Interval", "Estimate", "Realised", "Verdict"
_HEADLINES = {
    "no_shift": "the newest window looks like the source",
    "harmless": "the model should hold up in the newest window",
    "unclear": "the data does not show yet whether the model holds up",
}


def false_alarm_guarantee(result: History) -> str:
    """What is known of false alerts."""
    tails = ", whose errors are no larger than the source shows" if result.task == REGRESSION else ""
    return (
        f"While a model's rows, or groups, are independent draws from its source's population{tails}, its chance of "
        f"ever being called harmful is at most about {FALSE_ALARMS:.0%}. That takes large samples, groups that do not "
        "recur, and a source within any limit. Once the rows shift, an alert rests on an estimate, and has no bound."
    )


def headline(result: History) -> tuple[str, str]:
    """The verdict's name, and what it says."""
    if result.verdict is None or (window := result._newest) is None:
        return "No verdict", "waiting for rows"
    ongoing = [each for each in result.incidents if each.end is None]
    harmful = [each for each in ongoing if each.kind == "harmful" and each.model_number == window.model_number]
    text = _HEADLINES.get(result.verdict, "")
    if window is not result.windows[-1]:
        text = text.replace("the newest window", f"the window of {when(result, window.start)}")
    if text and len(result.models) > 1:
        text = f"for {model_title(result, window.model_number)}, {text}"
    if harmful and text:
        text += f", but the incident since {when(result, harmful[0].start)} is not over"
    elif not text:
        subject = "the model" if len(result.models) == 1 else model_title(result, window.model_number)
        text = f"{subject} has been worse since {when(result, (harmful[0] if harmful else window).start)}"
    for each in (each for each in ongoing if each.kind != "harmful"):
        what = f"a fault in {_columns(each)}" if each.kind == "fault" else f"too few {each.kind}"
        text += f"; {what} since {when(result, each.start)}"
    return words.VERDICTS[result.verdict].name, text


def _columns(found: Incident) -> str:
    return " and ".join(f"'{words.printable(name, 60)}'" for name in found.columns[:2])


def model_title(result: History, number: int) -> str:
    """What one of several models is called."""
    version = result.models[number].version
    return f"model {number + 1}" if version is None else f"version {words.printable(version, 40)}"


def models(result: History) -> list[str]:
    """A sentence on each model, if there are several."""
    found = []
    for number, model in enumerate(result.models if len(result.models) > 1 else ()):
        start = model.since if model.first_window is None else result.windows[model.first_window].start
        span = "with no rows yet" if start is None else f"from {when(result, start)}"
        source = words.printable(model.source_name, 60)
        metric = result._metrics[result.metric]
        value = words.value_text(metric, model.source_metrics[result.metric].value)
        title, cut = model_title(result, number), "" if model.threshold is None else f", cut at {model.threshold:.4g}"
        figure = f"{value} on {source}" if model.has_source else f"held against the {value} on {source}"
        found.append(f"{title[0].upper()}{title[1:]}, {span}: {figure}{cut}.")
    return found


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
        when(result, window.start)
        + (
            f" {model_title(result, window.model_number).removeprefix('version ').replace('model ', '#')}"
            if len(result.models) > 1
            else ""
        ),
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
    deciding = [each.metric for each in window.guards if each.verdict == window.verdict]
    if window.verdict in ("harmful", "unclear") and deciding and window.guards[0].verdict != window.verdict:
        parts[0] += f" by {deciding[0]}"
    if window.partial:
        parts.append("partial")
    if window.faults:
        parts.append("fault")
    if window.pooled_rows is not None:
        parts.append("pooled")
    if window.said and window.verdict and window.said[0].verdict != window.verdict:
        parts.append(f"was {words.VERDICTS[window.said[0].verdict].name.lower()}")
    return ", ".join(parts)


def legend(result: History, shown: int) -> str:
    """How to read the table."""
    metric = result._metrics[result.metric]
    window = result._newest
    at_window_size = (window.metrics[result.metric] if window else metric).source.value
    source = words.value_text(metric, metric.source.value)
    resized = words.value_text(metric, at_window_size)
    ends = result.models[-1 if window is None else window.model_number]._limits
    side = result._guards[0].side
    limits = " and ".join(
        words.value_text(metric, each + (side is None) * (at_window_size - metric.source.value)) for each in ends
    )
    limit = f"the tolerance is used up at {limits}" if side is None else f"the {side} is {limits}"
    named = [(result._metrics[each.metric], each) for each in result._guards[1:] if not each.default]
    others = [f"{own._title}, with {threshold_text(own, each.threshold(result._tolerance))}" for own, each in named]
    guarded = f" Also guarded: {'; '.join(others)}." if others else ""
    small = f", or {resized} on as few rows as the newest window has" if resized != source else ""
    positive = "" if result.positive is None else f" The positive class is '{words.printable(result.positive, 60)}'."
    total = len(result.windows)
    cut_short = f" These are the newest {shown} of {total:,} windows; --out has all." if shown < total else ""
    return (
        f"{metric._title} is {source} on the source{small}, and {limit}.{guarded}{positive} The "
        "forecast, with its empirical 90% interval, is without the window's own labels. The estimate is with them, and "
        f"sets the verdict.{cut_short}"
    )


def incident(result: History, found: Incident) -> str:
    """When an incident was, and what happened."""
    start = when(result, found.start)
    alert = when(result, result.windows[found.alert_window].start)
    span = f"Since {start}" if found.end is None else f"From {start} until {when(result, found.end)}"
    if alert != start:
        span += f", established from {alert}"
    if found.model_number is not None and len(result.models) > 1:
        span += f", in {model_title(result, found.model_number)}"
    return f"{span}. {found.message}{main_cause(result, found)}{_raised(found)}"


def withdrawn(result: History, found: Incident) -> str:
    """An incident that later labels, rows or options have taken back, or have made a part of another."""
    span = f"From {when(result, found.start)} until {when(result, found.end)}"
    return f"{span}. It no longer stands, or is now part of another. It said: {found.message}{_raised(found)}"


def _raised(found: Incident) -> str:
    return "" if found.raised_at is None else f" Raised on {found.raised_at:%Y-%m-%d at %H:%M} UTC."


def harmed_metric(result: History, found: Incident) -> str:
    """The leading metric, unless only another guard was harmed in an incident's windows."""
    guards = (guard for t in result._windows_of(found) for guard in result.windows[t].guards)
    harmed = [each.metric for each in guards if each.verdict == "harmful"]
    return harmed[0] if harmed and result.metric not in harmed else result.metric


def main_cause(result: History, found: Incident) -> str:
    """The cause that cost most over an incident's windows. Causes are those of the leading metric."""
    if found.kind != "harmful" or found.columns or harmed_metric(result, found) != result.metric:
        return ""
    costs: dict[str, float] = {}
    for window in (result.windows[t] for t in result._windows_of(found)):
        for cause in window.causes:
            if cause.kind == "unexplained":
                continue
            name = f"'{words.printable(cause.column, 60)}'"
            if cause.column is None:
                name = diagnosis_words.cause_name(cause).lower()
            costs[name] = costs.get(name, 0.0) + cause.drop.value
    return f" Main cause: {max(costs, key=lambda name: costs[name])}." if max(costs.values(), default=0) > 0 else ""


def retraining(result: History) -> str:
    """Whether retraining or a new threshold would help. Empty until there are labels enough to tell."""
    if (found := result.retraining) is None:
        return ""
    metric = result._metrics[result.metric]

    def gain(own: Estimate) -> str:
        value, low, high = (drop_text(metric, each) for each in (own.value, own.low, own.high))
        return f"{value}{' points' if metric._percent else ''} ({low} to {high})"

    def span(windows: tuple[int, ...]) -> str:
        first, last = (when(result, result.windows[each].start) for each in (windows[0], windows[-1]))
        if len(windows) <= windows[-1] - windows[0]:
            return f"{len(windows)} of the {windows[-1] - windows[0] + 1} windows of {first} to {last}"
        return f"the window of {first}" if len(windows) == 1 else f"the {len(windows)} windows of {first} to {last}"

    rows = f"{span(found.windows)}, " + (("with" if found.with_old_rows else "without") + " the old training rows")
    refit = f"should gain {gain(found.gain)}"
    cut = "" if found.threshold_gain is None else f"should gain {gain(found.threshold_gain)}"
    text = {
        "retrain": f"Retrain on {rows}. That {refit}." + (f" A new threshold alone {cut}." if cut else ""),
        "threshold": f"Set the threshold to {found.threshold or 0:g}. That {cut}, and retraining {refit}.",
        "keep": f"No clear gain: retraining {refit}" + (f", and a new threshold {cut}." if cut else "."),
    }[found.advice]
    if found.with_fault:
        text = f"Fix the fault if you can. Otherwise, {text[0].lower()}{text[1:]}"
    return f"{text} This is a backtest of shiftgauge's own models on {span(found.tested_windows)}."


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
    ahead = f" As labels come late, each used only labels that were {found.lead} windows old or more."
    return (
        f"Over your last {words.count(found.windows, 'labelled window')} the forecast was off by {error}, "
        f"and the interval held the truth in {found.held}.{ahead if found.lead > 1 else ''}"
    )
