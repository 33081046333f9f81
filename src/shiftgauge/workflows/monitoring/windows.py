"""Which windows the state has: their calendar, those that only stray times fill, and how many there may be."""

import time
from collections.abc import Mapping

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.parse.periods import DAY, Calendar, Every, stamps
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.storage.monitor.summaries import Summaries

MOST_WINDOWS = 10_000
# A window with fewer independent rows than this gets no estimate.
FEWEST_ROWS = 30
# So many bad rows never stop a run that has good ones too, or follows one that had.
FEW = 10
_GAP, _YEAR = 10, 365 * DAY


def calendar_of(config: Configuration) -> Calendar | None:
    """None for windows by count, and before any row."""
    every = Every.of(config.every)
    return Calendar(every, config.zone, config.origin) if every.unit and config.origin is not None else None


def regular_windows(config: Configuration, summaries: Summaries) -> list[int]:
    """The windows that have rows, in order, but for those of stray times."""
    rows = {number: each.rows for number, each in summaries.items()}
    calendar = calendar_of(config)
    return sorted(rows) if calendar is None else regular_periods(rows, calendar)


def regular_periods(rows: Mapping[int, int], calendar: Calendar, gap: int = _GAP) -> list[int]:
    """Of the periods that have so many ``rows``, in order, those that no wrong clock or default date has filled.

    The periods fall into runs, with over ``gap`` empty ones between them. The log reaches from its fullest run out to
    the last substantial one on each side, and not to one that is in the future or years away. This goes by the counts
    alone, so it does not matter in which order the rows came, and a stray period joins the log once that reaches it.
    """
    if not rows:
        return []
    numbers, counts = np.transpose(sorted(rows.items()))
    tomorrow = calendar.numbers(np.array([int(1000 * time.time()) + DAY]))[0]
    steps = np.diff(numbers)
    into_future = (steps > 1) & (numbers[:-1] <= tomorrow) & (numbers[1:] > tomorrow)
    runs = np.split(np.arange(len(numbers)), np.flatnonzero((steps > gap) | into_future) + 1)
    if len(runs) == 1:
        return list(numbers.tolist())
    future = [bool(numbers[run[0]] > tomorrow) for run in runs]
    fullness = [int(np.sum(np.minimum(counts[run], FEWEST_ROWS) ** 2)) for run in runs]
    main = max(range(len(runs)), key=lambda i: (not future[i], fullness[i], i))
    least = substantial_size(counts[runs[main]])
    starts = calendar.starts(numbers)

    def reach(outward: range, edge: int, limit: float) -> int:
        """The place of the last regular period on one side. Beyond ``limit``, there would be too many windows."""
        for i in outward:
            near, far = runs[i][:: outward.step][[0, -1]]
            years = abs(starts[near] - starts[edge]) / _YEAR
            minor = 2 * counts[runs[i]].sum() < counts[runs[main]].sum()
            too_many = numbers[far] <= limit and numbers[edge] - numbers[near] > MOST_WINDOWS / 10
            if future[i] > future[main] or years > (3 if minor else 20) or too_many:
                break
            if counts[runs[i]].max() >= least or np.sum(counts[runs[i]] >= FEWEST_ROWS) >= 3:
                edge = far
        return edge

    last = reach(range(main + 1, len(runs)), runs[main][-1], -np.inf)
    first = reach(range(main - 1, -1, -1), runs[main][0], numbers[last] - MOST_WINDOWS)
    return list(numbers[first : last + 1].tolist())


def substantial_size(counts: Array) -> float:
    """The fewest rows of a window that is like these, and no handful of strays."""
    ordered = np.sort(counts)
    usual = ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)]  # The window of the median row.
    return float(max(min(FEWEST_ROWS, usual / 2), usual / 10))


def check_span(config: Configuration, first: int, last: int) -> None:
    """Refuse too many windows."""
    if last - first >= MOST_WINDOWS:
        calendar, span = calendar_of(config), ""
        if calendar is not None:
            ends = stamps(calendar.starts(np.array([first, last])), config.zone).strftime("%Y-%m-%d")
            span = f" They run from {ends[0]} to {ends[1]}."
        raise InputError(
            f"The log would make {last - first + 1:,} windows, and the limit is {MOST_WINDOWS:,}.{span} Choose a "
            "longer --every, or start a new state."
        )
