"""Matching a log's rows to the state's by their identifiers. The last row with an identifier is the one that counts."""

import numpy as np
from scipy import sparse

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.log import Log
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.data.parse.hashes import mixed
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.rows import KEYS, matches, read_marks, read_sample
from shiftgauge.workflows.monitoring.intake.hashing import Hashed
from shiftgauge.workflows.monitoring.windows import FEW

# If more of a log's rows than this share an identifier with another row, it identifies something else.
_MAX_REPEATED_SHARE = 0.1
_MAX_COMPARED_ROWS = 200


def match(database: Database, log: Log, hashed: Hashed, *, can_predict: bool) -> tuple[Array, Array, Array]:
    """Which rows are left out, which are to be taken, and which of those correct a row of the state's.

    Args:
        can_predict: whether this run can get the model's predictions for a row.
    """
    keys, hashes, timestamps = hashed.keys, hashed.marks, hashed.moments
    assert keys is not None
    usable = hashed.usable.copy()
    # The writer may be in the middle of an identifier, whose start can be another row's.
    cut_short = hashed.ends_unfinished and _ends_in_identifier(log)
    if cut_short and keys[-1] in keys[:-1]:
        usable[-1] = False
    rows = _last_of_each(log, hashed, np.flatnonzero(usable))
    new, corrected, moved, was_known = (np.zeros(len(keys), bool) for _ in range(4))
    new[rows] = True
    left_out = np.ones(len(keys), bool)
    left_out[rows] = False
    for window, in_window, positions in matches(database, KEYS, keys[rows]):
        in_log = rows[positions]
        stored = read_marks(database, window)
        same = stored["marks"][in_window] == hashes[in_log]
        # In format 1, the hash of a row with an identifier and a time is of that time alone.
        unknown = np.zeros(len(in_log), bool)
        if timestamps is not None:
            unknown = stored["marks"][in_window] == mixed(timestamps[in_log])
        new[in_log] = corrected[in_log] = ~same & (can_predict | ~unknown)
        was_known[in_log] = ~unknown
        moved[in_log] = (
            ~same & ~unknown & (True if timestamps is None else stored["times"][in_window] != timestamps[in_log])
        )
    if cut_short and moved[-1] and timestamps is not None:
        new[-1] = corrected[-1] = moved[-1] = False
        left_out[-1] = True
    if moved.sum() > max(_MAX_REPEATED_SHARE * len(rows), FEW) and not _are_same_rows(database, log, keys, moved):
        raise _not_identifiers(log, moved, "in all runs")
    if count := int(np.sum(corrected & was_known)):
        notes.note(f"Later rows replaced {counted(count, 'earlier one')} with the same {log.roles.id!r}.")
    return left_out, new, corrected


def _last_of_each(log: Log, hashed: Hashed, rows: Array) -> Array:
    """The last of these rows with each identifier, in the order of their keys."""
    assert hashed.keys is not None
    rows = rows[np.argsort(hashed.keys[rows], kind="stable")]
    earlier = np.flatnonzero(np.diff(hashed.keys[rows]) == 0)
    differing = np.zeros(len(hashed.keys), bool)
    differing[rows[earlier]] = hashed.marks[rows[earlier]] != hashed.marks[rows[earlier + 1]]
    if (count := int(differing.sum())) > max(_MAX_REPEATED_SHARE * len(rows), FEW):
        raise _not_identifiers(log, differing, "within a log")
    if count and not log.has_row_order:
        raise InputError(
            f"The log has differing rows with one {log.roles.id!r}, such as {_identifiers(log, differing)}. Its Delta "
            "files have been rewritten, so nothing shows which came last. Delete the older rows from the table."
        )
    if count:
        notes.warn(
            f"Left out {counted(count, 'row')} whose {log.roles.id!r} a later row has, such as "
            f"{_identifiers(log, differing)}. The last row with an identifier is the one that counts."
        )
    if count < len(earlier):
        notes.note(f"Counted once: {counted(len(earlier) - count, 'row')} that the log has twice.")
    return np.delete(rows, earlier)


def _are_same_rows(database: Database, log: Log, keys: Array, changed: Array) -> bool:
    """Whether changed rows are corrections of the state's, and not other rows under identifiers that start again.

    A correction leaves most features as they were. Other rows agree in them no more than any two rows do.
    """
    rows = np.flatnonzero(changed)
    rows = rows[np.argsort(keys[rows])]
    before = dict[int, Array]()
    for window, in_window, positions in matches(database, KEYS, keys[rows]):
        if len(before) < _MAX_COMPARED_ROWS and (X := read_sample(database, window)) is not None:
            sampled = np.flatnonzero(in_window < X.shape[0])[:_MAX_COMPARED_ROWS]
            before |= zip(rows[positions[sampled]].tolist(), _dense(X[in_window[sampled]]), strict=True)
    if len(before) < 2:
        return False
    chosen = np.isin(np.arange(len(keys)), list(before))
    start = 0
    parts = []
    for piece in log:
        if (own := chosen[start : start + len(piece)]).any():
            parts.append(_dense(piece.take(own).X))
        start += len(piece)
    old = np.array([before[row] for row in sorted(before)])
    now = np.vstack(parts)
    equal, by_chance = (
        np.isclose(old, each, rtol=1e-4, equal_nan=True).mean(axis=0) for each in (now, np.roll(now, len(now) // 2, 0))
    )
    informative = by_chance < 0.95
    return not informative.any() or bool(
        np.mean((equal - by_chance)[informative] > (1 - by_chance[informative]) / 2) >= 0.5
    )


def _dense(X: Matrix) -> Array:
    """The rows as a dense array. Of wide sparse rows, the first features are enough to know a row by."""
    return np.asarray(X[:, :5000].toarray() if sparse.issparse(X) else X)


def _ends_in_identifier(log: Log) -> bool:
    table = next(iter(log)).table
    return list(table.columns)[-1] == table.find(log.roles.id)


def _not_identifiers(log: Log, rows: Array, where: str) -> InputError:
    return InputError(
        f"The log has {counted(int(rows.sum()), 'row')} whose {log.roles.id!r} another row has, such as "
        f"{_identifiers(log, rows)}. --id must name a column that tells all rows apart, {where}. Pass corrected rows "
        "in a run of their own."
    )


def _identifiers(log: Log, rows: Array) -> str:
    for piece in log:
        if rows[: len(piece)].any():
            return listed(piece.ids[rows[: len(piece)]].unique()[:3])
        rows = rows[len(piece) :]
    return ""
