"""The rows that a state keeps of each window."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.parse.timestamps import NO_TIME
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.monitoring.window import UNRECORDED, ByCells, WindowRows
from shiftgauge.storage.monitor.database import Arrays, Database, matrix_arrays, matrix_from
from shiftgauge.tasks.labels import labelled

# Apart, so that finding a row reads little, and a label rewrites little.
KEYS, MARKS, PREDICTIONS, LABELS, SAMPLE = ENTRIES = "keys", "marks", "answers", "labels", "sample"
# What the marks' entry holds, and the value for rows that were taken without it.
_OF_MARKS: dict[str, np.integer] = {
    "marks": np.uint64(0),
    "times": np.int64(NO_TIME),
    "positions": np.int32(0),
    "inputs": np.uint64(0),
}
# What the names of a --by column's two arrays begin with.
_BY_VALUES, _BY_TEXTS = "by value/", "by text/"
# So many more rows than a sample needs keep their features, to stand in for any that a correction takes away.
SPARE_ROWS = 50


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows of one window.

    Attributes:
        columns: each row's ``keys``, ``marks``, ``codes`` and label ``y``; and any ``scores``, ``weights``, ``groups``,
            ``times`` or else ``positions`` in the window, ``by_arrays``, and ``inputs``, which is a hash of its time
            and its features.
        X: the features of the rows marked in ``sampled``, if any are.
    """

    columns: Arrays
    sampled: Array
    X: Matrix | None


def add_rows(database: Database, window: int, batches: Sequence[Batch], sample: int) -> None:
    """Merge rows into a window. Those with the ``sample`` lowest keys keep their features."""
    if (old := _stored(database, window)) is not None:
        batches = [old, *batches]
    names = dict.fromkeys(name for batch in batches for name in batch.columns)
    columns = {name: np.concatenate([_column(batch, name) for batch in batches]) for name in names}
    order = np.argsort(columns["keys"])
    sampled = np.concatenate([batch.sampled for batch in batches])
    X = None
    if parts := [batch.X for batch in batches if batch.X is not None]:
        X = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
        first = order[: min(sample + SPARE_ROWS, int(np.append(sampled[order], False).argmin()))]
        X = X[np.cumsum(sampled)[first] - 1]
    _write(database, window, {name: values[order] for name, values in columns.items()}, X)


def remove_rows(database: Database, window: int, rows: Array) -> tuple[Array, Array]:
    """Take the rows at these places out of a window. Returns their keys and their labels."""
    old = _stored(database, window)
    assert old is not None
    stays = ~np.isin(np.arange(len(old.sampled)), rows)
    forget_rows(database, window)
    if stays.any():
        X = None if old.X is None else old.X[np.flatnonzero(stays[old.sampled])]
        _write(database, window, {name: values[stays] for name, values in old.columns.items()}, X)
    return old.columns["keys"][rows], old.columns["y"][rows]


def read_rows(database: Database, window: int, sample: int) -> WindowRows:
    """A window's rows, with the features of the first ``sample``."""
    kept = {key: a for name in (KEYS, PREDICTIONS, LABELS) for key, a in database.read_arrays(name, window).items()}
    predictions = Predictions(_widened(kept["codes"]), kept.get("scores"))
    units = units_of(kept["keys"], kept.get("groups"))
    X = read_sample(database, window)
    X = None if X is None else X[:sample]
    y = _widened(kept["y"])
    marks = database.read_arrays(MARKS, window) if 0 < labelled(y).mean() < 1 else {}
    order = marks.get("times", marks.get("positions"))
    return WindowRows(predictions, kept.get("weights"), units, y, X, by_cells_in(kept), order)


def by_arrays(by: Mapping[str, ByCells]) -> Arrays:
    """The cells of the --by columns, as arrays by name."""
    return {
        start + name: a for name, cells in by.items() for start, a in zip((_BY_VALUES, _BY_TEXTS), cells, strict=True)
    }


def by_cells_in(arrays: Arrays) -> dict[str, ByCells]:
    """What ``by_arrays`` was given."""
    names = [key.removeprefix(_BY_VALUES) for key in arrays if key.startswith(_BY_VALUES)]
    return {name: ByCells(arrays[_BY_VALUES + name], arrays[_BY_TEXTS + name]) for name in names}


def read_marks(database: Database, window: int) -> Arrays:
    """Each row's ``marks``, ``times``, ``positions`` and ``inputs``."""
    kept = database.read_arrays(MARKS, window)
    return {name: kept.get(name, np.broadcast_to(lacking, len(kept[MARKS]))) for name, lacking in _OF_MARKS.items()}


def read_sample(database: Database, window: int) -> Matrix | None:
    """The features of a window's first rows."""
    return matrix_from("X", arrays) if (arrays := database.read_arrays(SAMPLE, window)) else None


def units_of(keys: Array, groups: Array | None) -> Array:
    """Each row's group, or its own key where it has none."""
    return keys if groups is None else np.where(groups == 0, keys, groups)


def matches(database: Database, entry: str, hashes: Array) -> Iterator[tuple[int, Array, Array]]:
    """Each window whose keys or marks are among these sorted ones: which of its rows, and their places among these."""
    for window in database.windows(entry) if len(hashes) else ():
        own = database.read_arrays(entry, window)[entry]
        places = np.searchsorted(hashes, own).clip(max=len(hashes) - 1)
        if len(rows := np.flatnonzero(hashes[places] == own)):
            yield window, rows, places[rows]


def set_labels(database: Database, window: int, rows: Array, y: Array) -> tuple[int, int]:
    """Give these rows their labels. Returns how many of them had none, and how many had another."""
    labels = database.read_arrays(LABELS, window)["y"].copy()
    new = int(np.sum(~labelled(labels[rows])))
    changed = int(np.sum(labels[rows] != y))
    if changed:
        labels[rows] = y
        database.write_arrays(LABELS, {"y": labels}, window)
    return new, changed - new


def forget_rows(database: Database, window: int) -> None:
    """Keep only the window's figures."""
    for name in ENTRIES:
        database.delete(name, window)


def _column(batch: Batch, name: str) -> Array:
    if name in batch.columns:
        return batch.columns[name]
    of_by = UNRECORDED if name.startswith(_BY_VALUES) else np.int16(0)
    return np.full(len(batch.sampled), _OF_MARKS.get(name, of_by))


def _stored(database: Database, window: int) -> Batch | None:
    columns = {key: a for name in ENTRIES[:-1] for key, a in database.read_arrays(name, window).items()}
    if not columns:
        return None
    X = read_sample(database, window)
    return Batch(columns, np.arange(len(columns[KEYS])) < (0 if X is None else X.shape[0]), X)


def _write(database: Database, window: int, columns: Arrays, X: Matrix | None) -> None:
    for entry, names in ((KEYS, [KEYS]), (MARKS, list(_OF_MARKS)), (LABELS, ["y"])):
        database.write_arrays(entry, {name: columns.pop(name) for name in names if name in columns}, window)
    database.write_arrays(PREDICTIONS, columns, window)
    if X is not None and X.shape[0]:
        database.write_arrays(SAMPLE, matrix_arrays("X", X), window)


def _widened(values: Array) -> Array:
    return values if values.dtype.kind == "f" else values.astype(int)
