"""The sentences and figures of an adaptation that the terminal and the page share."""

import re
from typing import Any

from shiftgauge.core.task import REGRESSION
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.regression import ERROR_METRICS
from shiftgauge.report.words import number, percent, printable
from shiftgauge.results.adaptation import Adaptation, Candidate

_METRICS = METRICS | ERROR_METRICS
_LISTED = 3


def candidate_score(result: Adaptation, candidate: Candidate | None = None) -> str:
    """How a candidate does on the source, or without one the heading of that."""
    if candidate is None:
        return "Source MAE" if result.task == REGRESSION else "Source accuracy"
    return number(candidate.source_mae) if result.task == REGRESSION else percent(candidate.source_accuracy)


def change(result: Adaptation) -> str:
    """How the saved model differs from the baseline."""
    least = ", by more than a tenth of its source MAE" if result.task == REGRESSION else ""
    return f"{percent(result.changed)} of target rows get another prediction than from {result.baseline}{least}."


def adaptation_facts(result: Adaptation) -> list[tuple[str, str]]:
    """What the saved model brings and needs, as headed sentences."""
    facts = [("Repair", each.pandas) for each in result.repairs[:_LISTED]]
    if (gain := result.gain) is not None and result.adapted:
        ends = f"{_gain(result, gain.low)} to {_gain(result, gain.high)}"
        facts.append(("Expected gain", f"{_gain_with_unit(result, gain.value)} ({gain.level:.0%} interval {ends})."))
    if (forgone := result.forgone) is not None:
        further = _gain_with_unit(result, forgone.gain)
        cost = _gain(result, forgone.loss).lstrip("+")
        text = (
            f"If {forgone.explanation} ({forgone.weight:.0%} likely), following that in full would bring a further "
            f"{further}. If not, it could cost {cost}. To decide, label the rows that --to-label writes, and pass "
            "them as --labels."
        )
        facts.append(("Undecided", text))
    if result.threshold is not None and result.threshold != 0.5 and (result.adapted or result.needs is None):
        positive = printable(repr(result.positive), 60)
        facts.append(("Decision", f"It predicts {positive} where that has a probability above {result.threshold:.3g}."))
    if smallest := _smallest_change(result):
        facts.append(("Smallest change", smallest))
    if result.needs is not None:
        facts.append(("Needs", f"New rows are predicted with the help of {printable(result.needs, 200)}."))
    return facts


def _smallest_change(result: Adaptation) -> str:
    """The correction to the user's own model and its gain, or an empty string if none is worth making."""
    correction = result.correction
    if correction is None or not (result.adapted and correction.gain > 0):
        return ""
    if correction.threshold is not None:
        action = f"Cutting your own model's score at {correction.threshold:.4g}"
    elif correction.slope is not None and result.task != REGRESSION:
        action = "Correcting your own model's scores, as 'correction' in --json says,"
    else:
        return ""
    return f"{action} is expected to bring {_gain_with_unit(result, correction.gain)}."


def _is_in_points(metric: Any) -> bool:
    return metric is not None and metric.in_points and metric.percent and not metric.is_loss


def _gain(result: Adaptation, value: float) -> str:
    """A gain with its sign."""
    if _is_in_points(_METRICS.get(result.metric or "")):
        return f"{100 * value:+.1f}"
    return f"+{number(value)}" if value >= 0 else number(value)


def _gain_with_unit(result: Adaptation, value: float) -> str:
    """A gain without a plus sign, and what it is a gain of."""
    metric = _METRICS.get(result.metric or "")
    title = "cost per row" if metric is None else metric.title
    if title[1:].islower() and not title.startswith("Brier"):
        title = title.lower()
    if _is_in_points(metric):
        unit = "points of"
    elif metric is None or metric.is_loss:
        unit = "less"
    else:
        unit = "more"
    return f"{_gain(result, value).lstrip('+')} {unit} {title}"


def status(result: Adaptation, candidate: Candidate) -> str:
    """A candidate's part in the saved model."""
    if candidate.weight > 0:
        return f"{candidate.weight:.0%} of the vote"
    for other in result.candidates:
        if not other.adapted and other is not candidate and candidate.name in re.split(", | and ", other.name):
            return f"part of '{other.name}'"
    return "collapsed" if candidate.collapsed else "left out"
