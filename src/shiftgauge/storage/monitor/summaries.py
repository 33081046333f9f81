"""The windows' summaries in a state."""

from shiftgauge.monitoring.summary import WindowSummary
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.records.windows import WINDOW

SUMMARY = "summary"
# What is known of each window that has rows, by its number.
Summaries = dict[int, WindowSummary]


def read_summaries(database: Database) -> Summaries:
    """Every window's summary."""
    return {number: WINDOW.load(database.read(SUMMARY, number)) for number in database.windows(SUMMARY)}


def write_summary(database: Database, number: int, summary: WindowSummary) -> None:
    """Store one window's summary."""
    database.write(SUMMARY, WINDOW.dump(summary), number)
