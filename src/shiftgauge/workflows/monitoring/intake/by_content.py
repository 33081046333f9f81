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

# The hashes of so many rows at the end of the last log are kept in their order.
_TAIL = "tail"
_TAIL_ROWS = 100_000
# An overlap of two logs is accepted if the probability of its arising by chance is below this.
_MAX_COINCIDENCE = 1e-3
_PROBED_ROWS = 64


def match(database: Database, hashed: Hashed, new: Array, doubtful: Array) -> Array:
    """Each row's key: a hash of its content and of the number of equal rows before it.

    Args:
        new: cleared in place for rows that the state has, unless as many would repeat by chance.
        doubtful: set in place for rows whose key may be that of an equal row which came in another run.
    """
    hashes = hashed.marks
    tail = database.read_arrays(_TAIL).get(MARKS, hashed.marks[:0])
    overlap = _overlap(tail, hashes) if new[:1].all() else 0
    new[:overlap] = False
    if new.any():
        database.write_arrays(_TAIL, {MARKS: np.append(tail, hashes[new][-_TAIL_ROWS:])[-_TAIL_ROWS:]})
    copies = _copies_before(hashes)
    windows = database.windows(MARKS)
    if not windows:
        return mixed(hashes, copies)
    distinct, which, in_log = np.unique(hashes, return_inverse=True, return_counts=True)
    in_state = np.zeros(len(distinct), int)
    for _, _, positions in matches(database, MARKS, distinct):
        np.add.at(in_state, positions, 1)
    repeated = new & (copies < in_state[which])
    count = int(repeated.sum())
    if count:
        earlier = np.sort(np.concatenate([database.read_arrays(MARKS, window)[MARKS] for window in windows]))
        collision_rate = 2 * np.mean(earlier[1:] == earlier[:-1]) if len(earlier) > 1 else 0
        # Where no two rows have been equal so far, a row with the same time as well is the same row.
        allowance = 3 if hashed.moments is None or collision_rate > 0 else 0
        if count > 3 * collision_rate * new.sum() + allowance:
            new &= ~repeated
        elif count > FEW or not (collision_rate or overlap):
            notes.warn(
                f"The state has rows equal to {count:,} of the log's. So many can be equal by chance, so they are "
                "taken as new. If the logs overlap out of order, that counts them twice: start a state with --id."
            )
    if hashed.inputs is not None:
        _refuse_corrections(database, hashed.inputs[new & (in_state[which] == 0)], int(new.sum()))
    doubtful |= ~new & (in_state > in_log)[which]
    copies[new] = in_state[which[new]] + _copies_before(hashes[new])
    return mixed(hashes, copies)


def _overlap(tail: Array, hashes: Array) -> int:
    """How many rows start this log that ended the last, in the same order, if chance does not account for them."""
    starts = np.arange(max(len(tail) - len(hashes), 0), len(tail))
    best = 0
    for step in range(min(len(hashes), _PROBED_ROWS)):  # Each start that fits so far, or has reached the tail's end.
        starts = starts[(starts + step >= len(tail)) | (tail[np.minimum(starts + step, len(tail) - 1)] == hashes[step])]
    for start in starts[:_PROBED_ROWS].tolist():
        if np.array_equal(tail[start:], hashes[: len(tail) - start]):
            best = len(tail) - start
            break
    if not best:
        return 0
    _, which, counts = np.unique(tail, return_inverse=True, return_counts=True)
    # How likely another row is to equal each of these: the share of its copies among the rest.
    chances = np.maximum(counts[which[-best:]] - 1, _MAX_COINCIDENCE / 2) / len(tail)
    return best if np.log(chances).sum() < np.log(_MAX_COINCIDENCE) else 0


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


def _copies_before(hashes: Array) -> Array:
    """For each row, the number of earlier rows with the same hash."""
    ordered = np.sort(hashes)
    copies = np.zeros(len(hashes), np.int32)
    rows = np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]]))
    copies[rows] = pd.Series(hashes[rows]).groupby(hashes[rows]).cumcount()
    return copies
