"""Columns as a user's own model takes them: typed as the source's are, and spelled as the source's are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shiftgauge.data.notation.words import NO_VALUE, fold
from shiftgauge.data.parse.cells import Cells, holds_dates, holds_numbers
from shiftgauge.data.parse.kinds import Part


def raw_columns(kind: str, parts: Sequence[Part]) -> list[pd.Series]:
    """One column in each domain. What needs no mending is handed on as it came."""
    if kind == "number":
        return [part.cells.series for part in parts] if _written_alike(parts) else [*map(_numbers, parts)]
    if kind == "date" and holds_dates(parts[0].cells.series):
        return [_dates(part) for part in parts]
    plain = [_plain(part) for part in parts]
    if kind != "category":
        return plain
    first, values = parts[0].cells, _distinct(parts[0].cells, plain[0])
    usual: dict[str, object] = {}
    for i in np.argsort(-first.counts[: len(values)], kind="stable"):
        usual.setdefault(first.keys[i], values[i])
    known = set(map(repr, values))
    others = zip(parts[1:], plain[1:], strict=True)
    return [
        plain[0],
        *(_respelled(part.cells, series, usual, known, plain[0].dtype) for part, series in others),
    ]


def _distinct(cells: Cells, series: pd.Series) -> list[object]:
    """What ``series`` holds for each of the distinct values that occur in ``cells``."""
    return list(series.iloc[np.unique(cells.codes, return_index=True)[1]].tolist())


def _written_alike(parts: Sequence[Part]) -> bool:
    """Whether every domain is a frame that keeps these numbers as text in one way, as its model expects."""
    if any(part.table.untyped or holds_numbers(part.cells.series) or len(part.numbers.unread) for part in parts):
        return False
    return len({frozenset("".join(part.probe)) - frozenset("0123456789-") for part in parts}) == 1


def _numbers(part: Part) -> pd.Series:
    series, reading = part.cells.series, part.numbers
    if holds_numbers(series) and not len(reading.unread):
        return series
    values = reading.values
    if not (values % 1 == 0).all() or np.abs(values).max(initial=0) > 2**53:
        return pd.Series(values, copy=False)
    truths = all(fold(text) in ("true", "false") for text in part.probe)
    return pd.Series(values.astype(bool if truths else np.int64))


def _dates(part: Part) -> pd.Series:
    if holds_dates(part.cells.series):
        return part.cells.series
    return pd.Series(pd.to_datetime(np.round(part.dates.values * 86_400_000), unit="ms"))


def _plain(part: Part) -> pd.Series:
    """A column of a text file as pandas would type it."""
    series = part.cells.series
    if not part.table.untyped:
        return series
    cells = part.cells
    values = pd.Series([np.nan if fold(t) in NO_VALUE else t for t in cells.texts], dtype=object)
    if part.looks in ("number", "empty"):
        numbers = pd.to_numeric(values[cells.counts > 0], errors="coerce")
        if numbers.isna().sum() == values[cells.counts > 0].isna().sum():
            values = numbers
    return pd.Series(values.to_numpy()[cells.codes])


def _respelled(cells: Cells, series: pd.Series, usual: dict[str, object], known: set[str], dtype: object) -> pd.Series:
    """The column with each spelling that the source does not know changed to the source's usual one."""
    own = _distinct(cells, series)
    mended = [
        value if repr(value) in known or pd.isna(value) is True else usual.get(key, value)
        for key, value in zip(cells.keys, own, strict=False)
    ]
    if list(map(repr, own)) == list(map(repr, mended)):
        return series
    result = pd.Series(pd.Series(mended).to_numpy()[cells.codes])
    if isinstance(dtype, pd.CategoricalDtype) and result.dropna().isin(dtype.categories).all():
        return result.astype(dtype)
    return result
