"""The column types in which a model gets its rows. They need choosing only for a text file, which has none."""

import io
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core import notes
from shiftgauge.data.domain import Domain
from shiftgauge.data.notation.numbers import is_duration, read_number
from shiftgauge.data.notation.words import as_text, listed, value_key
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.kinds import MAX_LEVELS, Part
from shiftgauge.data.parse.raw import is_padded, raw_columns
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.table import Table
from shiftgauge.models.columns import FittedColumns, own_names
from shiftgauge.models.rows import Layout

# Stands for a column's name where the choice is whether a sparse file's rows stay sparse.
SPARSE = "sparse rows"
MAX_AMBIGUITIES = 20
Ambiguity = tuple[Literal["verbatim", "trimmed"], Hashable]
_OFFSET = r"(?<=\d)(?:Z|[+-]\d\d:?\d\d)$"


@dataclass(frozen=True, eq=False)
class ColumnTypes:
    """Converts rows to one model's column types: a text cell to a category that it lists, or to what pandas reads.

    Attributes:
        words: the columns that are text in the source, and so stay text where the target has only digits.
        verbatim: those that keep what is written, such as 007, NA and true.
        trimmed: those that lose their padding. Padding that only the target has is always kept.
    """

    layout: Layout
    fitted: FittedColumns
    words: frozenset[Hashable] = frozenset()
    verbatim: frozenset[Hashable] = frozenset()
    trimmed: frozenset[Hashable] = frozenset()

    @classmethod
    def of(cls, layout: Layout, fitted: FittedColumns) -> "ColumnTypes":
        """The types that pandas would read, but with the padding of the source's categories trimmed."""
        raw, from_text = layout.source.raw, layout.source.given.as_text
        words = [name for name in _text_columns(raw) if not from_text or _is_text(_as_pandas_reads(raw[name], None))]
        padded = [name for name in _text_columns(raw) if from_text and is_padded(raw[name])]
        return cls(layout, fitted, frozenset(words), trimmed=frozenset(padded) - set(layout.of_kind("text")))

    @property
    def known(self) -> frozenset[Hashable]:
        """The columns whose categories the model lists."""
        names = own_names(self.fitted, self.layout.source.raw)
        return frozenset(column_name for name, column_name in names.items() if name in self.fitted.levels)

    def ambiguities(self) -> list[Ambiguity]:
        """The choices of type that the source's text file leaves open, in columns whose categories the model omits."""
        source = self.layout.source
        if not source.given.as_text or not isinstance(source.raw, pd.DataFrame):
            return [("verbatim", SPARSE)] if source.given.as_text and sparse.issparse(source.raw) else []
        known = self.known
        names = [name for name in _text_columns(source.raw) if name not in known]
        padded: list[Ambiguity] = [("trimmed", name) for name in names if name in self.trimmed]
        return [*padded, *(("verbatim", name) for name in names if _pandas_loses_text(source.raw[name].str.strip()))]

    def toggled(self, ambiguity: Ambiguity) -> "ColumnTypes":
        """A copy with one ambiguity resolved the other way."""
        field, name = ambiguity
        change: Any = {field: getattr(self, field) ^ {name}}
        return replace(self, **change)

    def fallbacks(self) -> Iterator["ColumnTypes"]:
        """Other types to try if the model fails on these.

        They toggle each ambiguity, and take each column of codes as text: one at a time, and then together.
        """
        source, ambiguities = self.layout.source, self.ambiguities()
        columns = source.raw.items() if source.given.as_text and isinstance(source.raw, pd.DataFrame) else ()
        codes: list[Ambiguity] = [("verbatim", name) for name, column in columns if are_codes(column)]
        singly = [[ambiguity] for ambiguity in (*ambiguities, *codes)][:MAX_AMBIGUITIES]
        for group in dict.fromkeys(map(tuple, filter(None, [*singly, ambiguities, codes, ambiguities + codes]))):
            yield reduce(ColumnTypes.toggled, group, self)

    def __call__(self, domain: Domain) -> Any:
        rows, from_text = domain.raw, domain.given.as_text
        if not isinstance(rows, pd.DataFrame):
            full = from_text and self.layout.schema.form == "dense" and SPARSE not in self.verbatim
            return rows.toarray() if full and sparse.issparse(rows) else rows
        rows = rows.copy(deep=False)
        names = {column_name: name for name, column_name in own_names(self.fitted, rows).items()}
        for column_name in {*names, *self.verbatim, *(_text_columns(rows) if from_text else ())}:
            column, name = rows[column_name], names.get(column_name, "")
            levels = self.fitted.levels.get(name)
            if from_text and levels is not None:
                column = _as_levels(column, levels, self._trimming(column_name, column))
            elif from_text and _is_text(column):
                if trimming := self._trimming(column_name, column):
                    column = column.mask(column.isin(list(trimming)), column.str.strip())
                if column_name not in self.verbatim:
                    column = _as_pandas_reads(column, str if column_name in self.words else None)
            elif from_text and column_name in self.verbatim:
                column = column.map(as_text, na_action="ignore").astype(object)
            if levels is not None and not domain.given.container and _is_text(column):
                # To an encoder None and NaN are two categories, and a file has one kind of missing value.
                empty = "" if from_text and "" in levels else np.nan  # A text file cannot tell "" from missing.
                missing = next((level for level in levels if pd.isna(level)), empty)
                column = column.astype(object).where(column.notna(), missing) if column.hasnans else column
            rows[column_name] = (
                self._categorical(column, column_name, levels) if name in self.fitted.categorical else column
            )
        return rows

    def _trimming(self, column_name: Hashable, column: pd.Series) -> dict[str, str]:
        """The cells of a column that lose their padding, and what they become."""
        if column_name not in self.trimmed:
            return {}
        trimming = _padded(column)
        new = _newly_padded(self.layout.source.raw[column_name], column)
        return {cell: trimmed for cell, trimmed in trimming.items() if cell not in new}

    def _categorical(self, column: pd.Series, column_name: Hashable, levels: list[Any] | None) -> pd.Series:
        codes = column.dtype.kind in "iuf" and (levels is None or not column.isin(levels).any())
        if codes or isinstance(column.dtype, pd.CategoricalDtype):
            return column
        if levels is None:
            levels = sorted(self.layout.source.raw[column_name].dropna().unique())
            notes.note(f"The model does not list the categories of {column_name!r}, so it got the source's, sorted.")
        return column.where(column.isin(levels)).astype(pd.CategoricalDtype(levels))


def warn_of_padding(layout: Layout, target: Domain) -> None:
    """Name the categories that only the target pads, since nobody can see that."""
    source = layout.source.raw
    if names := [n for n in layout.of_kind("category") if _newly_padded(source[n], target.raw[n])]:
        notes.warn(
            f"The target pads {listed(names)} with spaces, and the source does not. The model gets those cells as "
            "they are, and may not know them. If they are not padded where it runs, trim them."
        )


def _padded(column: pd.Series) -> dict[str, str]:
    return {cell: cell.strip() for cell in Cells(column).values if isinstance(cell, str) and cell != cell.strip()}


def _newly_padded(source: pd.Series, column: pd.Series) -> set[str]:
    """The padded cells that the source never has, though it has them plain."""
    padded = _padded(column)
    known = set(Cells(source).texts) if padded else set()
    return {cell for cell, trimmed in padded.items() if cell not in known and trimmed in known}


def _is_text(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and pd.api.types.infer_dtype(column, skipna=True) == "string"


def _text_columns(rows: Any) -> list[Hashable]:
    return [name for name, column in rows.items() if _is_text(column)] if isinstance(rows, pd.DataFrame) else []


def _pandas_loses_text(written: pd.Series) -> bool:
    """Whether pandas reads away a word such as NA or true, or a leading zero."""
    read = _as_pandas_reads(written, None)
    typed = not _is_text(read) and written.str.match(r"0\d|true|false", case=False).any()
    return bool(typed or read.isna().sum() > written.isna().sum())


def are_codes(column: pd.Series) -> bool:
    """Whether a column holds a few whole numbers, which a model may have learned as text."""
    return column.dtype.kind in "iuf" and column.nunique() <= MAX_LEVELS and bool((column.dropna() % 1 == 0).all())


def _as_pandas_reads(column: pd.Series, dtype: type | None) -> pd.Series:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    file = io.StringIO(pd.Series(distinct, name="cell").to_csv(index=False))
    read = pd.read_csv(file, dtype=dtype, skip_blank_lines=False, low_memory=False)["cell"]
    return read.take(codes).set_axis(column.index).rename(column.name)


def _as_levels(column: pd.Series, levels: list[Any], trimming: dict[str, str]) -> pd.Series:
    """Each cell as the category that it spells. Others are as pandas reads them, but stay text among text."""
    texts = [level for level in levels if isinstance(level, str)]
    by_text = {text.strip(): text for text in texts} | {text: text for text in texts}
    by_key = {value_key(level): level for level in levels}
    codes, distinct = pd.factorize(column)
    written = [trimming.get(text, text) for text in map(as_text, distinct)]
    read = _as_pandas_reads(pd.Series(written, dtype=object), str if texts else None)

    def level(cell: Any, default: Any) -> Any:
        if texts and isinstance(cell, str):
            return by_text.get(cell if cell in by_text else trimming.get(cell, cell), default)
        if texts:
            return by_key.get(value_key(cell), default)
        number = read_number(cell, lambda _: ".") if isinstance(cell, str) else cell
        return by_key.get(value_key(cell if number is None else number), default if number is None else number)

    mapped = [level(cell, default) for cell, default in zip(distinct, read, strict=True)]
    if list(map(repr, mapped)) == list(map(repr, distinct)):
        return column
    return pd.Series(np.array([*mapped, np.nan], dtype=object)[codes], index=column.index).infer_objects()


def retyped(
    rows: pd.DataFrame, layout: Layout, dayfirst: bool | None, *, parse: bool, spared: frozenset[Hashable] = frozenset()
) -> pd.DataFrame:
    """The features in the source's types; or, with ``parse``, numbers, dates and durations parsed from their text."""
    rows = rows.copy(deep=False)
    kinds = {column.name: column.kind for column in layout.schema.columns}
    for name in layout.of_kind("number", "date", "category"):
        kind = kinds[str(name)]
        like = layout.source.raw[name]
        column = rows[name]
        part = _part(column, layout, dayfirst, untyped=True)
        if name in spared or isinstance(column.dtype, pd.CategoricalDtype):
            continue
        if (
            parse
            and kind == "date"
            and _is_text(column)
            and column.str.contains(_OFFSET).any()
            and ":" in part.probe[0]
        ):
            rows[name] = _local_times(column)
            continue
        if parse and kind != "category":
            durations = column.dtype.kind == "m" or any(map(is_duration, part.probe[:5]))
            like = pd.Series([0]).astype("M8[ns]" if kind == "date" else "m8[ns]" if durations else float)
        same = like.dtype.kind == column.dtype.kind or {like.dtype.kind, column.dtype.kind} <= set("iuf")
        if not same or (column.dtype.kind == "f" and np.isinf(column).any()):
            source_part = _part(like, layout, layout.source.given.dayfirst, untyped=False)
            rows[name] = raw_columns(kind, [source_part, part])[1].array
    return rows


def _local_times(column: pd.Series) -> pd.Series:
    """Times as their own clocks show them: with their offset, or without if it changes, as it does in summer."""
    offsets = column.dropna().map(lambda cell: "".join(re.findall(_OFFSET, cell)))
    times = column if offsets.nunique() == 1 else column.str.replace(re.compile(_OFFSET), "", regex=True)
    return pd.to_datetime(times, format="mixed", errors="coerce")


def _part(column: pd.Series, layout: Layout, dayfirst: bool | None, *, untyped: bool) -> Part:
    table = Table("The rows", {"": column.reset_index(drop=True)})
    spelling = Spelling(lambda: [table], layout.schema.decimal, dayfirst, layout.schema.time_format)
    return Part(replace(table, untyped=untyped), "", spelling)
