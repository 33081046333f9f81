"""How long a window is, and which window a timestamp falls in. Timestamps are milliseconds since 1970 in UTC."""

import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array

DAY = 86_400_000
_ELAPSED = {"min": 60_000, "h": 3_600_000}
_UNITS = {
    **dict.fromkeys(("", "row", "rows"), ("", 1)),
    **dict.fromkeys(("min", "minute", "minutes"), ("min", 1)),
    **dict.fromkeys(("h", "hour", "hours"), ("h", 1)),
    **dict.fromkeys(("d", "day", "days"), ("d", 1)),
    **dict.fromkeys(("w", "week", "weeks"), ("w", 1)),
    **dict.fromkeys(("mo", "month", "months"), ("mo", 1)),
    **dict.fromkeys(("q", "quarter", "quarters"), ("mo", 3)),
    **dict.fromkeys(("y", "year", "years"), ("mo", 12)),
}
_MONDAY = 4  # The first of 1970, in days.


@dataclass(frozen=True)
class Every:
    """A window's length: a count of rows if there is no ``unit``, or else of "min", "h", "d", "w" or "mo"."""

    count: int
    unit: str

    @classmethod
    def of(cls, given: object) -> "Every":
        """A window's length from text such as 7d, or from a number of rows."""
        parts = re.fullmatch(r"([0-9]{0,9}) ?([a-z]*)", str(given).strip().lower())
        if not parts or not parts[0] or parts[2] not in _UNITS or not int(parts[1] or 1):
            raise InputError(
                f"--every takes a number of rows, or a period such as 15min, 6h, 7d, 1w, 1mo or 1y, not {given!r}."
            )
        unit, times = _UNITS[parts[2]]
        every = cls(int(parts[1] or 1) * times, unit)
        if unit and every.count * {"d": DAY, "w": 7 * DAY, "mo": 30 * DAY, **_ELAPSED}[unit] > 3660 * DAY:
            raise InputError(f"--every is {given!r}, and a window can last ten years at most.")
        return every

    def __str__(self) -> str:
        return f"{self.count}{self.unit}"


@dataclass(frozen=True)
class Calendar:
    """Periods of one zone's calendar. Weeks start on Monday, months count from January, and the rest from ``origin``.

    Attributes:
        zone: None for times that name none, which are cut as they are written.
        origin: a day since 1970.
    """

    every: Every
    zone: str | None
    origin: int

    def numbers(self, timestamps: Array) -> Array:
        """Each timestamp's period. Hours are counted as they pass, so the two of a clock change stay apart."""
        count, unit = self.every.count, self.every.unit
        if unit in _ELAPSED:
            return (timestamps - self._midnights(np.array([self.origin]))[0]) // (count * _ELAPSED[unit])
        days = local_days(timestamps, self.zone)
        if unit == "mo":
            return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) // count
        return (days - _MONDAY) // (7 * count) if unit == "w" else (days - self.origin) // count

    def starts(self, numbers: Array) -> Array:
        """The first timestamp of each period."""
        count, unit = self.every.count, self.every.unit
        if unit in _ELAPSED:
            return self._midnights(np.array([self.origin]))[0] + numbers * count * _ELAPSED[unit]
        if unit == "mo":
            return self._midnights((numbers * count).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64))
        return self._midnights(numbers * 7 * count + _MONDAY if unit == "w" else numbers * count + self.origin)

    def _midnights(self, days: Array) -> Array:
        return from_wall_clock(days * DAY, self.zone)


def check_zone(zone: object) -> None:
    """Refuse a name that is no time zone's."""
    try:
        ZoneInfo(str(zone))
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"Unknown --timezone {zone!r}. Give a name such as Europe/Paris or UTC.") from None


def stamps(timestamps: Array, zone: str | None) -> pd.DatetimeIndex:
    """Timestamps as a ``DatetimeIndex`` in ``zone``."""
    found = pd.DatetimeIndex(timestamps.astype("datetime64[ms]"))
    return found if zone is None else found.tz_localize("UTC").tz_convert(zone)


def local_days(timestamps: Array, zone: str | None) -> Array:
    """Each timestamp's day on the calendar of ``zone``."""
    return stamps(timestamps, zone).tz_localize(None).asi8 // DAY


def from_wall_clock(times: Array, zone: str | None) -> Array:
    """The timestamps at which the clocks of ``zone`` show these times; the first, where they show one twice."""
    if zone is None:
        return times
    return stamps(times, None).tz_localize(zone, np.ones(len(times), bool), "shift_forward").as_unit("ms").asi8
