"""Columns as the user gave them. A text file's are typed only where nothing is lost by it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from shiftgauge.data.notation.words import NO_VALUE, fold
from shiftgauge.data.parse.cells import Cells, holds_dates, holds_numbers
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.vectors import vector

# What a model may read in its own way: a leading zero, a currency, a percentage, a time, a duration, a truth.
_MORE_THAN_A_NUMBER = re.compile(r"^0\d|[$€£¥₹₩₽%:]|day|^-?p|eur|usd|gbp|chf|true|false", re.IGNORECASE)


def raw_columns(kind: str, parts: Sequence[Part]) -> list[pd.Series]:
    """One column in each domain. Text takes the type that another domain has, if one has."""
    if kind == "image" or not any(part.table.untyped for part in parts):
        return [part.cells.series for part in parts]
    like = next((p.cells.series for p in parts if not p.table.untyped and p.looks != "empty"), None)
    if kind in ("category", "text", "id") and any(part.name in part.table.padded for part in parts):
        # Padding is part of a cell, unless it is only how a file is laid out.
        kept, trimmed = (parts[0].table.spaced, None) if like is None else (is_padded(like), parts[0])
        parts = [_as_written(p) if kept or not (p.table.spaced or p is trimmed) else p for p in parts]
    if like is None and kind == "number" and not any(map(_is_more_than_a_number, parts)):
        like = pd.Series(dtype=float)
    return [_typed(kind, part, like) if part.table.untyped else part.cells.series for part in parts]


def is_padded(column: pd.Series) -> bool:
    """Whether some text in the column starts or ends with white space."""
    return any(isinstance(cell, str) and cell != cell.strip() for cell in Cells(column).values)


def _is_more_than_a_number(part: Part) -> bool:
    if part.plain_probe is not None:
        return pc.any(pc.match_substring_regex(part.plain_probe, _MORE_THAN_A_NUMBER.pattern)).as_py()
    return any(map(_MORE_THAN_A_NUMBER.search, part.probe))


def _as_written(part: Part) -> Part:
    return replace(part, table=replace(part.table, columns=part.table.columns | part.table.padded))


def _typed(kind: str, part: Part, like: pd.Series | None) -> pd.Series:
    if kind == "block":
        return part.cells.series.astype(object).map(vector)
    if like is not None and isinstance(like.dtype, pd.CategoricalDtype):
        levels = like.cat.categories
        cells = _typed(kind, part, like.cat.categories.to_series())
        written = {str(level): level for level in levels}  # Such as the intervals of pandas.cut.
        cells = pd.Series([written.get(cell, cell) for cell in cells], dtype=object)
        new = [cell for cell in cells.dropna().unique() if cell not in set(levels) and fold(str(cell)) not in NO_VALUE]
        dtype = pd.CategoricalDtype([*levels, *new] if new else levels, like.cat.ordered)
        return cells.where(cells.isin(dtype.categories)).astype(dtype)
    if like is not None and holds_dates(like):
        dates = pd.Series(pd.to_datetime(np.round(part.dates.values * 86_400_000), unit="ms", utc=True))
        dates = dates.dt.tz_convert(getattr(like.dtype, "tz", None))
        return dates.dt.to_period(like.dt.freq) if isinstance(like.dtype, pd.PeriodDtype) else dates
    if like is None or not holds_numbers(like) or part.looks not in ("number", "empty"):
        return pd.Series(part.cells.spread([*part.cells.texts[:-1], np.nan], object))
    values = part.numbers.values
    if like.dtype.kind == "m":
        return pd.Series(pd.to_timedelta(values, unit="s"))
    if not (values % 1 == 0).all() or "." in "".join(part.probe[:5]):
        return pd.Series(values, copy=False)
    if np.abs(values).max(initial=0) > 2**53:
        return _typed(kind, part, None)
    return pd.Series(values.astype(bool if all(fold(t) in ("true", "false") for t in part.probe) else np.int64))
