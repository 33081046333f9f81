"""The summaries in a state: of each window, and of each pool of small windows."""

from shiftgauge.monitoring.summary import WindowSummary
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.records.windows import WINDOW

SUMMARY, _POOL = "summary", "pool"
# What is known of each window that has rows, by its number.
Summaries = dict[int, WindowSummary]
# The numbers of windows that are judged as one. Most have one window.
Pool = tuple[int, ...]
Pools = dict[Pool, WindowSummary]


def read_summaries(database: Database) -> Summaries:
    """Every window's summary."""
    return {number: WINDOW.load(database.read(SUMMARY, number)) for number in database.windows(SUMMARY)}


def write_summary(database: Database, number: int, summary: WindowSummary) -> None:
    """Store one window's summary."""
    database.write(SUMMARY, WINDOW.dump(summary), number)


def read_pools(database: Database) -> Pools:
    """Those of several windows."""
    stored = (database.read(_POOL, first) for first in database.windows(_POOL))
    return {tuple(each["windows"]): WINDOW.load(each) for each in stored}


def write_pools(database: Database, old: Pools, new: Pools) -> None:
    """Put the ``new`` pools in place of those that were read."""
    for pool in old.keys() - new.keys():
        database.delete(_POOL, pool[0])
    for pool, summary in new.items():
        if summary is not old.get(pool):
            database.write(_POOL, {"windows": pool, **WINDOW.dump(summary)}, pool[0])
