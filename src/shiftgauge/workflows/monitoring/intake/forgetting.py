"""Letting the rows of old windows go, in such a way that they are not taken again."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.data.parse.periods import Every
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.rows import KEYS, forget_rows, read_marks
from shiftgauge.storage.monitor.summaries import Summaries
from shiftgauge.workflows.monitoring.deployments import Deployment
from shiftgauge.workflows.monitoring.pooling import pools_of
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS, regular_windows, substantial_size

# Of windows by count: the keys and times of the forgotten rows that are no older than the kept ones.
FORGOTTEN = "forgotten"


def forget_old_rows(deployments: Sequence[Deployment]) -> None:
    """The windows to keep are the newest of all the models'. Those of two models that run side by side count apart."""
    for each in (each for each in deployments if each.summaries):
        end = max(summary.last or 0 for summary in each.summaries.values())
        later = [
            s for other in deployments[each.number + 1 :] for s in other.summaries.values() if (s.first or 0) >= end
        ]
        if len(each.summaries) > (keep := max(each.config.keep - len(later), 0)):
            _forget(each.database, each.config, each.summaries, keep)


def _forget(database: Database, config: Configuration, summaries: Summaries, keep: int) -> None:
    """Stray windows do not count among those to keep, and nor do the last periods while they have few rows."""
    regular = every = regular_windows(config, summaries)
    by_count = not Every.of(config.every).unit
    if not by_count:
        counts = np.array([summaries[number].rows for number in regular])
        regular = regular[: np.flatnonzero(counts >= substantial_size(counts))[-1] + 1]
    regular = regular[: max(len(regular) - keep, 0)]
    if keep and summaries[every[-1]].rows < FEWEST_ROWS:  # Small windows are kept until their pool is whole.
        first = [every[:1], *pools_of(every, summaries)][-1][0]
        regular = [number for number in regular if number < first or summaries[number].rows >= FEWEST_ROWS]
    old = sorted(set(regular).intersection(database.windows(KEYS)))
    if old and by_count and config.roles.time is not None:
        _remember_newest(database, old, kept_since(summaries, regular))
    for number in old:
        forget_rows(database, number)


def kept_since(summaries: Summaries, forgotten: list[int]) -> float:
    """Where the forgotten windows by count end. A time in them that is ahead of the kept ones is a wrong one."""
    last = {number: each.last for number, each in summaries.items() if each.last is not None}
    kept = np.median([last[number] for number in last.keys() - forgotten] or [max(last.values())])
    return max((last[number] for number in forgotten if last[number] <= kept), default=-np.inf)


def _remember_newest(database: Database, windows: list[int], since: float) -> None:
    parts = [earlier] if (earlier := database.read_arrays(FORGOTTEN)) else []
    parts += [database.read_arrays(KEYS, number) | read_marks(database, number) for number in windows]
    newest = {name: np.concatenate([part[name][part["times"] >= since] for part in parts]) for name in (KEYS, "times")}
    database.write_arrays(FORGOTTEN, newest)
