"""A pass through the windows in order, which holds each against the sound ones before it.

It settles in which columns a fault is to be sought, and with what odds. That rests on the inputs alone, so labels never
change it, and each window can then be examined by itself.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logit

from shiftgauge.core import notes
from shiftgauge.diagnosis.faults.fault import SURE
from shiftgauge.monitoring import model_change
from shiftgauge.monitoring.summary import Screening
from shiftgauge.monitoring.usual import REMEMBERED, SUSPECTED, Profiled, surprises, unusual_columns
from shiftgauge.monitoring.window import WindowRows, comparison_of
from shiftgauge.stats.faults.search import Gain, Suspect, Word
from shiftgauge.stats.folds import count_units
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.profiles import PROFILE, read_profiles, write_profiles
from shiftgauge.storage.monitor.rows import SAMPLE, read_marks, read_sample
from shiftgauge.storage.monitor.summaries import Pool, Summaries
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.pooling import read_pool
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS, calendar_of

# A window that is not yet full is also held against the starts of so many before it, if it is under this share of them.
_STARTS, _NEARLY_WHOLE = 7, 0.9


def screen(
    database: Database,
    monitored: Monitor,
    summaries: Summaries,
    pools: Sequence[Pool],
    changed: set[Pool],
    words: Mapping[Pool, Word],
) -> dict[Pool, Screening]:
    """Of every pool from the first whose rows or word have ``changed``, or that has no profile yet."""
    kept, profiled = set(database.windows(SAMPLE)), set(database.windows(PROFILE))
    due = [kept >= set(each) and (each[0] not in profiled or each in changed) for each in pools]
    if not any(due):
        return {}
    baseline, first, found = monitored.baseline, due.index(True), {}
    inputs, outputs = baseline.periods.profiled, list[Profiled]()
    for place, pool in enumerate(pools):
        if place >= first and kept >= set(pool):
            rows = read_pool(database, pool, baseline.reference.budget.window_rows)
            if rows.sample is None or rows.independent < FEWEST_ROWS:
                write_profiles(database, pool[0], [])
                continue
            before = [each[0] for each in pools[max(place - _STARTS, 0) : place] if len(each) == 1 and each[0] in kept]
            starts = partial(_starts, database, monitored, summaries, pool[0], before if len(pool) == 1 else [])
            with notes.collect():
                found[pool], own = _screened(monitored, rows, words[pool], inputs, outputs, starts)
            write_profiles(database, pool[0], own)
        elif place >= first - REMEMBERED and pool[0] in profiled:
            own = read_profiles(database, pool[0])
        else:
            continue
        inputs += own[:1]
        outputs += own[1:]
    return found


def _screened(
    monitored: Monitor,
    rows: WindowRows,
    word: Word,
    inputs: Sequence[Profiled],
    outputs: Sequence[Profiled],
    starts: Callable[[], list[Profiled]],
) -> tuple[Screening, list[Profiled]]:
    """Also the profile of the inputs, and that of the outputs if the model is known only by those."""
    baseline, X = monitored.baseline, rows.sample
    assert X is not None
    names, first = [column.name for column in baseline.profiler.columns], np.arange(X.shape[0])
    own = Profiled(baseline.profiler(X), count_units(rows.units[first]), np.zeros(len(names)))
    surprise, unusual = np.zeros(0), {}
    if names:
        surprise = surprises(own, inputs)
        if unusual_columns(names, surprise, own, inputs) and (also := starts()):
            surprise = surprises(own, inputs, also)
        unusual = unusual_columns(names, surprise, own, inputs)
    comparison = comparison_of(baseline.reference, rows, one_model=baseline.model.one_model)
    suspects = replace(comparison, word=word._replace(unusual=unusual)).suspects if unusual or word.broken else []
    last = dict(zip(names, inputs[-1].chances, strict=True)) if unusual else {}
    if (held := _no_surer(unusual, suspects, last)) != unusual:
        unusual, suspects = held, replace(comparison, word=word._replace(unusual=held)).suspects
    chances = {column.name: each.chance for each in suspects for column in each.fault.columns}
    suspected = [name for name, chance in chances.items() if chance >= SUSPECTED]
    # Of two columns that cannot be told apart, neither counts as sound.
    chances = {each.rival: 1 - each.chance for each in suspects if each.rival is not None} | chances
    profiles = [replace(own, chances=np.array([chances.get(name, 0.0) for name in names]))]

    if (output := monitored.config.output_name) is not None and baseline.model_copy is not None:
        own = Profiled(baseline.model_copy(X, rows.predictions.take(first)), own.units, np.zeros(1))
        if not suspected and output not in word.sound and model_change.has_changed(own, outputs, surprise):
            suspected.append(output)
        profiles.append(replace(own, chances=np.array([float(bool(suspected))])))
    return Screening(unusual if suspects else {}, tuple(suspected)), profiles


def _no_surer(unusual: dict[str, Gain], suspects: Sequence[Suspect], last: Mapping[str, float]) -> dict[str, Gain]:
    """A doubtful fault that goes on gains only what keeps it as likely as it was in the ``last`` window."""
    found = dict(unusual)
    for suspect in suspects:
        for name in (column.name for column in suspect.fault.columns):
            if name in unusual and (gain := unusual[name].any_fault) and last[name] < min(SURE, suspect.chance):
                excess = (suspect.log_odds - logit(last[name])) / len(suspect.fault.columns)
                found[name] = unusual[name]._replace(any_fault=max(float(gain - excess), 0.0))
    return found


def _starts(
    database: Database, monitored: Monitor, summaries: Summaries, window: int, before: Sequence[int]
) -> list[Profiled]:
    """The profiles of as much of each window ``before`` as this one has had so far, such as a morning."""
    found, summary, calendar = [], summaries[window], calendar_of(monitored.config)
    for number in before:
        marks, X = read_marks(database, number), read_sample(database, number)
        if calendar is not None and summary.last is not None:
            starts = calendar.starts(np.array([window, number]))
            early = marks["times"] <= starts[1] + summary.last - starts[0]
        else:
            early = np.lexsort((marks["positions"], marks["times"])).argsort() < summary.rows
        rows = np.flatnonzero(early[: 0 if X is None else X.shape[0]])
        if X is not None and early.mean() < _NEARLY_WHOLE and len(rows) >= FEWEST_ROWS:
            profile = monitored.baseline.profiler(X[rows])
            found += [Profiled(profile, len(rows), each.chances) for each in read_profiles(database, number)[:1]]
    return found
