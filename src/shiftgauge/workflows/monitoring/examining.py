"""Working out the windows that changed. Once they are screened, each depends on its own rows alone, and is a job."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from shiftgauge.core import parallel, progress
from shiftgauge.monitoring.summary import WindowSummary
from shiftgauge.stats.faults.search import Word
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.rows import SAMPLE
from shiftgauge.storage.monitor.summaries import Pool, Pools, Summaries, read_pools, write_pools, write_summary
from shiftgauge.workflows.monitoring.diagnosing import asked_for
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.pooling import pools_of, read_pool
from shiftgauge.workflows.monitoring.screening import screen
from shiftgauge.workflows.monitoring.summarising import summarise
from shiftgauge.workflows.monitoring.windows import regular_windows

_ROWS_AT_ONCE, _WINDOWS_AT_ONCE = 1_000_000, 64


def examine(database: Database, monitored: Monitor, summaries: Summaries, grown: set[int], labelled: set[int]) -> Pools:
    """Store new summaries of the windows whose rows or labels changed, or that were diagnosed for other options.

    Returns the summaries of the pools of small windows.
    """
    pools, kept = pools_of(regular_windows(monitored.config, summaries), summaries), set(database.windows(SAMPLE))
    stored = read_pools(database)
    known: Pools = {(number,): each for number, each in summaries.items()}
    known |= {each: stored.get(each, WindowSummary()) for each in pools if len(each) > 1}
    open_pools = [each for each in known if kept >= set(each)]

    words = {each: _word_on(known[each], monitored.word) for each in known}
    changed = {each for each in open_pools if words[each][:2] != known[each].word[:2] and known[each].label_free}
    changed |= {each for each in open_pools if len(each) > 1 and each not in stored}
    changed |= {each for each in known if not grown.isdisjoint(each) and (len(each) == 1 or each in open_pools)}
    screenings = screen(database, monitored, summaries, pools, changed, words)
    # A window that an earlier release examined keeps its figures until it gets rows or labels.
    touched = changed | {each for each, own in screenings.items() if known[each].screening not in (None, own)}
    touched |= {each for each in known if not labelled.isdisjoint(each) and (len(each) == 1 or each in open_pools)}
    # So does one that was stray, and has no screening until the log reaches it.
    touched |= {each for each in screenings if known[each].label_free is None}
    stale = {each for each in open_pools if _is_stale(known[each], monitored)}
    for each, screening in screenings.items():
        is_new, known[each] = known[each].screening is None, replace(known[each], screening=screening)
        if is_new and each not in touched | stale:
            write_summary(database, each[0], known[each])

    is_judged, sample = set(pools), monitored.baseline.reference.budget.window_rows
    with progress.task("Examining windows", len(due := sorted(touched | stale))) as advance:
        for batch in _batches(due, summaries):
            jobs = [
                partial(
                    summarise,
                    monitored.baseline,
                    read_pool(database, each, sample),
                    monitored.config,
                    words[each],
                    known[each].screening if each in is_judged else None,
                )
                for each in batch
            ]
            for found, each in zip(parallel.run(jobs, light=True), batch, strict=True):
                known[each] = _updated(
                    known[each], found, sum(summaries[n].rows for n in each), is_touched=each in touched
                )
                if len(each) == 1:
                    write_summary(database, each[0], known[each])
                advance(1)
    summaries |= {each[0]: summary for each, summary in known.items() if len(each) == 1}
    pooled = {each: summary for each, summary in known.items() if len(each) > 1}
    write_pools(database, stored, pooled)
    return pooled


def _updated(old: WindowSummary, found: WindowSummary, rows: int, *, is_touched: bool) -> WindowSummary:
    """Unless its rows or labels changed, its figures stay those that were reported, whichever release made them."""
    if is_touched:
        return replace(found, rows=rows, first=old.first, last=old.last)
    return replace(old, diagnosis=found.diagnosis, faults=found.faults, doubts=found.doubts)


def _is_stale(summary: WindowSummary, monitored: Monitor) -> bool:
    is_current = summary.diagnosis is not None and summary.diagnosis.asked == asked_for(monitored.config)
    return summary.label_free is not None and not is_current


def _word_on(summary: WindowSummary, word: Word) -> Word:
    """A window keeps what was said of it. A run's word is for its new windows, and for those that name the column."""
    named = {*summary.moved, *summary.broken, *summary.sound}
    named |= {each.column for each in summary.faults} | {each.column for each in summary.doubts}
    broken, sound = ([name for name in own if summary.label_free is None or name in named] for own in word[:2])
    return Word(
        tuple(sorted({*summary.broken, *broken} - {*sound})), tuple(sorted({*summary.sound, *sound} - {*broken})), True
    )


def _batches(pools: Sequence[Pool], summaries: Summaries) -> Iterator[Sequence[Pool]]:
    most = max((summaries[each[0]].rows for each in pools), default=1)
    step = int(np.clip(_ROWS_AT_ONCE // most, 1, _WINDOWS_AT_ONCE))
    return (pools[start : start + step] for start in range(0, len(pools), step))
