"""Letting the rows of old windows go, in such a way that they are not taken again."""

import numpy as np

from shiftgauge.data.parse.periods import Every
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.storage.monitor.rows import KEYS, forget_rows, read_marks
from shiftgauge.workflows.monitoring.windows import Summaries, regular_windows, substantial_size

# Of windows by count: the keys and times of the forgotten rows that are no older than the kept ones.
FORGOTTEN = "forgotten"


def forget_old_rows(database: Database, plan: Plan, summaries: Summaries) -> None:
    """Stray windows do not count among those to keep, and nor do the last periods while they have few rows."""
    regular, by_count = regular_windows(plan, summaries), not Every.of(plan.every).unit
    if not by_count:
        counts = np.array([summaries[number]["rows"] for number in regular])
        regular = regular[: np.flatnonzero(counts >= substantial_size(counts))[-1] + 1]
    old = sorted(set(regular[: -plan.keep]).intersection(database.windows(KEYS)))
    if old and by_count and plan.roles.time is not None:
        _remember_newest(database, old, kept_since(summaries, regular[: -plan.keep]))
    for number in old:
        forget_rows(database, number)


def kept_since(summaries: Summaries, forgotten: list[int]) -> float:
    """Where the forgotten windows by count end. A time in them that is ahead of the kept ones is a wrong one."""
    kept = np.median([summaries[number]["last"] for number in summaries.keys() - forgotten])
    return max((last for number in forgotten if (last := summaries[number]["last"]) <= kept), default=-np.inf)


def _remember_newest(database: Database, windows: list[int], since: float) -> None:
    parts = [earlier] if (earlier := database.read_arrays(FORGOTTEN)) else []
    parts += [database.read_arrays(KEYS, number) | read_marks(database, number) for number in windows]
    newest = {name: np.concatenate([part[name][part["times"] >= since] for part in parts]) for name in (KEYS, "times")}
    database.write_arrays(FORGOTTEN, newest)
