"""Columns as a user's own model takes them: typed as the source's are, and spelled as the source's are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shiftgauge.data.cells import holds_dates, holds_numbers
from shiftgauge.data.kinds import Part
from shiftgauge.data.words import NO_VALUE, fold


def raw_columns(kind: str, parts: Sequence[Part]) -> list[pd.Series]:
    """One column in each domain. What needs no mending is handed on as it came."""
    if kind == "number":
        return [_numbers(part) for part in parts]
    if kind == "date" and holds_dates(parts[0].cells.series):
        return [_dates(part) for part in parts]
    plain = [_plain(part) for part in parts]
    if kind != "category":
        return plain
    usual: dict[str, object] = {}
    first = parts[0].cells
    _, rows = np.unique(first.codes, return_index=True)
    values = plain[0].iloc[rows].tolist()
    for i in np.argsort(-first.counts[: len(values)], kind="stable"):
        usual.setdefault(first.keys[i], values[i])
    return [plain[0], *(_respelled(p, s, usual, plain[0]) for p, s in zip(parts[1:], plain[1:], strict=True))]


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


def _respelled(part: Part, series: pd.Series, usual: dict[str, object], source: pd.Series) -> pd.Series:
    cells = part.cells
    _, rows = np.unique(cells.codes, return_index=True)
    own, known = series.iloc[rows].tolist(), {str(value) for value in source.drop_duplicates().tolist()}
    mended = [
        value if str(value) in known and key == "" else usual.get(key, value)
        for key, value in zip(cells.keys, own, strict=False)
    ]
    if all(
        a is b or (pd.isna(a) is True and pd.isna(b) is True) or repr(a) == repr(b)
        for a, b in zip(own, mended, strict=True)
    ):
        return series
    result = pd.Series(pd.Series(mended).to_numpy()[cells.codes])
    if isinstance(source.dtype, pd.CategoricalDtype) and result.dropna().isin(source.cat.categories).all():
        return result.astype(source.dtype)
    return result
