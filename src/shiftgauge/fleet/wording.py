"""The words about a model's standing that the terminal and the site share."""

from datetime import UTC, datetime

from shiftgauge.data.notation.words import counted
from shiftgauge.fleet.status import Standing

# A log is late once its newest row is older than so many windows.
_LATE_WINDOWS = 2
_UNITS = ("day", 86_400), ("hour", 3_600), ("minute", 60)


def verdict(standing: Standing) -> str:
    """The verdict's name, or that the run failed."""
    return "Failed" if standing.failure else last_verdict(standing)


def last_verdict(standing: Standing) -> str:
    """That of the last run that succeeded."""
    return (standing.verdict or "no verdict").replace("_", " ").capitalize()


def freshness(standing: Standing, now: float) -> str:
    """How old the newest row is."""
    if standing.status is None or standing.status.newest_row is None:
        return "no rows yet"
    age = now - standing.status.newest_row
    return next((f"{counted(int(age // size), unit)} old" for unit, size in _UNITS if age >= 2 * size), "just in")


def is_late(standing: Standing, now: float) -> bool:
    """Whether rows have stopped coming, as far as their times tell."""
    status = standing.status
    if status is None or status.newest_row is None or not status.window_seconds:
        return False
    return now - status.newest_row > _LATE_WINDOWS * status.window_seconds


def moment(seconds: float) -> str:
    """A time, to the minute."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M UTC")
