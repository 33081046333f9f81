"""Incidents in which too few rows or labels came. A period's are counted together, whichever model they are of."""

from collections.abc import Iterator, Sequence

import numpy as np

from shiftgauge.data.notation.words import counted
from shiftgauge.data.parse.periods import Every
from shiftgauge.monitoring.alerts import shortfalls
from shiftgauge.results.windows import Window
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.workflows.monitoring.verdicts.incidents import Found, length
from shiftgauge.workflows.monitoring.verdicts.record import Key

_WEEK = {"min": 7 * 24 * 60, "h": 7 * 24}


def shortfalls_of(
    windows: Sequence[Window], keys: Sequence[Key], config: Configuration
) -> Iterator[tuple[Found, list[int]]]:
    """Of rows in finished periods, and of labels where they are overdue. Each comes with its periods' windows."""
    every = Every.of(config.every)
    numbers = np.array([number for _, number in keys] if every.unit else range(len(keys)), int)
    _, places, period = np.unique(numbers, return_index=True, return_inverse=True)
    rows, labels, partial = (
        np.bincount(period, [getattr(each, name) for each in windows], len(places))
        for name in ("rows", "labelled_rows", "partial")
    )
    t, finished = np.arange(len(places)), partial == 0
    history = max(7, -(-_WEEK.get(every.unit, 0) // every.count))
    for run in shortfalls(rows, finished & (t > 0), history) if every.unit else ():
        came = counted(int(rows[run.first : run.last + 1].sum()), "row")
        message = f"{came} came in {length(run)}: under half the rate of any window shortly before."
        yield Found("rows", run, message), places.tolist()
    if config.label_delay is not None:
        for run in shortfalls(labels, rows * (t < finished.sum() - config.label_delay), 3):
            message = f"Labels are overdue for {length(run)}: under half the usual share has come."
            yield Found("labels", run, message), places.tolist()
