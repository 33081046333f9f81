"""Matching a log's rows to the state's where they have no identifiers, and so are known by their cells alone."""

import numpy as np
import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import counted
from shiftgauge.data.parse.hashes import mixed
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.rows import MARKS, matches, read_marks
from shiftgauge.workflows.monitoring.intake.hashing import Hashed
from shiftgauge.workflows.monitoring.windows import FEW

# The marks of so many rows at the end of the last log are kept in their order.
_TAIL, _TAIL_ROWS = "tail", 100_000
_LEAST_CHANCE, _LOOKED_AT = 1e-3, 64


def match(database: Database, hashed: Hashed, new: Array, doubtful: Array) -> Array:
    """Each row's key. Rows that the state has stop being ``new``, unless as many would repeat by chance.

    A row is marked as ``doubtful`` if its key may be that of an equal row which came in another run.
    """
    marks, tail = hashed.marks, database.read_arrays(_TAIL).get(MARKS, hashed.marks[:0])
    overlap = _overlap(tail, marks) if new[:1].all() else 0
    new[:overlap] = False
    if new.any():
        database.write_arrays(_TAIL, {MARKS: np.append(tail, marks[new][-_TAIL_ROWS:])[-_TAIL_ROWS:]})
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
        # Where no two rows have been equal so far, a row with the same time as well is the same row.
        if count > 3 * chance * new.sum() + 3 * (hashed.moments is None or chance > 0):
            new &= ~again
        elif count > FEW or not (chance or overlap):
            notes.warn(
                f"The state has rows equal to {count:,} of the log's. So many can be equal by chance, so they are "
                "taken as new. If the logs overlap out of order, that counts them twice: start a state with --id."
            )
    if hashed.inputs is not None:
        _refuse_corrections(database, hashed.inputs[new & (held[which] == 0)], int(new.sum()))
    doubtful |= ~new & (held > times)[which]
    copies[new] = held[which[new]] + _copies_before(marks[new])
    return mixed(marks, copies)


def _overlap(tail: Array, marks: Array) -> int:
    """How many rows start this log that ended the last, in the same order, if chance does not account for them."""
    starts, best = np.arange(max(len(tail) - len(marks), 0), len(tail)), 0
    for step in range(min(len(marks), _LOOKED_AT)):  # Each start that fits so far, or has reached the tail's end.
        starts = starts[(starts + step >= len(tail)) | (tail[np.minimum(starts + step, len(tail) - 1)] == marks[step])]
    for start in starts[:_LOOKED_AT].tolist():
        if np.array_equal(tail[start:], marks[: len(tail) - start]):
            best = len(tail) - start
            break
    if not best:
        return 0
    _, which, counts = np.unique(tail, return_inverse=True, return_counts=True)
    # How likely another row is to equal each of these: the share of its copies among the rest.
    chances = np.maximum(counts[which[-best:]] - 1, _LEAST_CHANCE / 2) / len(tail)
    return best if np.log(chances).sum() < np.log(_LEAST_CHANCE) else 0


def _refuse_corrections(database: Database, inputs: Array, rows: int) -> None:
    """Refuse rows that have the time and the features of the state's, and other outputs: they would count twice."""
    known = np.zeros(len(inputs), bool)
    for window in database.windows(MARKS) if len(inputs) else ():
        known |= pd.Series(inputs).isin(read_marks(database, window)["inputs"]).to_numpy()
    if (count := int(known.sum())) > max(rows / 2, FEW):
        raise InputError(
            f"The log has {counted(count, 'row')} with the time and the features of a row that the state has, and "
            "other outputs. Only a state that began with --id can tell a correction from a new row. Start one."
        )


def _copies_before(marks: Array) -> Array:
    ordered, copies = np.sort(marks), np.zeros(len(marks), np.int32)
    rows = np.flatnonzero(np.isin(marks, ordered[1:][ordered[1:] == ordered[:-1]]))
    copies[rows] = pd.Series(marks[rows]).groupby(marks[rows]).cumcount()
    return copies
