"""Labels, whenever they come, joined to the rows that the state keeps."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.log import Log
from shiftgauge.data.notation.words import counted
from shiftgauge.data.parse.identifiers import NO_ID, id_keys
from shiftgauge.data.parse.labels.given import WHERE, is_in_order, label_column
from shiftgauge.data.read.inputs import is_path, pieces_if_any
from shiftgauge.data.read.options import checked
from shiftgauge.data.read.table import BadLines, Expected, Table
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.rows import KEYS, LABELS, matches, set_labels
from shiftgauge.storage.monitor.summaries import SUMMARY
from shiftgauge.tasks.labels import labelled, no_labels, unseen
from shiftgauge.workflows.assessment.given_evidence import several
from shiftgauge.workflows.call import paths_in
from shiftgauge.workflows.monitoring.intake.deduplication import Survey
from shiftgauge.workflows.monitoring.label_cells import read_label_cells
from shiftgauge.workflows.monitoring.monitor import Monitor

# Labels may come before their rows. At most so many of the newest wait for them.
_MOST_WAITING, _PIECE_ROWS = 1_000_000, 500_000
_WAITING = "waiting labels"
Labels = tuple[Array, Array]


def read_sets(
    labels: Any, target: Any, log: tuple[Log, Survey] | None, monitored: Monitor, database: Database
) -> Labels:
    """The keys and class codes or numbers of the labels, in the order given."""
    found = [(np.empty(0, np.uint64), no_labels(0, monitored.baseline.model.on_held.values))]
    for given in several(labels):
        same = given is target or (is_path(given) and is_path(target) and paths_in(given) == paths_in(target))
        parts = [found[0], *_parts(given, same, log, monitored, database)]
        keys, y = (np.concatenate(each) for each in zip(*parts, strict=True))
        if count := int(np.sum(labelled(y) & (keys == NO_ID))):
            notes.warn(f"Left out {counted(count, 'label')} with no {monitored.config.roles.id!r}.")
        usable = labelled(y) & (keys != NO_ID)
        found.append((keys[usable], y[usable]))
    return np.concatenate([keys for keys, _ in found]), np.concatenate([y for _, y in found])


def hold(database: Database, labels: list[Labels]) -> None:
    """Have these labels wait for their rows."""
    if labels:
        waiting = database.read_arrays(_WAITING)
        keys, y = zip(*([(waiting["keys"], waiting["y"])] if waiting else []), *labels, strict=True)
        database.write_arrays(_WAITING, {"keys": np.concatenate(keys), "y": np.concatenate(y)})


def join(database: Database, given: Labels, monitored: Monitor, *, stored: bool) -> set[int]:
    """A row's last label counts. Returns the windows whose labels changed."""
    waiting = database.read_arrays(_WAITING)
    keys, y = (
        np.concatenate([waiting.get(name, new[:0]), new]) for name, new in zip(("keys", "y"), given, strict=True)
    )
    order = np.argsort(keys, kind="stable")
    order = order[np.diff(keys[order], append=keys[order[-1:]] + np.uint64(1)) != 0]
    ordered = keys[order]
    matched = np.zeros(len(order), bool)
    changed = set()
    corrected = 0
    for window, rows, places in matches(database, KEYS, ordered):
        matched[places] = True
        new, others = set_labels(database, window, rows, y[order[places]])
        changed |= {window} if new + others else set()
        corrected += others
    if replaced := corrected + int(np.sum(y[order[np.searchsorted(ordered, keys)]] != y) if len(order) < len(y) else 0):
        notes.note(f"Later labels replaced {counted(replaced, 'earlier one')}.")
    left = np.sort(order[~matched])
    if len(left) or waiting:
        database.write_arrays(_WAITING, {"keys": keys[left[-_MOST_WAITING:]], "y": y[left[-_MOST_WAITING:]]})
    if count := int(np.sum(left >= len(keys) - len(given[0]))):
        what = f"{counted(count, 'label')} for identifiers that no row has"
        if not stored and not matched.any():
            raise InputError(
                f"There are only {what}. Write {monitored.config.roles.id!r} alike in the log and the labels."
            )
        forgot = len(database.windows(SUMMARY)) > len(database.windows(KEYS))
        older = ", unless those are older than --keep allows" if forgot else ""
        wait = f"They wait for their rows{older}." if stored else "They are left out."
        notes.warn(f"There {'is' if count == 1 else 'are'} {what}. {wait}")
    return changed


def _parts(
    given: Any, is_log: bool, log: tuple[Log, Survey] | None, monitored: Monitor, database: Database
) -> Iterator[Labels]:
    name, schema = monitored.config.roles.id, monitored.baseline.reference.schema
    if isinstance(given, Mapping) and not any(np.ndim(each) for each in given.values()):
        given = pd.Series(dict(given), dtype=object).rename_axis(name)
    if isinstance(given, list | pd.Series) and not len(given):
        return
    if is_in_order(given):
        yield _in_order(_labels(Table(WHERE), pd.Series(given), monitored), log)
    elif isinstance(given, pd.Series):
        y = _labels(Table(WHERE), given, monitored)
        if name is not None and (log is None or str(given.index.name) == str(name)):
            yield id_keys(given.index.to_series(name=name), WHERE, literal=monitored.config.began_as_format_1), y
        else:
            yield _on_index(given.index, y, log)
    else:
        named = () if name is None else (str(name),)
        saved_as = {
            key: value for key, value in monitored.config.reading.items() if is_log or key in ("separator", "encoding")
        }
        expected = Expected(schema.header if is_log else named, schema.label, True, named, BadLines(skipped=True))
        tables = pieces_if_any(given, WHERE, expected, checked(saved_as), _PIECE_ROWS)
        rows = 0
        if is_log:
            codes = [_labels(table, label_column(table, schema.label, None), monitored) for table in tables]
            yield from [_in_order(np.concatenate(codes), log)] if codes else []
            return
        for table in tables:
            rows += len(table)
            if name is None:
                raise InputError(f"{table.where} must be matched to the log's rows. Name a column of both with --id.")
            key = table.find(name, position=False) or table.require(name, "--id")
            y = _labels(table, label_column(table, schema.label, key), monitored)
            keys = id_keys(table.columns[key], table.where, literal=monitored.config.began_as_format_1)
            ends_unfinished = table.lines is not None and table.lines[-1] == expected.bad_lines.unfinished
            if ends_unfinished and _may_be_cut_short(keys, y, list(table.columns)[-1] == key, database):
                notes.warn(
                    f"Left out {table.place(len(y) - 1)} of {table.where}: it has no line break, and looks cut short."
                )
                keys, y = keys[:-1], y[:-1]
            yield keys, y
        expected.bad_lines.report(rows)


def _may_be_cut_short(keys: Array, y: Array, ends_in_identifier: bool, database: Database) -> bool:
    """Whether the last label is no class, or its identifier may be the start of another: its row has another label."""
    if not ends_in_identifier:
        return bool(unseen(y[-1:])[0])
    earlier = [y[:-1][keys[:-1] == keys[-1]]]
    earlier += [
        database.read_arrays(LABELS, window)["y"][rows] for window, rows, _ in matches(database, KEYS, keys[-1:])
    ]
    return any((labelled(own) & (own != y[-1])).any() for own in earlier)


def _labels(table: Table, cells: pd.Series, monitored: Monitor) -> Array:
    return read_label_cells(table, cells, monitored.baseline, monitored.config)


def _on_index(index: pd.Index, y: Array, log: tuple[Log, Survey] | None) -> Labels:
    if log is None:
        return _in_order(y, log)
    own = pd.RangeIndex(len(log[1].keys)) if log[0].index is None else log[0].index
    if index.equals(own):
        return _in_order(y, log)
    if not own.is_unique or (rows := own.get_indexer(index)).min(initial=0) < 0:
        raise InputError(
            "A Series of labels is matched on the log's index, which must hold each of its entries once. To match by "
            "identifier, pass a table with id=, or give the Series an index of that name."
        )
    every = no_labels(len(own), y)
    every[rows] = y
    return _in_order(every, log)


def _in_order(y: Array, log: tuple[Log, Survey] | None) -> Labels:
    if log is None or len(y) != len(log[1].keys):
        raise InputError(
            f"{WHERE} has {counted(len(y), 'row')}, and this run's log {0 if log is None else len(log[1].keys):,}. "
            "Labels for other rows need --id from the first run on."
        )
    found = log[1]
    if (found.doubtful & (labelled(y))).any():
        raise InputError(
            "Some of these rows are equal to rows of other runs, so their labels cannot be told apart. Pass the whole "
            "log with its labels, or start a state with --id."
        )
    return found.keys, np.where(~found.hashed.usable, no_labels(1, y), y)
