"""Calling a model on rows: finding the way that it takes them, and going through them a batch at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core import notes, progress
from shiftgauge.core.errors import InputError, ShiftgaugeWarning
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.notation.words import listed
from shiftgauge.models.columns import Fitted
from shiftgauge.models.raw_outputs import RawOutput, joined
from shiftgauge.models.retyping import MOST_DOUBTS, Typing, are_codes, retyped
from shiftgauge.models.rows import Layout

Way = Callable[[Any], RawOutput]
# Few enough to cost nothing, and not the number of columns, so that an answer for each column is found out.
_TRIAL_ROWS = (7, 9)
_PICTURES_AT_ONCE, _JUDGED_ROWS = 32, 1000
_AS_TEXT = "\nAny words among the numbers of {} were left empty. If those are codes, pass --type COLUMN=category."


@dataclass(frozen=True, eq=False)
class Adapter:
    """One model, and the ways in which it may take raw rows, the likeliest first."""

    name: str
    ways: Sequence[Way]
    batch: int = 50_000
    fitted: Fitted = field(default_factory=Fitted)


def caller(
    adapter: Adapter, layout: Layout, role: str, merit: Callable[[RawOutput, Array], float] | None = None
) -> Callable[[Domain], RawOutput]:
    """The model's reply for any rows, by the first way that works on a few of the source's.

    Args:
        merit: how good a reply is for the source's rows at some positions. Where a file leaves open what a model
            was fitted on, as 007 does, the reading under which it does better is taken.
    """
    source, typing = layout.source, Typing.of(layout, adapter.fitted)
    size = next(rows for rows in _TRIAL_ROWS if rows not in source.raw.shape[1:])
    doubts = typing.doubts() if merit is not None else []
    trial = source.take(np.arange(size) % len(source))
    usual, way = typing, adapter.ways[0]
    if len(adapter.ways) > 1 or (merit is not None and source.given.as_text):
        way, typing = _first_to_work(adapter, typing, trial, role)

    @cache
    def worth(reading: Typing) -> float:
        assert merit is not None
        rows = np.unique(np.linspace(0, len(source) - 1, _JUDGED_ROWS).astype(int))
        try:
            return merit(_replies(adapter, [way], reading, source.take(rows), role)[1], rows)
        except InputError:
            return -np.inf

    for doubt in doubts[:MOST_DOUBTS]:
        typing = max(typing, typing.otherwise(doubt), key=worth)
    if kept := sorted(typing.verbatim | (usual.trimmed - typing.trimmed), key=str):
        notes.note(f"The {role} gets {listed(kept)} as the file has it, since it does better on the source that way.")

    def ask(domain: Domain) -> RawOutput:
        return _replies(adapter, [way], typing, domain, role)[1]

    _refuse_unplaced(ask, source, role)
    return ask


def _refuse_unplaced(ask: Callable[[Domain], RawOutput], source: Domain, role: str) -> None:
    """Refuse a model that goes by the order of its columns, if folders' names have lost a column's place in it."""
    given = source.given
    if not (unplaced := [name for name in given.partitions if name not in given.apart and name in source.raw]):
        return
    rows = source.take(np.linspace(0, len(source) - 1, _JUDGED_ROWS // 10).astype(int))
    first = rows.raw[sorted(rows.raw.columns, key=lambda name: name not in unplaced)]
    usual = ask(rows)
    try:
        moved = ask(replace(rows, raw=first))
    except InputError:
        return  # It takes the columns in one order and not in the other, so their types have settled it.
    if not all(np.array_equal(getattr(usual, part), getattr(moved, part)) for part in ("labels", "scores")):
        raise InputError(
            f"The {role} goes by the order of its columns, and the folders of {source.name} do not record where "
            f"{listed(unplaced)} stood. Pass the rows as a frame in the model's order, or --drop that column if "
            "the model does not take it."
        )


def _first_to_work(adapter: Adapter, typing: Typing, trial: Domain, role: str) -> tuple[Way, Typing]:
    try:
        return _replies(adapter, adapter.ways, typing, trial, role)[0], typing
    except InputError:
        for other in typing.fallbacks():
            with suppress(InputError):
                return _replies(adapter, adapter.ways, other, trial, role)[0], other
        raise


def _replies(adapter: Adapter, ways: Sequence[Way], typing: Typing, domain: Domain, role: str) -> tuple[Way, RawOutput]:
    layout, errors = typing.layout, []
    batch = min(adapter.batch, _PICTURES_AT_ONCE) if layout.of_kind("image") else adapter.batch
    for rows, changed in _versions(domain, typing):
        for way in ways:
            try:
                output = _in_batches(way, rows, batch, layout)
            except (MemoryError, ShiftgaugeWarning):
                raise
            except (Exception, SystemExit) as error:  # The user's own code runs here.
                errors.append(error)
                continue
            if changed and not domain.given.as_text:
                notes.warn(
                    f"The {role} fails on the rows as they are ({_reason(errors[0])}), so it was given "
                    f"{listed(changed)} in the source's type, with any unreadable cell left empty."
                )
            return way, output
    if isinstance(errors[0], InputError):
        raise errors[0]
    numbers = layout.of_kind("number") if domain.given.as_text and isinstance(domain.raw, pd.DataFrame) else []
    gapped = [name for name in numbers if are_codes(domain.raw[name]) and domain.raw[name].hasnans]
    raise InputError(
        f"The {role}, {adapter.name}, could not predict for the rows of {domain.name}, {_described(domain.raw)}: "
        f"{_reason(errors[0])}{_AS_TEXT.format(listed(gapped)) if gapped else ''}"
    ) from errors[0]


def _versions(domain: Domain, typing: Typing) -> Iterator[tuple[Any, list[Any]]]:
    """The rows as they are. If a model fails on those: typed as the source's, and then as what they spell."""
    yield (first := typing(domain)), []
    if isinstance(first, pd.DataFrame):
        for spelt in (True,) if domain.given.as_text else (False, True):
            rows = retyped(
                first,
                typing.layout,
                domain.given.dayfirst,
                spelt=spelt,
                spared=typing.verbatim | typing.known if spelt else frozenset(),
            )
            if changed := [name for name in rows if not rows[name].equals(first[name])]:
                yield rows, changed


def _in_batches(way: Way, rows: Any, size: int, layout: Layout) -> RawOutput:
    """Batches are of even size, as some networks fail on a single row, and hold sequences of one length."""
    count, replies = rows.shape[0], []
    groups = [np.arange(count)]
    if blocks := layout.of_kind("block") if isinstance(rows, pd.DataFrame) else []:
        lengths = rows[blocks].map(lambda cell: len(cell) if np.ndim(cell) else -1).reset_index(drop=True)
        groups = list(lengths.where(lengths >= 0, lengths.max(), axis=1).groupby(blocks).indices.values())
    with progress.task("Running the model", count) as advance:
        for batch in (batch for group in groups for batch in np.array_split(group, -(-len(group) // size))):
            replies.append(way(getattr(rows, "iloc", rows)[batch].copy()))  # The model may write to it.
            advance(len(batch))
    return joined(replies).take(np.argsort(np.concatenate(groups), kind="stable"))


def _described(rows: Any) -> str:
    if isinstance(rows, pd.DataFrame):
        return f"with the columns {listed(rows.columns, 8)}"
    return f"of shape {rows.shape[1:]} and type {rows.dtype}"


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).partition('Stack trace')[0].split())[:400]}"
