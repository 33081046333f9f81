"""Working out the windows that changed. Each depends on the baseline and its own rows alone, so each is a job."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from shiftgauge.belief.monitoring.baseline import Baseline, sample_size
from shiftgauge.belief.monitoring.glance import comparison_of
from shiftgauge.belief.monitoring.rows import WindowRows, foreign, labelled
from shiftgauge.belief.shift_tests import shift_p_value
from shiftgauge.core import notes, parallel, progress
from shiftgauge.diagnosis.faults import find_faults, output_faults
from shiftgauge.stats.two_sample import moved
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.storage.monitor.rows import SAMPLE, read_rows
from shiftgauge.workflows.monitoring.diagnosing import Diagnosis, asked_for
from shiftgauge.workflows.monitoring.tasks import steps_of
from shiftgauge.workflows.monitoring.watch import Watch
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS, Summaries

_COUNTS = ("rows", "first", "last")
_ROWS_AT_ONCE, _WINDOWS_AT_ONCE, _MOST_COLUMNS = 1_000_000, 64, 20


def examine(database: Database, watch: Watch, summaries: Summaries, touched: set[int]) -> None:
    """Store new summaries of the windows that gained rows or labels, or that were diagnosed for other options."""
    kept = {number: summaries[number] for number in database.windows(SAMPLE) if "glance" in summaries[number]}
    stale = {number for number, each in kept.items() if each.get("diagnosis", {}).get("asked") != asked_for(watch.plan)}
    sample = sample_size(watch.baseline.reference.settings.effort)
    with progress.task("Examining windows", len(changed := sorted((touched | stale) & summaries.keys()))) as advance:
        for batch in _batches(changed, summaries):
            rows = [read_rows(database, number, sample) for number in batch]
            jobs = [partial(_summary, watch.for_one_window(), each, watch.plan) for each in rows]
            for found, number in zip(parallel.run(jobs, light=True), batch, strict=True):
                summaries[number] = {
                    name: value for name, value in summaries[number].items() if name in _COUNTS
                } | found
                database.write("summary", summaries[number], number)
                advance(1)


def _batches(numbers: list[int], summaries: Summaries) -> Iterator[list[int]]:
    most = max((summaries[number]["rows"] for number in numbers), default=1)
    step = int(np.clip(_ROWS_AT_ONCE // most, 1, _WINDOWS_AT_ONCE))
    return (numbers[start : start + step] for start in range(0, len(numbers), step))


def _summary(baseline: Baseline, rows: WindowRows, plan: Plan) -> dict[str, Any]:
    with notes.collect():  # What was done to one sample is not worth a note.
        measured = steps_of(baseline).measure(baseline, rows)
        found = {"units": rows.independent, "measurement": measured and _plain(measured)}
        found |= {"labelled": int(labelled(rows.y).sum()), "foreign": int(foreign(rows.y).sum())}
        if rows.sample is not None and rows.independent >= FEWEST_ROWS:
            found |= _of_sample(baseline, rows, plan)
    return found


def _of_sample(baseline: Baseline, rows: WindowRows, plan: Plan) -> dict[str, Any]:
    comparison, roles = comparison_of(baseline, rows), plan.roles
    belief = steps_of(baseline).belief_about(baseline, rows, comparison)
    said = rows.predictions.take(comparison.rows)
    faults = output_faults(baseline.on_source, said, comparison.units, roles.prediction, roles.scores)
    faults += find_faults(comparison, baseline.on_source, None, False)
    names, differences = list(comparison.differences), list(comparison.differences.values())
    p_value = shift_p_value(belief, one_model=baseline.one_model)
    diagnosis = Diagnosis(baseline, plan, belief, said, rows.y[comparison.rows], len(rows.y), p_value)
    return {
        "diagnosis": diagnosis.summary(rows.by_literals),
        "glance": _plain(steps_of(baseline).glance(baseline, belief, rows)),
        "shift_p_value": p_value,
        "faults": [asdict(fault) for fault in faults[:_MOST_COLUMNS]],
        "moved": {names[column]: differences[column].effect for column in moved(differences)[:_MOST_COLUMNS]},
    }


def _plain(found: Any) -> dict[str, Any]:
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in vars(found).items()}
