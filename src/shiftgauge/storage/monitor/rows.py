"""The rows that a state keeps of each window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shiftgauge.belief.monitoring.rows import WindowRows, labelled
from shiftgauge.core.types import Array, Matrix
from shiftgauge.measures.performance.answers import Answers
from shiftgauge.storage.monitor.database import Arrays, Database, matrix_arrays, matrix_from

# Apart, so that finding a row reads little, and a label rewrites little.
KEYS, MARKS, ANSWERS, LABELS, SAMPLE = ENTRIES = "keys", "marks", "answers", "labels", "sample"


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows of one window.

    Attributes:
        columns: each row's ``keys``, ``marks``, ``codes`` and label ``y``; and any ``scores``, ``weights``, ``groups``.
        X: the features of the rows marked in ``sampled``, if any are.
    """

    columns: Arrays
    sampled: Array
    X: Matrix | None


def add_rows(database: Database, window: int, batches: Sequence[Batch], sample: int) -> None:
    """Merge rows into a window. Those with the ``sample`` lowest keys keep their features."""
    if old := database.read_arrays(KEYS, window):
        for name in (MARKS, ANSWERS, LABELS):
            old |= database.read_arrays(name, window)
        X = _sample(database, window)
        batches = [Batch(old, np.arange(len(old["keys"])) < (0 if X is None else X.shape[0]), X), *batches]
    columns = {name: np.concatenate([batch.columns[name] for batch in batches]) for name in batches[0].columns}
    order, sampled = np.argsort(columns["keys"]), np.concatenate([batch.sampled for batch in batches])
    columns = {name: values[order] for name, values in columns.items()}
    for entry, name in ((KEYS, "keys"), (MARKS, "marks"), (LABELS, "y")):
        database.write_arrays(entry, {name: columns.pop(name)}, window)
    database.write_arrays(ANSWERS, columns, window)
    if parts := [batch.X for batch in batches if batch.X is not None]:
        X = sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
        first = order[: min(sample, int(np.append(sampled[order], False).argmin()))]
        database.write_arrays(SAMPLE, matrix_arrays("X", X[np.cumsum(sampled)[first] - 1]), window)


def read_rows(database: Database, window: int) -> WindowRows:
    """A window's rows, with the features of its sample."""
    kept = {key: a for name in (KEYS, ANSWERS, LABELS) for key, a in database.read_arrays(name, window).items()}
    answers = Answers(_widened(kept["codes"]), kept.get("scores"))
    X = _sample(database, window)
    return WindowRows(answers, kept.get("weights"), units_of(kept["keys"], kept.get("groups")), _widened(kept["y"]), X)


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
    new, changed = int(np.sum(~labelled(labels[rows]))), int(np.sum(labels[rows] != y))
    if changed:
        labels[rows] = y
        database.write_arrays(LABELS, {"y": labels}, window)
    return new, changed - new


def forget_rows(database: Database, before: int) -> None:
    """Keep only the figures of the earlier windows."""
    for name in ENTRIES:
        database.forget(name, before)


def _widened(values: Array) -> Array:
    return values if values.dtype.kind == "f" else values.astype(int)


def _sample(database: Database, window: int) -> Matrix | None:
    return matrix_from("X", arrays) if (arrays := database.read_arrays(SAMPLE, window)) else None
