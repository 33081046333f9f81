"""A log's time column as timestamps: milliseconds since 1970 in UTC."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.dates import dayfirst_shown, days_of, is_year_first, read_formatted
from shiftgauge.data.notation.numbered_dates import as_times, from_serial, from_unix
from shiftgauge.data.parse.cells import holds_dates, holds_numbers
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.periods import DAY, from_wall_clock
from shiftgauge.data.read.options import NAMED_TIME_FORMATS
from shiftgauge.data.read.table import Table

NO_TIME = np.iinfo(np.int64).min
_OFFSET = r"(?::\d\d|T\d{2,6})(?:[.,]\d+)? ?(?:[AaPp][Mm] ?)?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)$"
_FORMAT_WITH_ZONE = re.compile(r"Z|%z|UTC|GMT|\+00")
# Times beyond 1696 and 2243, such as 9999-12-31, stand for none, and not every zone's calendar reaches them.
_FURTHEST_DAYS = 100_000
_CLOCK = r"\d\d(?::?\d\d(?::?\d\d(?:\.\d+)?)?)?(?:Z|[+-]\d\d:?\d\d)?"
_ISO = rf"^(?:\d{{4}}-\d\d-\d\d(?:[ T]{_CLOCK})?|\d{{8}}T{_CLOCK})$"


class Timestamps(NamedTuple):
    """Each row's timestamp, or ``NO_TIME``; and the zone that the column implies, if any."""

    values: Array
    zone: str | None


def read_timestamps(part: Part, zone: str | None, *, settled: bool) -> Timestamps:
    """Each row's timestamp, from a column of dates, numbers or text.

    Times that name no zone or offset are taken as those of ``zone``. ``settled`` is as in ``as_times``.
    """
    series = part.cells.series
    implied_zone = "UTC"
    if holds_dates(series):
        named = getattr(series.dt, "tz", None)
        days = days_of(series)
        absolute = np.full(len(series), named is not None)
        implied_zone = getattr(named, "key", None) or getattr(named, "zone", None) or implied_zone
    elif part.spelling.time_format is not None:
        days, is_absolute = _in_format(part, part.spelling.time_format)
        absolute = np.full(len(series), is_absolute)
    elif holds_numbers(series):
        numbers = series.to_numpy(float, na_value=np.nan) if series.dtype.kind != "m" else np.full(len(series), np.nan)
        days, is_unix = as_times(numbers, settled=settled)
        absolute = np.full(len(series), is_unix)
    else:
        days, absolute = _of_texts(part, settled=settled)
    timed = np.abs(days) < _FURTHEST_DAYS
    values = np.full(len(days), NO_TIME)
    values[timed] = np.floor(days[timed] * DAY + 0.002)  # Days hold a millisecond to a thousandth of itself.
    values[timed & ~absolute] = from_wall_clock(values[timed & ~absolute], zone)
    return Timestamps(values, implied_zone if (timed & absolute).any() else None)


def _in_format(part: Part, form: str) -> tuple[Array, bool]:
    """Days, and whether they are in UTC."""
    if form in NAMED_TIME_FORMATS:
        numbers = part.numbers.values.astype(float)
        return (from_serial(numbers), False) if form == "serial" else (from_unix(numbers), True)
    return read_formatted(part.cells.series, form), _FORMAT_WITH_ZONE.search(form) is not None


def _of_texts(part: Part, *, settled: bool) -> tuple[Array, Array]:
    """Days, and which of them are in UTC."""
    texts = part.cells.series.astype("string[pyarrow]").str.strip()
    absolute = texts.str.contains(_OFFSET).to_numpy(bool, na_value=False)
    # A log has as many distinct times as rows. Those that a program wrote need no look at each.
    iso = texts.str.contains(_ISO).to_numpy(bool, na_value=False)
    days = np.full(len(texts), np.nan)
    for own in (iso & absolute, iso & ~absolute):  # Together, pandas may lend one row's offset to the next.
        days[own] = days_of(pd.to_datetime(texts[own], format="ISO8601", errors="coerce", utc=True))
    rest = np.flatnonzero(~iso & texts.notna().to_numpy())
    if len(rest):
        others = replace(part, table=Table(part.table.where, {part.name: texts.iloc[rest].reset_index(drop=True)}))
        days[rest], is_unix = _of_other_texts(others, settled=settled)
        absolute = absolute.copy()
        absolute[rest] |= is_unix
    return days, absolute


def _of_other_texts(part: Part, *, settled: bool) -> tuple[Array, Array]:
    """Days, and which of them are Unix time."""
    cells, table = part.cells, part.table
    dates, numbers = part.spelling.dates_and_numbers(table, part.name, cells)
    part.spelling.used["dayfirst"] |= set(map(dayfirst_shown, part.probe)) - {None}
    some = np.flatnonzero(np.isfinite(dates))
    some = some[:: len(some) // 1000 + 1]
    if is_year_first([cells.texts[i] for i in some], dates[some]):
        raise InputError(
            f"{table.where}, column {part.name!r}: {cells.texts[some[0]]!r} may have the year first or last. Pass "
            "--time-format, such as %y/%m/%d."
        )
    numbered, is_unix = as_times(numbers[cells.codes], settled=settled)
    return np.fmin(dates[cells.codes], numbered), is_unix & np.isfinite(numbered)
