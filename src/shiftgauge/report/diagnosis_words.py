"""The sentences about causes, segments and what to do, which the terminal and the page share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from shiftgauge.belief.verdict import drop_text
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.core.task import REGRESSION
from shiftgauge.report import words

if TYPE_CHECKING:
    from shiftgauge.core.estimate import ClassEstimate
    from shiftgauge.diagnosis.causes.split import Cause
    from shiftgauge.diagnosis.faults.fault import Fault
    from shiftgauge.diagnosis.segments.measure import Segment
    from shiftgauge.diagnosis.vocabulary import Vocabulary

SEGMENT_HEADINGS = "Share of rows", "Source", "Target", "Interval"
_NAMES = {
    "class_shares": "Class prevalences",
    "answers": "The model's predictions",
    "weights": "The weights",
    "unfamiliar": "A new class",
    "labelling_rule": "The labelling rule",
    "unexplained": "Unexplained",
}
_MEND = "Find where the feed of '{}' broke, and fix it there."
_REMEDIES = {
    "column": "Find out why '{}' changed. If something broke, fix it. If the rows have truly changed, train on more "
    "like them, or try shiftgauge adapt.",
    "class_shares": "If the new prevalences will last, set the threshold again or retrain with them.",
    "answers": "Find what changed in the model or its serving: its version, its threshold, or another input.",
    "weights": "Check that the weights mean the same in both files.",
    "unfamiliar": "Add the new class to the training data, or send such rows elsewhere.",
    "labelling_rule": "Check what retraining would gain: pass fresh labels to shiftgauge adapt as --labels.",
}

_LARGE_RISE, _NEARLY_ALL = 0.3, 0.9


def cause_name(cause: "Cause") -> str:
    """A cause's name: its column, or its kind."""
    if cause.column is None:
        return _NAMES[cause.kind]
    more = len(cause.columns) - 1
    column = words.printable(cause.column, 60)
    return f"{column} and {more:,} more" if more else column


def cause_size(metric: MetricEstimate, cause: "Cause") -> tuple[str, str]:
    """A cause's part of the drop, and that part's interval."""
    value, low, high = (drop_text(metric, each) for each in (cause.drop.value, cause.drop.low, cause.drop.high))
    return value, f"{low} to {high}"


def cause(metric: MetricEstimate, found: "Cause") -> str:
    """A sentence on a cause's part of the drop, and on what happened."""
    value, ends = cause_size(metric, found)
    unit = " points" if metric._percent else ""
    return f"{value}{unit} ({ends}). {found.message}"


def leading_cause(metric: MetricEstimate, causes: Sequence["Cause"]) -> "Cause | None":
    """The change that cost most, if the metric is worse and some change made it so."""
    named = [each for each in causes if each.kind != "unexplained" and each.drop.value > 0]
    return named[0] if named and (metric.drop.value > 0 or named[0].drop.low > 0) else None


def largest_causes(causes: Sequence["Cause"], most: int) -> list["Cause"]:
    """The causes that cost or gained most, in their given order."""
    largest = sorted(causes, key=lambda cause: -abs(cause.drop.value))[:most]
    return [each for each in causes if each in largest]


def segment_cells(metric: MetricEstimate, found: "Segment") -> list[str]:
    """A segment's cells under ``SEGMENT_HEADINGS``."""
    source = "n/a" if found.source_metric is None else words.value_text(metric, found.source_metric)
    if found.metric is None:
        return [words.percent(found.share), source, "n/a", ""]
    value, low, high = (words.value_text(metric, v) for v in (found.metric.value, found.metric.low, found.metric.high))
    return [words.percent(found.share), source, value, f"{low} to {high}" if low != high else ""]


def segment(metric: MetricEstimate, found: "Segment") -> str:
    """A sentence on a segment's rule, its share and its metric."""
    _, source, value, ends = segment_cells(metric, found)
    was = f", from {source} on the source" if found.source_metric is not None else ""
    interval = f" ({ends})" if ends else ""
    rule = words.printable(found.rule, 200)
    return f"{rule}: {found.share:.0%} of rows. {metric._title} {value}{interval}{was}."


def collapse(classes: "Sequence[ClassEstimate] | None") -> str:
    """A sentence if the model's predictions have crowded into one class. Otherwise it is empty."""
    top = max(classes or (), key=lambda each: each.predicted_share - each.source_share, default=None)
    if top is None or not is_crowded(top.source_share, top.predicted_share, len(classes or ())):
        return ""
    crowded = crowding(top.label, top.source_share, top.predicted_share)
    return f"{crowded} Its true share of the target is estimated at {top.target_share:.0%}."


def is_crowded(source: float, predicted: float, classes: int) -> bool:
    """Whether a class is predicted far beyond its share of the source: nearly always, or among many twice as often."""
    return predicted - source >= _LARGE_RISE and (predicted >= _NEARLY_ALL or (classes > 2 and predicted >= 2 * source))


def crowding(label: object, source: float, predicted: float) -> str:
    """That, as a sentence."""
    name = words.printable(repr(str(label)), 60)
    return (
        f"The model predicts {name} for {predicted:.0%} of target rows, and that class is {source:.0%} of the source."
    )


def vocabulary(found: "Sequence[Vocabulary]") -> str:
    """The words that set the first column of text apart, if there are any."""
    sides = (("Commoner in the target", found[0].commoner), ("Rarer", found[0].rarer)) if found else ()
    return " ".join(f"{title}: {', '.join(each.word for each in own[:5])}." for title, own in sides if own)


def unfamiliar(share: float | None, task: str) -> str:
    """A sentence on the share of unfamiliar rows. Empty if there are none."""
    what = "row" if task == REGRESSION else "class"
    return (
        f"{share:.0%} of rows resemble no {what} of the source (out of distribution). --rows-out marks them."
        if share
        else ""
    )


def moved(columns: Mapping[str, float], most: int) -> str:
    """The columns that differ from the source, the most first."""
    names = [words.printable(name, 40) for name in columns]
    more = ", and more" if len(names) > most else ""
    return f"{', '.join(names[:most])}{more}." if names else ""


def remedies(
    metric: MetricEstimate,
    faults: Sequence["Fault"],
    causes: Sequence["Cause"],
    segments: Sequence["Segment"],
    unfamiliar_share: float | None,
) -> list[str]:
    """What to do about the leading cause, the unfamiliar rows and the worst segment."""
    steps = []
    if (first := leading_cause(metric, causes)) is not None:
        is_broken = any(each.column == first.column for each in faults)
        steps.append((_MEND if is_broken else _REMEDIES[first.kind]).format(words.printable(first.column, 60)))
    if unfamiliar_share:
        steps.append("Look at some unfamiliar rows. If they are of a known kind, their labels clear them.")
    if segments:
        steps.append(
            "Have a person check the predictions most likely wrong: the file of --rows-out has each row's chance."
        )
    return steps
