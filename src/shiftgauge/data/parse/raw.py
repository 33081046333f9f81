"""Columns as a user's own model takes them. Only those of a text file, which have no type, are given one."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd

from shiftgauge.data.notation.numbers import is_duration
from shiftgauge.data.notation.words import fold
from shiftgauge.data.parse.cells import holds_dates
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.vectors import vector


def raw_columns(kind: str, parts: Sequence[Part]) -> list[pd.Series]:
    """One column in each domain. Text takes the type that another domain has, or else the one that pandas gives it."""
    if not any(part.table.untyped for part in parts):
        return [part.cells.series for part in parts]
    like = next((p.cells.series for p in parts if not p.table.untyped and p.looks != "empty"), pd.Series(dtype=float))
    if kind == "block":
        return [p.cells.series.astype(object).map(vector) if p.table.untyped else p.cells.series for p in parts]
    typed = [_typed(kind, part, like) if part.table.untyped else part.cells.series for part in parts]
    # One word among digits makes the column text, in every domain.
    if any(pd.api.types.infer_dtype(getattr(each.dtype, "categories", each)) == "string" for each in typed):
        typed = [_by_pandas(p, str) if p.table.untyped else each for p, each in zip(parts, typed, strict=True)]
    if not isinstance(like.dtype, pd.CategoricalDtype):
        return typed
    levels = like.cat.categories.append([pd.Index(each.dropna().to_numpy()) for each in typed]).unique()
    return [
        each.astype(pd.CategoricalDtype(levels, like.cat.ordered)) if p.table.untyped else each
        for p, each in zip(parts, typed, strict=True)
    ]


def _typed(kind: str, part: Part, like: pd.Series) -> pd.Series:
    if kind == "date" and holds_dates(like):
        dates = pd.Series(pd.to_datetime(np.round(part.dates.values * 86_400_000), unit="ms", utc=True))
        dates = dates.dt.tz_convert(getattr(like.dtype, "tz", None))
        return dates.dt.to_period(like.dt.freq) if isinstance(like.dtype, pd.PeriodDtype) else dates
    if kind != "number" or (like.empty and any(map(is_duration, part.probe[:5]))):
        return _by_pandas(part, None)
    values = part.numbers.values
    if like.dtype.kind == "m":
        return pd.Series(pd.to_timedelta(values, unit="s"))
    if not (values % 1 == 0).all() or np.abs(values).max(initial=0) > 2**53 or "." in "".join(part.probe[:5]):
        return pd.Series(values, copy=False)
    return pd.Series(values.astype(bool if all(fold(t) in ("true", "false") for t in part.probe) else np.int64))


def _by_pandas(part: Part, dtype: type | None) -> pd.Series:
    cells = part.cells
    written = pd.Series(cells.texts if cells.counts[-1] else cells.texts[:-1], name="cell").to_csv(index=False)
    distinct = pd.read_csv(io.StringIO(written), dtype=dtype, skip_blank_lines=False, low_memory=False)["cell"]
    return distinct.take(cells.codes).reset_index(drop=True)
