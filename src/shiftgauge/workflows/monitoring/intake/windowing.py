"""A second pass through the log: each new row is predicted by the model, and filed under its window."""

from collections import defaultdict
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core import notes, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.log import Log, Piece
from shiftgauge.data.parse.identifiers import id_keys
from shiftgauge.data.parse.periods import Every, from_wall_clock
from shiftgauge.data.parse.timestamps import NO_TIME
from shiftgauge.monitoring.summary import WindowSummary
from shiftgauge.monitoring.window import ByCells
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.profiles import PROFILE
from shiftgauge.storage.monitor.rows import (
    KEYS,
    SPARE_ROWS,
    Batch,
    add_rows,
    by_arrays,
    matches,
    read_marks,
    remove_rows,
    units_of,
)
from shiftgauge.storage.monitor.summaries import SUMMARY, Summaries
from shiftgauge.tasks.labels import labelled, no_labels
from shiftgauge.workflows.monitoring.intake.by_cells import feature_named, read_by_cells
from shiftgauge.workflows.monitoring.intake.deduplication import Survey
from shiftgauge.workflows.monitoring.intake.late_labels import Labels
from shiftgauge.workflows.monitoring.intake.numbering import window_numbers
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.windows import calendar_of, check_span, regular_windows

_WAITING_BYTES, _CHECKED_ROWS = 100_000_000, 1000


def file_rows(
    log: Log, found: Survey, monitored: Monitor, database: Database, summaries: Summaries
) -> tuple[set[int], list[Labels]]:
    """Returns the windows that gained or lost rows, and the labels of the rows that were taken out."""
    touched, labels = set[int](), list[Labels]()

    def take_out_keys(keys: Array, mark: int | None = None) -> None:
        for window, rows, _ in list(matches(database, KEYS, keys)):
            if mark is None or int(read_marks(database, window)["marks"][rows[0]]) == mark:
                labels.append(take_out(database, summaries, window, rows))
                touched.add(window)

    for key, mark in found.completed:
        if key not in found.keys[~found.left_out]:  # Or else it is a row of this log's in its own right.
            take_out_keys(np.array([key], np.uint64), mark)
    numbers = window_numbers(found, monitored.config, database, summaries)
    take_out_keys(np.sort(found.keys[found.corrected & found.new]))
    windows, numbers = np.unique(numbers, return_inverse=True)
    if len(windows):
        _add(log, found, windows.tolist(), numbers.astype(np.int32), monitored, database, summaries)
    return touched | set(windows.tolist()), labels


def take_out(database: Database, summaries: Summaries, window: int, rows: Array) -> Labels:
    """Remove the rows at these places from a window. Returns the labels that they had."""
    times = np.delete(read_marks(database, window)["times"], rows)
    keys, y = remove_rows(database, window, rows)
    summary = summaries[window]
    summary.rows = len(times)
    if not len(times):
        del summaries[window]
        database.delete(SUMMARY, window)
        database.delete(PROFILE, window)
    elif (times != NO_TIME).all():
        summary.first, summary.last = int(times.min()), int(times.max())
    return keys[labelled(y)], y[labelled(y)]


def _add(
    log: Log,
    found: Survey,
    windows: list[int],
    places: Array,
    monitored: Monitor,
    database: Database,
    summaries: Summaries,
) -> None:
    """``places`` has the place among the ``windows`` of each new row's."""
    left = np.bincount(places)
    sample = monitored.baseline.reference.budget.window_rows
    # Keys are spread evenly, so the sample of a window lies among the rows with a key under its bound.
    bounds = 2.0**64 * (sample + SPARE_ROWS + 7 * np.sqrt(sample)) / left
    waiting = defaultdict[int, list[Batch]](list)
    size = 0
    start = 0
    done = 0
    with progress.task("Reading the log", len(places)) as advance:
        for piece in log:
            rows = start + np.flatnonzero(new := found.new[start : start + len(piece)])
            start += len(piece)
            if not len(rows):
                continue
            own, done = places[done : done + len(rows)], done + len(rows)
            piece = piece.take(np.pad(new, (0, len(piece) - len(new))))  # The file may have grown since the survey.
            if monitored.config.roles.id is not None and not _has_keys(piece, found.keys[rows]):
                break
            left -= np.bincount(own, minlength=len(left))
            scored, whole = _batch(piece, found, rows, found.keys[rows] < bounds[own], monitored)
            found.left_out[rows[~scored]], own, in_sample = True, own[scored], np.cumsum(whole.sampled) - 1
            for place, members in pd.Series(own).groupby(own).indices.items():
                sampled = whole.sampled[members]
                X = whole.X[in_sample[members[sampled]]] if whole.X is not None and sampled.any() else None
                columns = {name: a[members] for name, a in whole.columns.items()}
                summary = summaries.setdefault(windows[place], WindowSummary())
                if "times" not in columns:
                    columns["positions"] = summary.rows + np.arange(len(members), dtype=np.int32)
                waiting[place].append(Batch(columns, sampled, X))
                _count(summary, waiting[place][-1])
            size += sum(a.nbytes for a in whole.columns.values()) + (0 if whole.X is None else 4 * whole.X.size)
            for place in [place for place in waiting if size > _WAITING_BYTES or not left[place]]:
                add_rows(database, windows[place], waiting.pop(place), sample)
            size *= size <= _WAITING_BYTES
            advance(len(rows))
    if left.any():
        raise InputError("The log changed while it was read. Run this again.")


def close_until(until: Any, config: Configuration, summaries: Summaries) -> None:
    """Record that the log is whole up to this time."""
    if until is None:
        return
    if not Every.of(config.every).unit:
        raise InputError("--until is for windows that are periods. Leave it out.")
    config.until = moment_of(until, "--until", config.zone)
    if (calendar := calendar_of(config)) is not None and summaries:
        check_span(config, regular_windows(config, summaries)[0], int(calendar.numbers(np.array([config.until]))[0]))


def moment_of(given: Any, flag: str, zone: str | None) -> int:
    """The timestamp of a time that an option gives. One that names no zone is local to the state's."""
    try:
        stamp = pd.Timestamp(datetime.now().astimezone()) if given == "now" else pd.to_datetime(given, format="ISO8601")
        absolute = stamp.tzinfo is not None and zone is not None
        moment = (stamp if absolute else stamp.tz_localize(None)).as_unit("ms").to_datetime64().astype(np.int64)
    except (ValueError, TypeError, AttributeError):
        raise InputError(
            f"{flag} takes a time such as 2025-03-31 or 2025-03-31T06:00, or now, not {given!r}."
        ) from None
    return int(moment if absolute else from_wall_clock(np.array([moment]), zone)[0])


def _has_keys(piece: Piece, keys: Array) -> bool:
    """Whether the rows are still those of the survey, going by those at both ends of the piece."""
    places = np.arange(len(piece))
    some = np.union1d(places[:_CHECKED_ROWS], places[-_CHECKED_ROWS:])
    return np.array_equal(id_keys(piece.ids.iloc[some], piece.table.where, literal=piece.log.literal_ids), keys[some])


def _batch(piece: Piece, found: Survey, rows: Array, sampled: Array, monitored: Monitor) -> tuple[Array, Batch]:
    """Which of the piece's rows the model predicts, and those. They are at these ``rows`` of the log."""
    scored, predictions = monitored.predictions(piece, units_of(found.keys[rows], piece.groups))
    piece = piece.take(scored)
    rows = rows[scored]
    sampled = sampled[scored]
    hashed = found.hashed
    y = no_labels(len(rows), predictions.values)
    surveyed = {"keys": found.keys, "marks": hashed.marks, "times": hashed.moments, "inputs": hashed.inputs}
    columns = {name: None if values is None else values[rows] for name, values in surveyed.items()}
    columns |= {"codes": predictions.values.astype(y.dtype), "scores": predictions.scores}
    columns |= {"weights": piece.weights, "groups": piece.groups, "y": y, **by_arrays(_by_cells(piece, monitored))}
    X = piece.take(sampled).X if sampled.any() else None
    return scored, Batch({name: values for name, values in columns.items() if values is not None}, sampled, X)


def _by_cells(piece: Piece, monitored: Monitor) -> dict[str, ByCells]:
    found = {}
    for name in monitored.config.by:
        feature = feature_named(monitored.baseline.reference, name)
        if feature is None and monitored.options.by is None and piece.table.find(name) is None:
            notes.warn(f"The log has no column {name!r}, which the state has as --by. Name others, or pass --by ''.")
        elif feature is None or monitored.baseline.reference.schema.form == "table":
            part = piece.part(piece.table.require(name, "--by") if feature is None else feature.name)
            found[name] = read_by_cells(part, name, feature, monitored.config)
        else:
            found[name] = ByCells(column_values(feature, piece.X).astype(np.float32), np.zeros(len(piece), np.int16))
    return found


def _count(summary: WindowSummary, batch: Batch) -> None:
    summary.rows += len(batch.sampled)
    if (times := batch.columns.get("times")) is not None:
        first, last = int(times.min()), int(times.max())
        summary.first = first if summary.first is None else min(first, summary.first)
        summary.last = last if summary.last is None else max(last, summary.last)
