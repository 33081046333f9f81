"""Reading a table's numbers and dates by that table's own conventions."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.dates import dayfirst_shown, days_of, read_dates, read_formatted
from shiftgauge.data.notation.numbered_dates import as_dates
from shiftgauge.data.notation.numbers import decimal_shown, is_duration, read_number
from shiftgauge.data.notation.words import MISSING, THREE_DECIMALS, fold
from shiftgauge.data.parse.cells import Cells, holds_dates, holds_numbers
from shiftgauge.data.read.options import NAMED_TIME_FORMATS
from shiftgauge.data.read.table import Table

_WITNESSES, _FIRST_LOOK = 25, 200
_LARGEST = np.finfo(np.float32).max
_SHOWN: dict[str, tuple[Callable[[str], Any], str]] = {
    "decimal": (decimal_shown, r"[0-9][.,]|[.,][0-9]"),
    "dayfirst": (dayfirst_shown, r"^\s*[0-9]{1,2}[-/.] ?[0-9]{1,2}[-/.]"),
}
_SPREADSHEET_ERRORS = tuple(word for word in MISSING if word.startswith("#"))


class UnknownDayOrder(InputError):
    """A date may have the day or the month first."""


@dataclass(frozen=True, eq=False)
class Reading:
    """A column as numbers, NaN where it has no value.

    Attributes:
        unread: positions of rows that hold something else: a word, an error code, an infinity.
        words: how many of those hold a word.
    """

    values: Array
    unread: Array
    words: int = 0


class Spelling:
    """Settles cells such as 1,234 and 01/02/2024: by their column, else their file, else the options.

    ``parts`` gives the whole file again, in pieces, so that a chunk is read as the whole file would be.
    """

    def __init__(
        self,
        parts: Callable[[], Iterable[Table]],
        decimal: str | None,
        dayfirst: bool | None,
        time_format: str | None = None,
    ) -> None:
        self._parts, self.time_format = parts, time_format
        self._given: dict[str, Any] = {"decimal": decimal, "dayfirst": dayfirst}
        self._seen: dict[tuple[str, int | None], dict[str, Counter[Any]]] = {}
        self.used: dict[str, set[Any]] = {"decimal": set(), "dayfirst": set()}
        self.assumed: set[str] = set()

    @property
    def dayfirst(self) -> bool | None:
        """The order in which this file's dates have been read, if there is one, or else the one that was given."""
        used = self.used["dayfirst"]
        return next(iter(used)) if len(used) == 1 else self._given["dayfirst"]

    def assume_dayfirst(self, dayfirst: bool) -> None:
        """Read in this order whatever dates the file leaves open."""
        self._given["dayfirst"] = dayfirst

    def fits_format(self, texts: Sequence[str]) -> bool:
        """Whether most of these cells are in the strftime format that was given."""
        if self.time_format in (None, *NAMED_TIME_FORMATS) or not texts:
            return False
        return bool(np.isfinite(read_formatted(pd.Series(texts), self.time_format)).mean() > 0.5)

    def numbers(self, table: Table, name: str, cells: Cells) -> Reading:
        """A column's numbers."""
        series = cells.series
        if holds_numbers(series):
            series = series.dt.total_seconds() if series.dtype.kind == "m" else series
            if not isinstance(series.dtype, np.dtype):
                return _finite(series.to_numpy(float, na_value=np.nan))
            # Wider types are not copied: there may be a million rows of each.
            return _finite(series.to_numpy(np.float32 if series.dtype.itemsize <= 2 else None))
        decimal = cache(partial(self._decimal, table, name))
        quick = _plain_numbers(series)
        if quick is not None and (quick[1] is None or decimal(quick[1]) == "."):
            return _finite(quick[0])
        read = [read_number(text, decimal) for text in cells.texts]
        return _spread(cells, np.array(read, dtype=float))

    def dates(self, table: Table, name: str, cells: Cells) -> Reading:
        """A column's dates, as days since 1970."""
        if holds_dates(cells.series):
            return _finite(days_of(cells.series))
        if self.time_format and self.fits_format(cells.texts[:-1][:_FIRST_LOOK]):
            return _spread(cells, read_formatted(pd.Series(cells.texts), self.time_format))
        days, numbers = self.dates_and_numbers(table, name, cells)
        return _spread(cells, days if np.isnan(numbers).all() else np.fmin(days, as_dates(numbers)))

    def dates_and_numbers(self, table: Table, name: str, cells: Cells) -> tuple[Array, Array]:
        """For each distinct value: its days if it is written as a date, and its value if it is a plain number."""
        days = read_dates(cells.texts, partial(self._dayfirst, table, name))
        numbers = np.full(len(days), np.nan)
        rest = np.flatnonzero(np.isnan(days))
        texts = [cells.texts[i] for i in rest]
        numbers[rest] = [None if is_duration(text) else read_number(text, lambda _: ".") for text in texts]
        return days, numbers

    def decimal_mark(self, name: str) -> str:
        """The mark with which to write a column's numbers."""
        return self._settle("decimal", name) or "."

    def _decimal(self, table: Table, name: str, cell: str) -> str:
        mark = self._settle("decimal", name)
        if mark is None and "," in cell:
            raise InputError(
                f"{table.where}, column {name!r}: the comma in {cell!r} may mark decimals or thousands, and "
                "nothing in the file settles it. Pass --decimal , for decimals or --decimal . for thousands."
            )
        if mark is None:
            self.assumed.add(name)
        self.used["decimal"].add(mark or ".")
        return mark or "."

    def _dayfirst(self, table: Table, name: str, cell: str) -> bool:
        dayfirst = self._settle("dayfirst", name)
        if dayfirst is None:
            raise UnknownDayOrder(
                f"{table.where}, column {name!r}: {cell!r} may have the day or the month first, and nothing "
                "in the file settles it. Pass --dayfirst or --monthfirst, or --type if these are not dates."
            )
        self.used["dayfirst"].add(dayfirst)
        return bool(dayfirst)

    def _settle(self, question: str, name: str) -> Any:
        # Most columns have all their witnesses in the first piece, and then the file need not be read twice.
        votes = self._survey(question, 1).get(name, Counter())
        if votes.total() == _WITNESSES and (answer := _agreed(votes)) is not None:
            return answer
        seen = self._survey(question, None)
        if (answer := _agreed(seen.get(name, Counter()))) is not None:
            return answer
        in_file = {answer for votes in seen.values() for answer in votes}
        return in_file.pop() if len(in_file) == 1 else self._given[question]

    def _survey(self, question: str, pieces: int | None) -> dict[str, Counter[Any]]:
        if (question, pieces) not in self._seen:
            seen: dict[str, Counter[Any]] = {}
            parts = self._parts()
            for part in islice(parts, pieces):
                for name, series in part.columns.items():
                    votes = seen.setdefault(name, Counter())
                    votes.update(islice(_witnesses(series, *_SHOWN[question]), _WITNESSES - votes.total()))
            self._seen[question, pieces] = seen
            if isinstance(parts, Sized) and len(parts) == 1:
                self._seen[question, None] = seen
        return self._seen[question, pieces]


def _agreed(votes: Counter[Any]) -> Any:
    ranked = votes.most_common()
    return ranked[0][0] if len(ranked) == 1 or (ranked and ranked[0][1] > 4 * ranked[1][1]) else None


def _witnesses(series: pd.Series, shown: Callable[[str], Any], pattern: str) -> Iterator[Any]:
    if holds_numbers(series) or holds_dates(series):
        return
    for start in range(0, len(series), 5000):
        texts = series.iloc[start : start + 5000].dropna()
        texts = texts[[isinstance(cell, str) for cell in texts]] if texts.dtype == object else texts
        texts = texts.astype("string")
        yield from (answer for answer in map(shown, texts[texts.str.contains(pattern)]) if answer is not None)


def _plain_numbers(series: pd.Series) -> tuple[Array, str | None] | None:
    """A column written as a program writes numbers, at Arrow's speed, and one cell like 1.234 if any."""
    try:
        texts = pa.array(series, from_pandas=True)
        open_cells = _open_cells(texts[:_FIRST_LOOK]) or _open_cells(texts)
        values = pc.cast(texts, pa.float64()).to_numpy(zero_copy_only=False)
    except (pa.ArrowException, TypeError, ValueError, OverflowError):
        return None
    return values, open_cells[0].as_py() if len(open_cells) else None


def _open_cells(texts: Any) -> Any:
    likely = texts.filter(pc.equal(pc.subtract(pc.binary_length(texts), pc.find_substring(texts, ".")), 4))
    return likely.filter(pc.match_substring_regex(likely, f"^{THREE_DECIMALS.pattern}$"))


def _finite(values: Array) -> Reading:
    unread = (np.abs(values) > _LARGEST).nonzero()[0]
    if len(unread):
        values = values.copy()
        values[unread] = np.nan
    return Reading(values, unread)


def _spread(cells: Cells, per_value: Array) -> Reading:
    word, marked = np.zeros((2, len(per_value)), bool)
    for i in np.flatnonzero(np.isnan(per_value)):
        text = fold(cells.texts[i])
        word[i] = text.removesuffix(".") not in MISSING and not text.startswith(_SPREADSHEET_ERRORS)
        marked[i] = text not in ("", "nan")
    finite = _finite(per_value[cells.codes])
    unread = np.union1d(finite.unread, np.flatnonzero(marked[cells.codes]))
    return Reading(finite.values, unread, int(cells.counts[word].sum()))
