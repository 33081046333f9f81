"""The question of whether a column is broken, and the user's answer to it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from shiftgauge.belief.verdict import Threshold, allowed_drop, value_text
from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.unread import KINDS
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.table import match_names
from shiftgauge.diagnosis.faults.fault import Doubt, question_about
from shiftgauge.metrics.metric import Metric
from shiftgauge.stats.faults.search import Word

Columns = Collection[str | int] | str | int | None


class Question(NamedTuple):
    """The reason for an unclear verdict, and what is asked."""

    reason: str
    text: str


def question_of(
    doubts: Sequence[Doubt], metric: Metric, found: MetricEstimate, tolerance: Threshold
) -> Question | None:
    """About the doubt that matters most, if the drop exceeds the tolerance under one answer and not under the other."""

    def drops(doubt: Doubt) -> list[float]:
        return sorted(float(metric.worse(each, found._unchanged)) for each in (doubt.if_broken, doubt.if_sound))

    decisive = [each for each in doubts if drops(each)[0] <= allowed_drop(found, tolerance) < drops(each)[1]]
    if not decisive:
        return None
    doubt = max(decisive, key=lambda each: drops(each)[1] - drops(each)[0])
    name = listed([doubt.column])
    other = "the rows are of a new population" if doubt.rival is None else f"{listed([doubt.rival])} is the broken one"
    source, if_broken, if_sound = (
        value_text(found, each) for each in (found.source.value, doubt.if_broken, doubt.if_sound)
    )
    return Question(
        f"Either column {name} {doubt.clause}, or {other}: the inputs fit both. {found._title} is {if_broken} if "
        f"{name} is broken and {if_sound} if it is sound, from {source} on the source.",
        question_about(doubt.column),
    )


def names_in(given: Columns) -> list[str]:
    """One column or several, as text."""
    return [str(each) for each in ((given,) if isinstance(given, str | int) else () if given is None else given)]


def word_on(schema: Schema, broken: Columns, sound: Columns, outputs: Sequence[str] = ()) -> Word:
    """The columns that the user names, under the source's names. The model's ``outputs`` can be called sound too."""
    known = [column.name for column in schema.columns if column.kind in KINDS]

    def matched(given: Columns, flag: str) -> tuple[str, ...]:
        found = {
            name: match_names([name], [*known, *(outputs if flag == "--sound" else ())]).get(name)
            for name in names_in(given)
        }
        for name in (name for name, own in found.items() if own is None):
            hint = did_you_mean(name, known) or (f" Those are {listed(known, 12)}." if known else "")
            raise InputError(
                f"{flag} takes a feature that is a number, a date or a category, and {name!r} is none.{hint}"
            )
        return tuple(dict.fromkeys(filter(None, found.values())))

    word = Word(matched(broken, "--broken"), matched(sound, "--sound"))
    if both := [name for name in word.broken if name in word.sound]:
        raise InputError(f"--broken and --sound both name {listed(both)}. Leave one of them out.")
    return word
