"""A second pass through the log: each new row is answered by the model, and filed under its window."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.monitoring.baseline import sample_size
from shiftgauge.belief.monitoring.rows import no_labels
from shiftgauge.core import notes, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.log import Log, Piece
from shiftgauge.data.notation.words import counted
from shiftgauge.data.parse.periods import Calendar, Every, from_wall_clock, local_days, stamps
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.storage.monitor.rows import Batch, add_rows, units_of
from shiftgauge.workflows.monitoring.survey import Survey
from shiftgauge.workflows.monitoring.watch import Watch

MOST_WINDOWS = 10_000
_WAITING_BYTES = 100_000_000
# What is known of each window that has rows, by its number. It is JSON data.
Summaries = dict[int, dict[str, Any]]


def calendar_of(plan: Plan) -> Calendar | None:
    """None for windows by count, and before any row."""
    every = Every.of(plan.every)
    return Calendar(every, plan.zone, plan.origin) if every.unit and plan.origin is not None else None


def file_rows(log: Log, found: Survey, watch: Watch, database: Database, summaries: Summaries) -> set[int]:
    """Returns the windows that gained rows."""
    numbers = _numbers(found, watch.plan, summaries)
    if not len(numbers):
        return set()
    first, sample = int(numbers.min()), sample_size(watch.baseline.reference.settings.effort)
    _check_span(watch.plan, min([first, *summaries]), max([int(numbers.max()), *summaries]))
    numbers = (numbers - first).astype(np.int16)
    left = np.bincount(numbers)
    # Keys are spread evenly, so the sample of a window lies among the rows with a key under its bound.
    bounds = 2.0**64 * (sample + 8 * np.sqrt(sample)) / np.maximum(left, 1)
    waiting, size, start, done = defaultdict[int, list[Batch]](list), 0, 0, 0
    with progress.task("Reading the log", len(numbers)) as advance:
        for piece in log:
            rows = start + np.flatnonzero(new := found.new[start : start + len(piece)])
            start += len(piece)
            if not len(rows):
                continue
            own, done = numbers[done : done + len(rows)], done + len(rows)
            piece = piece.take(np.pad(new, (0, len(piece) - len(new))))  # The file may have grown since the survey.
            if watch.plan.roles.id is not None and not np.array_equal(piece.keys, found.keys[rows]):
                break
            whole = _batch(piece, found.keys[rows], found.marks[rows], found.keys[rows] < bounds[own], watch)
            places = np.cumsum(whole.sampled) - 1
            for number, members in pd.Series(own).groupby(own).indices.items():
                sampled = whole.sampled[members]
                X = whole.X[places[members[sampled]]] if whole.X is not None and sampled.any() else None
                waiting[number].append(Batch({name: a[members] for name, a in whole.columns.items()}, sampled, X))
                left[number] -= len(members)
                _count(summaries.setdefault(first + int(number), {"rows": 0}), rows[members], found.moments)
            size += sum(a.nbytes for a in whole.columns.values()) + (0 if whole.X is None else 4 * whole.X.size)
            for number in [number for number in waiting if size > _WAITING_BYTES or not left[number]]:
                add_rows(database, first + int(number), waiting.pop(number), sample)
            size *= size <= _WAITING_BYTES
            advance(len(rows))
    if left.any():
        raise InputError("The log changed while it was read. Run this again.")
    return {first + number for number in np.unique(numbers).tolist()}


def close_until(until: Any, plan: Plan, summaries: Summaries) -> None:
    """Record that the log is whole up to this time."""
    if until is None:
        return
    if not Every.of(plan.every).unit:
        raise InputError("--until is for windows that are periods. Leave it out.")
    try:
        stamp = pd.Timestamp(datetime.now().astimezone()) if until == "now" else pd.to_datetime(until, format="ISO8601")
        absolute = stamp.tzinfo is not None and plan.zone is not None
        moment = (stamp if absolute else stamp.tz_localize(None)).as_unit("ms").to_datetime64().astype(np.int64)
    except (ValueError, TypeError, AttributeError):
        raise InputError(
            f"--until takes a time such as 2025-03-31 or 2025-03-31T06:00, or now, not {until!r}."
        ) from None
    moments = np.array([moment]) if absolute else from_wall_clock(np.array([moment]), plan.zone)
    plan.until = int(moments[0])
    if (calendar := calendar_of(plan)) is not None:
        _check_span(plan, min(summaries), int(calendar.numbers(moments)[0]))


def _numbers(found: Survey, plan: Plan, summaries: Summaries) -> Array:
    """The window of each new row. A row that is too old for the state stops being new."""
    every, moments, new = Every.of(plan.every), found.moments, found.new
    if moments is not None and new.any():
        if plan.origin is None:
            plan.origin = int(local_days(moments[new].min(keepdims=True), plan.zone)[0])
        if plan.forgotten is not None:
            calendar, gone = calendar_of(plan), [each for number, each in summaries.items() if number < plan.forgotten]
            since = calendar.starts(np.array([plan.forgotten]))[0] if calendar else max(each["last"] for each in gone)
            if old := int(np.sum(new & (moments < since))):
                notes.warn(f"Left out {counted(old, 'row')} of windows whose rows the state has let go. See --keep.")
                new &= moments >= since
    if (calendar := calendar_of(plan)) is not None and moments is not None:
        return calendar.numbers(moments[new])
    places = np.arange(new.sum()) + sum(each["rows"] for each in summaries.values())
    if moments is not None:
        places[np.argsort(moments[new], kind="stable")] = places.copy()
    return places // every.count


def _check_span(plan: Plan, first: int, last: int) -> None:
    if last - first >= MOST_WINDOWS:
        calendar, span = calendar_of(plan), ""
        if calendar is not None:
            ends = stamps(calendar.starts(np.array([first, last])), plan.zone).strftime("%Y-%m-%d")
            span = f" They run from {ends[0]} to {ends[1]}; if that is wrong, mend the stray times."
        raise InputError(
            f"The log would make {last - first + 1:,} windows, and the limit is {MOST_WINDOWS:,}.{span} Choose a "
            "longer --every, or start a new state."
        )


def _batch(piece: Piece, keys: Array, marks: Array, sampled: Array, watch: Watch) -> Batch:
    answers = watch.answers(piece, units_of(keys, piece.groups))
    y = no_labels(len(keys), answers.codes)
    columns = {"keys": keys, "marks": marks, "codes": answers.codes.astype(y.dtype), "scores": answers.scores}
    columns |= {"weights": piece.weights, "groups": piece.groups, "y": y}
    X = piece.take(sampled).X if sampled.any() else None
    return Batch({name: values for name, values in columns.items() if values is not None}, sampled, X)


def _count(summary: dict[str, Any], rows: Array, moments: Array | None) -> None:
    summary["rows"] += len(rows)
    if moments is not None:
        first, last = int(moments[rows].min()), int(moments[rows].max())
        summary |= {"first": min(first, summary.get("first", first)), "last": max(last, summary.get("last", last))}
