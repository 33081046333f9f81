"""The first pass through the log: every cell is read, so that a fault is met before any model runs."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.log import Log, Piece
from shiftgauge.data.notation.words import as_text, counted, listed
from shiftgauge.data.parse.hashes import mixed
from shiftgauge.data.parse.spelling import UnknownDayOrder
from shiftgauge.data.parse.timestamps import NO_TIME
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.workflows.monitoring.windows import FEW

_NO_TIMES = (
    "Say how it is written with --time-format, such as '%Y%m%d_%H%M', or name another column with --time. Or leave "
    "--time out, and give --every a number of rows, which are then taken in their order."
)


@dataclass(frozen=True, eq=False)
class Hashed:
    """An entry for each row of the log.

    Attributes:
        keys: a hash of its identifier, if the rows have one.
        marks: a hash of its time and its cells.
        inputs: the same without the model's outputs, if the rows have times and outputs and no identifiers.
        usable: whether it has a value in every column that needs one.
        ends_unfinished: whether the last row's line has no line break.
    """

    keys: Array | None
    marks: Array
    inputs: Array | None
    moments: Array | None
    usable: Array
    ends_unfinished: bool


class _Gaps:
    """The rows that lack a value which every row needs: how many in each column, and the first."""

    def __init__(self) -> None:
        self._counts, self._first = Counter[str](), dict[str, str]()

    def add(self, piece: Piece, start: int, name: str, rows: Array) -> None:
        if rows.any():
            row, table = int(rows.argmax()), piece.table
            cell = "".join(map(as_text, table.columns[name].iloc[[row]].dropna())).strip()
            place = table.place(row if table.lines is not None else start + row)
            self._counts[name] += int(rows.sum())
            self._first.setdefault(name, f"{place}, which {f'holds {listed([cell])}' if cell else 'is empty'}")

    def report(self, rows: int, time: str | None, *, first_run: bool) -> None:
        for name, count in self._counts.items():
            what, first = "date or time" if name == time else "usable value", self._first[name]
            if count > max(rows / 2, FEW) or (first_run and count == rows):
                remedy = _NO_TIMES if name == time else "Mend it, and run this again."
                raise InputError(f"Most of the log's column {name!r} holds no {what} (first: {first}). {remedy}")
            notes.warn(f"Left out {counted(count, 'row')} with no {what} in {name!r} (first: {first}).")


def hash_log(log: Log, plan: Plan, newest: int | None, *, probabilities: bool) -> Hashed:
    """The plan learns the log's zone and conventions.

    Args:
        newest: the state's latest moment.
        probabilities: whether the source's scores are.
    """
    roles, gaps, start, last_line, time = plan.roles, _Gaps(), 0, None, None
    with_inputs = roles.id is None and roles.time is not None and bool(roles.outputs)
    keys, marks, inputs, moments, usable = (
        [np.empty(0, kind)] for kind in (np.uint64, np.uint64, np.uint64, np.int64, bool)
    )
    for piece in log:
        lacking, beside = piece.gaps(probabilities=probabilities), []
        if roles.time is not None:
            moments.append(_moments(piece, plan, newest, is_first=not start))
            lacking[time := piece.table.require(roles.time, "--time")] = moments[-1] == NO_TIME
            beside.append(moments[-1])
        if roles.id is not None:
            keys.append(piece.keys)
            beside += [] if piece.groups is None or plan.began_as_format_1 else [piece.groups]
        marks.append(mixed(piece.marks(), *beside) if beside else piece.marks())
        inputs += [mixed(piece.marks(outputs=False), *beside)] if with_inputs else []
        usable.append(~np.any([np.zeros(len(piece), bool), *lacking.values()], axis=0))
        for name, rows in lacking.items():
            gaps.add(piece, start, name, rows)
        start, last_line = start + len(piece), None if piece.table.lines is None else piece.table.lines[-1]
    log.bad_lines.report(start)
    gaps.report(start, time, first_run=not plan.logs)
    log.unread.report()
    if len(used := log.spelling.used["decimal"]) == 1:  # A later file may leave open what this one settled.
        plan.reading.setdefault("decimal", next(iter(used)))
    if len(used := log.spelling.used["dayfirst"]) == 1:
        plan.dayfirst = next(iter(used))
    return Hashed(
        None if roles.id is None else np.concatenate(keys),
        np.concatenate(marks),
        np.concatenate(inputs) if with_inputs else None,
        None if roles.time is None else np.concatenate(moments),
        np.concatenate(usable),
        last_line is not None and int(last_line) == log.bad_lines.unfinished,
    )


def _moments(piece: Piece, plan: Plan, newest: int | None, *, is_first: bool) -> Array:
    settled = plan.origin is not None or not is_first
    try:
        values, zone = piece.moments(plan.zone, settled=settled)
    except UnknownDayOrder:
        if plan.dayfirst is None or newest is None or not _continues(piece, plan.dayfirst, plan.zone, newest):
            raise
        piece.log.spelling.assume_dayfirst(plan.dayfirst)
        values, zone = piece.moments(plan.zone, settled=settled)
    if not settled and plan.zone is None:
        plan.zone = zone
    elif plan.zone is None and zone is not None:
        notes.warn("Earlier times named no zone, and these do. They are cut in UTC, and the earlier as written.")
    return values


def _continues(piece: Piece, dayfirst: bool, zone: str | None, newest: int) -> bool:
    """Whether dates that leave their order open go on from the state's newest in this order, and not in the other."""

    def distance(order: bool) -> float:
        values = piece.moments(zone, settled=True, dayfirst=order).values
        return float(np.abs(values[values != NO_TIME] - newest).mean())

    return distance(dayfirst) < distance(not dayfirst)
