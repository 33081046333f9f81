"""A log's time column as moments: milliseconds since 1970 in UTC."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array
from shiftgauge.data.notation.dates import dayfirst_shown, days_from_numbers, days_of
from shiftgauge.data.parse.cells import holds_dates, holds_numbers
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.periods import DAY, from_wall_clock

NO_TIME = np.iinfo(np.int64).min
_OFFSET = r":\d\d(?:[.,]\d+)? ?(?:[AaPp][Mm] ?)?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)$"
_UNIX = r"^[0-9]{9,19}(?:\.[0-9]*)?$"
_ISO = r"^\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?$"


class Moments(NamedTuple):
    """Each row's moment, or ``NO_TIME``; and the zone that the column implies, if any."""

    values: Array
    zone: str | None


def read_moments(part: Part, zone: str | None) -> Moments:
    """Times that name no zone or offset are taken as those of ``zone``."""
    series, own = part.cells.series, "UTC"
    if holds_dates(series):
        named = getattr(series.dt, "tz", None)
        days, absolute = days_of(series), np.full(len(series), named is not None)
        own = getattr(named, "key", None) or getattr(named, "zone", None) or own
    elif holds_numbers(series):
        numbers = series.to_numpy(float, na_value=np.nan)
        days, absolute = days_from_numbers(numbers), numbers >= 1e8
    else:
        texts = series.astype("string[pyarrow]").str.strip()
        absolute = texts.str.contains(f"{_OFFSET}|{_UNIX}").to_numpy(bool, na_value=False)
        # A log has as many distinct times as rows. Those that a program wrote need no look at each.
        written = texts.str.contains(_ISO).all() and len(np.unique(absolute[texts.notna()])) == 1
        days = (
            days_of(pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True))
            if written
            else part.dates.values
        )
        if not written:  # A later file may leave open what this one shows.
            part.spelling.used["dayfirst"] |= set(map(dayfirst_shown, part.probe)) - {None}
    timed = ~np.isnan(days)
    values = np.full(len(days), NO_TIME)
    values[timed] = np.floor(days[timed] * DAY + 0.002)  # Days hold a millisecond to a thousandth of itself.
    values[timed & ~absolute] = from_wall_clock(values[timed & ~absolute], zone)
    return Moments(values, own if (timed & absolute).any() else None)
