"""Calling a model on rows: finding the way that it takes them, and going through them a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core import notes, progress
from shiftgauge.core.errors import InputError, ShiftgaugeWarning
from shiftgauge.data.domain import Domain
from shiftgauge.data.notation.numbers import is_duration
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.raw import raw_columns
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.table import Table
from shiftgauge.models.columns import Fitted, with_levels
from shiftgauge.models.replies import Reply, joined
from shiftgauge.models.rows import Layout

Way = Callable[[Any], Reply]
# Few enough to cost nothing, and not the number of columns, so that an answer for each column is found out.
_TRIAL_ROWS = (7, 9)
_PICTURES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Callee:
    """One model, and the ways in which it may take raw rows, the likeliest first."""

    name: str
    ways: Sequence[Way]
    batch: int = 50_000
    fitted: Fitted = field(default_factory=Fitted)


def caller(callee: Callee, layout: Layout, role: str) -> Callable[[Domain], Reply]:
    """The model's reply for any rows, by the first way that works on a few of the source's."""
    size = next(rows for rows in _TRIAL_ROWS if rows not in layout.source.raw.shape[1:])
    trial = layout.source.take(np.arange(size) % len(layout.source))
    batch = min(callee.batch, _PICTURES_AT_ONCE) if layout.of_kind("image") else callee.batch

    def replies(ways: Sequence[Way], domain: Domain) -> tuple[Way, Reply]:
        errors = []
        for rows, retyped in _versions(domain, layout):
            for way in ways:
                try:
                    reply = _in_batches(way, with_levels(rows, callee.fitted, layout, domain.given.as_text), batch)
                except (MemoryError, ShiftgaugeWarning):
                    raise
                except (Exception, SystemExit) as error:  # The user's own code runs here.
                    errors.append(error)
                    continue
                if retyped and not domain.given.as_text:
                    notes.warn(
                        f"The {role} fails on the rows as they are ({_reason(errors[0])}), so it was given "
                        f"{listed(retyped)} in the source's type, with any unreadable cell left empty."
                    )
                return way, reply
        raise InputError(
            f"The {role}, {callee.name}, could not predict for the rows of {domain.name}, {_described(domain.raw)}: "
            f"{_reason(errors[0])}"
        ) from errors[0]

    way = replies(callee.ways, trial)[0] if len(callee.ways) > 1 else callee.ways[0]
    return lambda domain: replies([way], domain)[1]


def _in_batches(way: Way, rows: Any, size: int) -> Reply:
    replies = []
    with progress.task("Running the model", rows.shape[0]) as advance:
        for start in range(0, rows.shape[0], size):
            batch = getattr(rows, "iloc", rows)[start : start + size].copy()  # The model may write to it.
            replies.append(way(batch))
            advance(batch.shape[0])
    return joined(replies)


def _versions(domain: Domain, layout: Layout) -> Iterator[tuple[Any, list[Any]]]:
    """The rows as they are. If a model fails on those: typed as the source's, and then as what they spell."""
    yield domain.raw, []
    if isinstance(domain.raw, pd.DataFrame):
        for spelt in (False, True):
            rows = retyped(domain.raw, layout, spelt=spelt)
            if changed := [name for name in rows if not rows[name].equals(domain.raw[name])]:
                yield rows, changed


def retyped(rows: pd.DataFrame, layout: Layout, *, spelt: bool) -> pd.DataFrame:
    """The features in the source's types; or, if ``spelt``, numbers, dates and durations as such."""
    schema, rows = layout.schema, rows.copy(deep=False)
    kinds = {column.name: column.kind for column in schema.columns}
    for name in layout.of_kind("number", "date", "category"):
        kind, like, column = kinds[str(name)], layout.source.raw[name], rows[name]
        part = _part(column, layout, untyped=True)
        if spelt and kind != "category":
            durations = column.dtype.kind == "m" or any(map(is_duration, part.probe[:5]))
            like = pd.Series([0]).astype("M8[ns]" if kind == "date" else "m8[ns]" if durations else float)
        same = like.dtype.kind == column.dtype.kind or {like.dtype.kind, column.dtype.kind} <= set("iuf")
        if not same or (column.dtype.kind == "f" and np.isinf(column).any()):
            rows[name] = raw_columns(kind, [_part(like, layout, untyped=False), part])[1].array
    return rows


def _part(column: pd.Series, layout: Layout, *, untyped: bool) -> Part:
    table = Table("The rows", {"": column.reset_index(drop=True)})
    spelling = Spelling(lambda: [table], layout.schema.decimal, layout.schema.dayfirst)
    return Part(replace(table, untyped=untyped), "", spelling)


def _described(rows: Any) -> str:
    if isinstance(rows, pd.DataFrame):
        return f"with the columns {listed(rows.columns, 8)}"
    return f"of shape {rows.shape[1:]} and type {rows.dtype}"


def _reason(error: BaseException) -> str:
    text = " ".join(str(error).partition("Stack trace")[0].split())[:400]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
