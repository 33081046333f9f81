"""Dates that were saved as numbers: 20240131, Unix time, a spreadsheet's 45322, or a year. All as days since 1970."""

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array
from shiftgauge.data.notation.dates import read_formatted

_SPREADSHEET_EPOCH = 25_569  # 1 January 1970, as a spreadsheet counts days.
_COMPACT = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
# Other dates and times of day in digits, which can pass for Unix time or for a spreadsheet's days.
_LIKE_UNIX = ("%y%m%d%H%M", "%d%m%y%H%M", "%m%d%y%H%M", "%d%m%Y%H", "%m%d%Y%H", "%d%m%Y%H%M%S", "%m%d%Y%H%M%S")
_LIKE_SERIAL = ("%H%M%S", "%y%m%d", "%d%m%y", "%m%d%y")
# The days of 1980, 2000 and 2040.
_1980, _2000, _2040 = 3652, 10_957, 25_567
# .NET's count for those years, which as nanoseconds would all lie in 1990.
_DOTNET_TICKS = 6.3e17, 6.44e17
_NEARLY_ALL, _SAMPLE = 0.9, 1000


def from_unix(numbers: Array) -> Array:
    """Days from Unix time in seconds, milliseconds, microseconds or nanoseconds, told apart by their size."""
    days = np.full(len(numbers), np.nan)
    for unit in (1, 1e3, 1e6, 1e9):
        days = np.where((numbers >= 1e8 * unit) & (numbers < 1e10 * unit), numbers / unit / 86_400, days)
    return days


def from_serial(numbers: Array) -> Array:
    """Days since 1970 from a spreadsheet's serial dates."""
    return np.where((numbers >= 3e3) & (numbers < 8e4), numbers - _SPREADSHEET_EPOCH, np.nan)


def as_dates(numbers: Array) -> Array:
    """Days from numbers that are known to be dates, as another domain has dates in their column."""
    if form := _compact_format(_sample(numbers)):
        return _formatted(numbers, form)
    days = np.fmin(from_unix(numbers), from_serial(numbers))
    for form, low, high in (("%Y", 1800, 2200), ("%Y%m%d", 1800_00_00, 2200_00_00)):
        own = (numbers >= low) & (numbers < high)
        days[own] = _formatted(numbers[own], form)
    return days


def as_times(numbers: Array, *, settled: bool) -> tuple[Array, bool]:
    """Days from numbers of any kind, and whether they are Unix time. All are NaN unless one format fits the column.

    Args:
        settled: whether earlier rows were read, so that these are in no unusual form that they fit by chance.
    """
    sample = _sample(numbers)
    if form := _compact_format(sample) or ("%Y" if _share(sample, 1900, 2040) >= _NEARLY_ALL else None):
        return _formatted(numbers, form), False
    distinct = np.unique(sample)
    if _share(from_unix(sample), _1980, _2040) > 0.5 > _share(sample, *_DOTNET_TICKS):
        on_the_hour = bool((distinct % 3600 == 0).all())
        if settled or on_the_hour or not any(_may_be(sample, form) for form in _LIKE_UNIX):
            return from_unix(numbers), True
    elif _share(from_serial(sample), _2000, _2040) >= _NEARLY_ALL:
        daily = len(distinct) < 3 or np.median(np.diff(distinct)) <= 1
        if settled or daily or not any(_may_be(sample, form) for form in _LIKE_SERIAL):
            return from_serial(numbers), False
    return np.full(len(numbers), np.nan), False


def _sample(numbers: Array) -> Array:
    known = numbers[np.isfinite(numbers)]
    return known[:: len(known) // _SAMPLE + 1]


def _share(values: Array, low: float, high: float) -> float:
    return float(np.sum((values >= low) & (values < high)) / max(len(values), 1))


def _compact_format(sample: Array) -> str | None:
    """The format of digits that start with the year, if nearly all have it."""
    for digits, form in _COMPACT.items():
        scale = 10 ** (digits - 4)
        if _share(sample, 1900 * scale, 2100 * scale) >= _NEARLY_ALL and _fits(sample, form):
            return form
    return None


def _fits(sample: Array, form: str) -> bool:
    return bool(np.isfinite(_formatted(sample, form)).mean() >= _NEARLY_ALL)


def _may_be(sample: Array, form: str) -> bool:
    """Whether nearly all are times of day, or dates of our time, in this format."""
    if "%y" not in form.lower():
        return _fits(sample, form)
    return _share(_formatted(sample, form), _2000, _2040) >= _NEARLY_ALL


def _formatted(numbers: Array, form: str) -> Array:
    codes, distinct = pd.factorize(np.where((numbers % 1 == 0) & (np.abs(numbers) < 2**53), numbers, -1))
    return read_formatted(pd.Series(distinct.astype(np.int64)), form)[codes]
