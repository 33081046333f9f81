"""Which of the log's rows are new to the state, which correct a row that it has, and what each is known by."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.types import Array
from shiftgauge.data.log import Log
from shiftgauge.data.notation.words import counted
from shiftgauge.data.parse.hashes import mixed
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.summaries import Summaries
from shiftgauge.workflows.monitoring.intake import by_content, by_identifier
from shiftgauge.workflows.monitoring.intake.hashing import Hashed, hash_log
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.windows import regular_windows

_MOST_UNFINISHED = 50


@dataclass(frozen=True, eq=False)
class Survey:
    """An entry for each row of the log, but for ``completed``.

    Attributes:
        keys: a hash of its identifier; without one, of its mark and of how many equal rows came before it.
        new: whether the state has yet to take it as it is here.
        corrected: whether it is new, and takes the place of a row with its key.
        replayed: whether it is in a start of the log that was an earlier log, as when a file has grown.
        left_out: whether it is never taken, as it is not usable or a later row has its identifier.
        doubtful: whether its key may be that of an equal row which came in another run.
        completed: the key and the mark of each row that was taken from a half-written line, which is now whole.
    """

    hashed: Hashed
    keys: Array
    new: Array
    corrected: Array
    replayed: Array
    left_out: Array
    doubtful: Array
    completed: list[tuple[int, int]]


def survey(log: Log, database: Database, monitored: Monitor, summaries: Summaries) -> Survey:
    """Read the log, and hold it against the state."""
    config = monitored.config
    regular = regular_windows(monitored.config, summaries)
    newest = summaries[regular[-1]].last if regular else None
    hashed = hash_log(log, config, newest, probabilities=monitored.baseline.model.on_held.probabilities)
    whole = hashed.marks if hashed.keys is None else mixed(hashed.keys, hashed.marks)
    # A log whose rows were corrected in place is known again by its identifiers.
    known = max(_taken_before(config.logs, each, hashed) for each in (whole, hashed.keys) if each is not None)
    replayed = np.arange(len(whole)) < known
    nothing = np.zeros(len(whole), bool)
    if hashed.keys is None:
        new = hashed.usable & ~replayed
        doubtful = nothing.copy()
        left_out = ~hashed.usable
        corrected = nothing
        keys = by_content.match(database, hashed, new, doubtful)
    else:
        keys, doubtful = hashed.keys, nothing
        left_out, new, corrected = by_identifier.match(database, log, hashed, can_predict=monitored.can_predict)
    if seen := int(np.sum(~new & ~left_out)):
        notes.note(f"Passed over {counted(seen, 'row')} that the state has already.")
    completed = _completed(config, whole, hashed)
    if hashed.ends_unfinished and new[-1] and not corrected[-1] and len(whole) > 1:
        entry = [len(whole) - 1, int(_running_hashes(whole)[-2]), int(keys[-1]), int(hashed.marks[-1])]
        config.unfinished = [*config.unfinished, entry][-_MOST_UNFINISHED:]
    return Survey(hashed, keys, new, corrected, replayed, left_out, doubtful, completed)


def _running_hashes(hashes: Array) -> Array:
    """A hash of each start of these, in their order."""
    sums = np.arange(1, 2 * len(hashes), 2, dtype=np.uint64)
    return np.cumsum(np.multiply(sums, hashes, out=sums), out=sums)


def _taken_before(logs: list[list[int]], hashes: Array, hashed: Hashed) -> int:
    """How many rows at the start were an earlier log. Records this one, and also without a line that may yet change."""
    sums = _running_hashes(hashes)
    known = max((rows for rows, digest in logs if rows <= len(sums) and int(sums[rows - 1]) == digest), default=0)
    lengths = sorted({len(sums), len(sums) - hashed.ends_unfinished})
    logs += [[rows, int(sums[rows - 1])] for rows in lengths if rows > known]
    return known


def _completed(config: Configuration, whole: Array, hashed: Hashed) -> list[tuple[int, int]]:
    """Where this log goes on from one whose last line was unfinished, and that line has become another row."""
    found = []
    sums = _running_hashes(whole) if config.unfinished else whole
    for entry in list(config.unfinished):
        row, digest, key, mark = entry
        if row < len(whole) and int(sums[row - 1]) == digest:
            same = int(hashed.marks[row]) == mark if hashed.keys is None else int(hashed.keys[row]) == key
            if not same:
                found.append((key, mark))
            if not same or not (hashed.ends_unfinished and row == len(whole) - 1):
                config.unfinished.remove(entry)
    return found
