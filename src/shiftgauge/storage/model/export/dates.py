"""ISO 8601 text to days since 1970 in UTC."""

import numpy as np

from shiftgauge.storage.model.export.categories import distinct, matches
from shiftgauge.storage.model.export.graph import Tensor

_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?(?:Z|[+-](?:[01]\d|2[0-3])(?::[0-5]\d)?)?"
_ISO = rf"\d{{4}}-(?:0[1-9]|1[0-2])(?:-\d\d(?:[T ]{_CLOCK})?)?"
_DAYS_TO_1970 = 719_468  # From 1 March of the year 0.


def days(texts: Tensor, name: str) -> Tensor:
    """Each row's days since 1970. A text without digits, or a day that does not exist, is NaN.

    Any other text that is no ISO date stops the run.
    """
    values, positions = distinct(texts)
    iso = matches(values, _ISO)
    # ``predict`` may well read such a cell, so it must not pass as missing. The error quotes the operator's name.
    unread = (~iso & matches(values, r"(?s).*\d.*")).astype(np.int64)
    complaint = f"The column {name!r} takes ISO dates, such as 2024-01-31 or 2024-01-31T09:30:00Z"
    nothing = texts.graph.constant([np.nan]).op("Gather", unread, name=complaint)

    date, after_t = _cut(iso.where(values, "1970-01-01"), "T")
    date, after_space = _cut(date, " ")
    clock, east = _cut(_cut(after_t.op("StringConcat", after_space), "Z")[0], "+")
    clock, west = _cut(clock, "-")
    year, date = _cut(date, "-")
    month, day = _cut(date, "-")
    months = _number(year, np.int64) * 12 + _number(month, np.int64) - 3
    whole = _first_day(months) + _number(matches(day, "").where("1", day), np.int64) - 1
    exists = (whole > _first_day(months) - 1) & (whole < _first_day(months + 1))
    seconds = _seconds(clock) - _seconds(east) + _seconds(west)
    return (iso & exists).where((whole.astype(float) * 86_400 + seconds) / 86_400, nothing).take(positions, axis=0)


def _cut(texts: Tensor, separator: str) -> tuple[Tensor, Tensor]:
    """The text before the first separator, and the text after it."""
    texts = texts.op("Concat", [f"0{separator}0"], axis=0)  # Two columns, even if no text has the separator.
    parts = texts.graph.node("StringSplit", [texts], [object, np.int64], delimiter=separator, maxsplit=1)[0]
    parts = parts.op("Slice", [0], [-1])
    return parts.take(0), parts.take(1)


def _number(texts: Tensor, dtype: type) -> Tensor:
    """The numbers that the texts spell. An empty text is 0."""
    return texts.graph.constant("0").op("StringConcat", texts).astype(dtype)


def _seconds(clock: Tensor) -> Tensor:
    hours, rest = _cut(clock, ":")
    minutes, seconds = _cut(rest, ":")
    return _number(hours, float) * 3600 + _number(minutes, float) * 60 + _number(seconds, float)


def _first_day(months: Tensor) -> Tensor:
    """Of a month counted from March of the year 0, which puts leap days last. Division here drops the remainder."""
    year = months / 12
    return year * 365 + year / 4 - year / 100 + year / 400 + ((months - year * 12) * 153 + 2) / 5 - _DAYS_TO_1970
