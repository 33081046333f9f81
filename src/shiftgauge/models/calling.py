"""Calling a model on rows: finding the input format that it accepts, and running it a batch at a time."""

import math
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
from shiftgauge.models.columns import FittedColumns
from shiftgauge.models.raw_outputs import RawOutput, joined
from shiftgauge.models.retyping import MAX_AMBIGUITIES, ColumnTypes, are_codes, retyped
from shiftgauge.models.rows import Layout

Call = Callable[[Any], RawOutput]
# Few enough to cost nothing, and not the number of columns, so that an output for each column is noticed.
_TRIAL_ROWS = (7, 9)
_IMAGE_BATCH = 32
_SCORED_ROWS = 1000
_AS_TEXT = "\nAny words among the numbers of {} were left empty. If those are codes, pass --type COLUMN=category."


@dataclass(frozen=True, eq=False)
class Adapter:
    """One model, and ``calls`` of it on raw rows, one for each input format that it may take, the likeliest first."""

    name: str
    calls: Sequence[Call]
    batch: int = 50_000
    fitted: FittedColumns = field(default_factory=FittedColumns)


def caller(
    adapter: Adapter, layout: Layout, role: str, score: Callable[[RawOutput, Array], float] | None = None
) -> Callable[[Domain], RawOutput]:
    """A function that gives the model's raw output for any rows, by the first call that works on a few source rows.

    Args:
        score: how good a raw output is for the source's rows at some positions. Where a text file leaves a column's
            type ambiguous, as 007 does, the model gets the type under which it scores higher.
    """
    source = layout.source
    types = ColumnTypes.of(layout, adapter.fitted)
    size = next(rows for rows in _TRIAL_ROWS if rows not in source.raw.shape[1:])
    ambiguities = types.ambiguities() if score is not None else []
    trial = source.take(np.arange(size) % len(source))
    default = types
    call = adapter.calls[0]
    if len(adapter.calls) > 1 or (score is not None and source.given.as_text):
        call, types = _first_to_work(adapter, types, trial, role)

    @cache
    def score_under(candidate: ColumnTypes) -> float:
        assert score is not None
        rows = np.unique(np.linspace(0, len(source) - 1, _SCORED_ROWS).astype(int))
        try:
            return score(_call_model(adapter, [call], candidate, source.take(rows), role)[1], rows)
        except InputError:
            return -np.inf

    for ambiguity in ambiguities[:MAX_AMBIGUITIES]:
        types = max(types, types.toggled(ambiguity), key=score_under)
    if kept := sorted(types.verbatim | (default.trimmed - types.trimmed), key=str):
        notes.note(f"The {role} gets {listed(kept)} as the file has it, since it does better on the source that way.")

    def run(domain: Domain) -> RawOutput:
        return _call_model(adapter, [call], types, domain, role)[1]

    _refuse_unplaced(run, source, role)
    return run


def _refuse_unplaced(run: Callable[[Domain], RawOutput], source: Domain, role: str) -> None:
    """Refuse a model that goes by the order of its columns, if folders' names have lost a column's place in it."""
    given = source.given
    unplaced = [name for name in given.partitions if name not in given.apart and name in source.raw]
    if not unplaced:
        return
    rows = source.take(np.linspace(0, len(source) - 1, _SCORED_ROWS // 10).astype(int))
    first = rows.raw[sorted(rows.raw.columns, key=lambda name: name not in unplaced)]
    default = run(rows)
    try:
        moved = run(replace(rows, raw=first))
    except InputError:
        return  # It takes the columns in one order and not in the other, so their types have settled it.
    if not all(np.array_equal(getattr(default, part), getattr(moved, part)) for part in ("labels", "scores")):
        raise InputError(
            f"The {role} goes by the order of its columns, and the folders of {source.name} do not record where "
            f"{listed(unplaced)} stood. Pass the rows as a frame in the model's order, or --drop that column if "
            "the model does not take it."
        )


def _first_to_work(adapter: Adapter, types: ColumnTypes, trial: Domain, role: str) -> tuple[Call, ColumnTypes]:
    try:
        return _call_model(adapter, adapter.calls, types, trial, role)[0], types
    except InputError:
        for other in types.fallbacks():
            with suppress(InputError):
                return _call_model(adapter, adapter.calls, other, trial, role)[0], other
        raise


def _call_model(
    adapter: Adapter, calls: Sequence[Call], types: ColumnTypes, domain: Domain, role: str
) -> tuple[Call, RawOutput]:
    """The first of ``calls`` that works on the domain's rows, and its output. The rows are retyped if none does."""
    layout = types.layout
    errors = []
    batch = min(adapter.batch, _IMAGE_BATCH) if layout.of_kind("image") else adapter.batch
    for rows, changed in _retyped_versions(domain, types):
        for call in calls:
            try:
                output = _in_batches(call, rows, batch, layout)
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
            return call, output
    if isinstance(errors[0], InputError):
        raise errors[0]
    numbers = layout.of_kind("number") if domain.given.as_text and isinstance(domain.raw, pd.DataFrame) else []
    with_missing = [name for name in numbers if are_codes(domain.raw[name]) and domain.raw[name].hasnans]
    raise InputError(
        f"The {role}, {adapter.name}, could not predict for the rows of {domain.name}, {_described(domain.raw)}: "
        f"{_reason(errors[0])}{_AS_TEXT.format(listed(with_missing)) if with_missing else ''}"
    ) from errors[0]


def _retyped_versions(domain: Domain, types: ColumnTypes) -> Iterator[tuple[Any, list[Any]]]:
    """Versions of the rows to try in turn, each with the names of the columns that were changed.

    First the rows as they are, then in the source's types, and then with numbers and dates parsed from text.
    """
    first = types(domain)
    yield first, []
    if isinstance(first, pd.DataFrame):
        for parse in (True,) if domain.given.as_text else (False, True):
            rows = retyped(
                first,
                types.layout,
                domain.given.dayfirst,
                parse=parse,
                spared=types.verbatim | types.known if parse else frozenset(),
            )
            if changed := [name for name in rows if not rows[name].equals(first[name])]:
                yield rows, changed


def _in_batches(call: Call, rows: Any, size: int, layout: Layout) -> RawOutput:
    """Run a call over the rows in near-equal batches, as some networks fail on a single row.

    Sequences of different lengths go in different batches.
    """
    count = rows.shape[0]
    outputs = []
    groups = [np.arange(count)]
    if blocks := layout.of_kind("block") if isinstance(rows, pd.DataFrame) else []:
        lengths = rows[blocks].map(lambda cell: len(cell) if np.ndim(cell) else -1).reset_index(drop=True)
        groups = list(lengths.where(lengths >= 0, lengths.max(), axis=1).groupby(blocks).indices.values())
    with progress.task("Running the model", count) as advance:
        for group in groups:
            for batch in np.array_split(group, math.ceil(len(group) / size)):
                outputs.append(call(getattr(rows, "iloc", rows)[batch].copy()))  # The model may write to it.
                advance(len(batch))
    return joined(outputs).take(np.argsort(np.concatenate(groups), kind="stable"))


def _described(rows: Any) -> str:
    if isinstance(rows, pd.DataFrame):
        return f"with the columns {listed(rows.columns, 8)}"
    return f"of shape {rows.shape[1:]} and type {rows.dtype}"


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).partition('Stack trace')[0].split())[:400]}"
