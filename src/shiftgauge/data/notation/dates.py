"""Dates as people write them, as days since 1970 in UTC."""

import re
import warnings
from collections.abc import Callable, Sequence
from datetime import datetime

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import tidy

_TIME = r"(?P<time>(?:,? |T)\d{1,2}:\d\d.{0,24})?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})([-/.])(?P<a>\d\d?)\2(?P<b>\d\d?){_TIME}")
_YEAR_LAST = re.compile(rf"(?P<a>\d\d?)([-/.]) ?(?P<b>\d\d?)\2 ?(?P<year>\d{{4}}|\d\d){_TIME}")
# As programs write a date or a time. ``_unambiguous`` would leave it as it is.
_CLEAR = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])(?:[T ]\d\d:\d\d[-+:.\dZ]{0,24})?", re.ASCII)
# A month, a quarter, or a week from its first day to its last. Each is read as its start.
_PERIOD = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d|(?:19|20)\d\d(?:-(?:0[1-9]|1[0-2])|-?Q[1-4])")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_NAMED_MONTH = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:(?:{_DAY}[- /]?{_MONTH}|{_MONTH}[- /]{_DAY}),?[- /]?(?:\d{{4}}|\d\d)"
    rf"|{_MONTH}[- ]\d{{4}}){_TIME}",
    re.IGNORECASE,
)
_ZONE_NAME = re.compile(r"(?:GMT|UTC)(?=[+-])")  # People write GMT+8 for the east, and pandas would read the west.
_EXAMPLE = datetime(2001, 11, 11)


def is_date(text: str) -> bool:
    """Whether a cell is shaped like a date."""
    return _unambiguous(tidy(text), lambda _: True) is not None


def dayfirst_shown(text: str) -> bool | None:
    """Whether a cell proves that its file puts the day first, proves the opposite, or neither."""
    parts = _YEAR_LAST.fullmatch(tidy(text))
    if parts is None or (int(parts["a"]) > 12) == (int(parts["b"]) > 12):
        return None
    return int(parts["a"]) > 12


def read_dates(texts: Sequence[str], dayfirst: Callable[[str], bool]) -> Array:
    """Days for each cell, NaN where it is no date. ``dayfirst`` is asked about cells such as 01/02/2024."""
    clear = np.array(
        [t if _CLEAR.fullmatch(t) else _unambiguous(_ZONE_NAME.sub("", tidy(t)), dayfirst) for t in texts], object
    )
    days = _days(pd.to_datetime(clear, format="ISO8601", errors="coerce", utc=True, cache=False))
    rest = np.isnan(days) & pd.notna(clear)
    if rest.any():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About time zone names; such a cell is reported as unread.
            days[rest] = _days(pd.to_datetime(clear[rest], format="mixed", errors="coerce", utc=True))
    return days


def days_of(dates: pd.Series) -> Array:
    """Days for a column of a date type."""
    dates = dates.dt.start_time if isinstance(dates.dtype, pd.PeriodDtype) else dates
    return _days(dates if isinstance(dates.array, pd.arrays.DatetimeArray) else pd.to_datetime(dates, utc=True))


def _days(dates: pd.Series | pd.DatetimeIndex) -> Array:
    """Days since 1970. Dates without a time zone are in UTC."""
    array = dates.array if isinstance(dates.array, pd.arrays.DatetimeArray) else pd.DatetimeIndex(dates).array
    timestamps = np.asarray(array if array.tz is None else array.tz_convert(None)).astype("datetime64[us]")
    return np.asarray((timestamps - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def is_year_first(texts: Sequence[str], days: Array) -> bool:
    """Whether dates such as 24/03/11, read as these ``days``, lie closer together with the first number as the year."""
    found = [_YEAR_LAST.fullmatch(tidy(text)) for text in texts]
    if not found or not all(parts and len(parts["year"]) == 2 for parts in found) or np.isnan(days).all():
        return False
    written = pd.Series([f"{parts['a']}-{parts['b']}-{parts['year']}" for parts in found if parts])
    other = read_formatted(written, "%y-%m-%d")
    return bool(np.ptp(other) + 1 < np.nanmax(days) - np.nanmin(days))


def read_formatted(texts: pd.Series, form: str) -> Array:
    """Days for texts in a strftime format, and NaN for others. Digits alone get back the zeros that a number loses."""
    texts = texts.astype("string").str.strip()
    if (example := _EXAMPLE.strftime(form)).isdigit() and "%f" not in form:
        texts = texts.str.removesuffix(".0")
        # Only the first digit can have been lost, and pandas would split other lengths as it sees fit.
        texts = texts.where(texts.str.len().between(len(example) - (form[1] != "Y"), len(example))).str.zfill(
            len(example)
        )
    return days_of(pd.to_datetime(texts, format=form, errors="coerce", utc=True))


def _unambiguous(text: str, dayfirst: Callable[[str], bool]) -> str | None:
    if parts := _YEAR_FIRST.fullmatch(text):
        year, month, day = int(parts["year"]), int(parts["a"]), int(parts["b"])
    elif parts := _YEAR_LAST.fullmatch(text):
        year, month, day = int(parts["year"]), int(parts["a"]), int(parts["b"])
        if len(parts["year"]) == 2:
            year += 2000 if year < 69 else 1900
        if month > 12 or (day <= 12 and day != month and dayfirst(text)):
            month, day = day, month
    elif parts := _PERIOD.fullmatch(text):
        return parts[1] or text
    else:
        return text if _NAMED_MONTH.fullmatch(text) else None
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    return f"{year:04}-{month:02}-{day:02}{(parts['time'] or '').lstrip(',')}"
