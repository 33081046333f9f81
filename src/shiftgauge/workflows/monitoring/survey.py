"""A first pass through the log: which of its rows are new, and what each is known by."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.log import Log
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.data.parse.hashes import mixed
from shiftgauge.data.parse.moments import NO_TIME
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.storage.monitor.rows import KEYS, MARKS, matches

# If more of a log's rows than this share an identifier with an earlier row, it identifies something else.
_MOST_REPEATED, _FEW = 0.1, 10


@dataclass(frozen=True, eq=False)
class Survey:
    """An entry for each row of the log.

    Attributes:
        keys: a hash of its identifier; without one, of its mark and of how many equal rows came before it.
        marks: a hash of its time and, unless it has both that and an identifier, its cells.
        new: whether the state has yet to take it.
        left_out: whether it is never taken, as it has no time or repeats an identifier.
        doubtful: whether its key may be that of an equal row which came in another run.
    """

    keys: Array
    marks: Array
    moments: Array | None
    new: Array
    left_out: Array
    doubtful: Array


def survey(log: Log, database: Database, plan: Plan) -> Survey:
    """Read every cell once, so that a fault is met before any model runs."""
    keys, marks, moments = _hashes(log, plan)
    new = np.arange(len(marks)) >= taken_before(plan.inputs["rows"], marks if keys is None else mixed(keys, marks))
    if moments is not None and (timeless := new & (moments == NO_TIME)).any():
        if timeless.sum() > max(len(new) / 2, _FEW) or timeless.all():
            raise InputError(
                f"Most of the log's column {plan.roles.time!r} holds no date or time. Name another with --time. Or "
                "leave --time out, and give --every a number of rows, which are then taken in their order."
            )
        notes.warn(f"Left out {counted(int(timeless.sum()), 'row')} with no time (first: {_place(log, timeless)}).")
        new &= ~timeless
    doubtful = np.zeros(len(new), bool)
    left_out = doubtful.copy() if moments is None else moments == NO_TIME
    if keys is None:
        keys = _by_content(database, marks, new, doubtful, timed=moments is not None)
    else:
        left_out |= _by_identifier(database, log, keys, marks, new)
    if seen := int(np.sum(~new & ~left_out)):
        notes.note(f"Passed over {counted(seen, 'row')} that the state has already.")
    return Survey(keys, marks, moments, new, left_out, doubtful)


def taken_before(inputs: list[tuple[int, int]], hashes: Array) -> int:
    """How many rows at the start were an earlier input, as in a file that is given again or has grown. Records it."""
    if not len(hashes):
        return 0
    sums = np.arange(1, 2 * len(hashes), 2, dtype=np.uint64)
    np.cumsum(np.multiply(sums, hashes, out=sums), out=sums)
    known = max((rows for rows, digest in inputs if rows <= len(sums) and int(sums[rows - 1]) == digest), default=0)
    if known < len(sums):
        inputs.append((len(sums), int(sums[-1])))
    return known


def _hashes(log: Log, plan: Plan) -> tuple[Array | None, Array, Array | None]:
    keys, marks, moments = ([np.empty(0, kind)] for kind in (np.uint64, np.uint64, np.int64))
    for piece in log:
        marks.append(piece.marks())
        if plan.roles.id is not None:
            keys.append(piece.keys)
        if plan.roles.time is not None:
            values, zone = piece.moments(plan.zone)
            if plan.origin is None and len(moments) == 1 and plan.zone is None:
                plan.zone = zone
            elif plan.zone is None and zone is not None:
                notes.warn(
                    "Earlier times named no zone, and these do. They are cut in UTC, and the earlier as written."
                )
            moments.append(values)
            # A row with the identifier and the time of an earlier one is that row, however it was exported.
            marks[-1] = mixed(values) if plan.roles.id is not None else mixed(marks[-1], values)
    log.unread.report()
    for name, used in log.spelling.used.items():  # A later file may leave open what this one settled.
        if len(used) == 1:
            plan.reading.setdefault(name, next(iter(used)))
    return (
        None if plan.roles.id is None else np.concatenate(keys),
        np.concatenate(marks),
        None if plan.roles.time is None else np.concatenate(moments),
    )


def _by_identifier(database: Database, log: Log, keys: Array, marks: Array, new: Array) -> Array:
    """The first row with an identifier counts. Returns the others, which are left out."""
    rows = np.flatnonzero(new)
    rows = rows[np.argsort(keys[rows], kind="stable")]
    ordered, repeated = keys[rows], np.zeros(len(new), bool)
    repeated[rows[1:][ordered[1:] == ordered[:-1]]] = True
    for window, theirs, places in matches(database, KEYS, ordered):
        new[rows[places]] = False
        repeated[rows[places]] = database.read_arrays(MARKS, window)[MARKS][theirs] != marks[rows[places]]
    if count := int(repeated.sum()):
        new &= ~repeated
        ids = _identifiers(log, repeated)
        what = f"{counted(count, 'row')} whose {log.roles.id!r} an earlier row has, such as {ids}"
        if count > max(_MOST_REPEATED * len(rows), _FEW):
            raise InputError(f"The log has {what}. --id must name a column that tells all rows apart, in all runs.")
        notes.warn(f"Left out {what}. The first row with an identifier is the one that counts.")
    return repeated


def _by_content(database: Database, marks: Array, new: Array, doubtful: Array, *, timed: bool) -> Array:
    """Keys without identifiers. Rows that the state has are not new, unless as many would repeat by chance."""
    copies = _copies_before(marks)
    if not (windows := database.windows(MARKS)):
        return mixed(marks, copies)
    distinct, which, times = np.unique(marks, return_inverse=True, return_counts=True)
    held = np.zeros(len(distinct), int)
    for _, _, places in matches(database, MARKS, distinct):
        np.add.at(held, places, 1)
    if count := int((again := new & (copies < held[which])).sum()):
        earlier = np.sort(np.concatenate([database.read_arrays(MARKS, window)[MARKS] for window in windows]))
        chance = 2 * np.mean(earlier[1:] == earlier[:-1]) if len(earlier) > 1 else 0
        if count > 3 * chance * new.sum() + _FEW * (not timed or chance > 0):
            new &= ~again
        elif count > _FEW:
            notes.warn(
                f"The state has rows equal to {count:,} of the log's. Such rows repeat often here, so they are taken "
                "as new. If the logs overlap, that counts them twice: start a state with --id."
            )
    doubtful |= ~new & (held > times)[which]
    copies[new] = held[which[new]] + _copies_before(marks[new])
    return mixed(marks, copies)


def _copies_before(marks: Array) -> Array:
    ordered = np.sort(marks)
    copies, rows = (
        np.zeros(len(marks), np.int32),
        np.flatnonzero(np.isin(marks, ordered[1:][ordered[1:] == ordered[:-1]])),
    )
    copies[rows] = pd.Series(marks[rows]).groupby(marks[rows]).cumcount()
    return copies


def _place(log: Log, rows: Array) -> str:
    row = int(rows.argmax())
    for piece in log:
        if row < len(piece):
            return piece.table.place(row) if piece.table.lines is not None else f"row {rows.argmax() + 1:,}"
        row -= len(piece)
    return ""


def _identifiers(log: Log, rows: Array) -> str:
    for piece in log:
        if rows[: len(piece)].any():
            return listed(piece.ids[rows[: len(piece)]].unique()[:3])
        rows = rows[len(piece) :]
    return ""
