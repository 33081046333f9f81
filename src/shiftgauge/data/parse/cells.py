"""One column of one table, seen as its distinct spellings."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import MISSING, as_text, spelling_key, value_key


def holds_numbers(series: pd.Series) -> bool:
    """Whether the column's own type is a real number, a boolean or a duration."""
    return series.dtype.kind in "biufm"


def holds_dates(series: pd.Series) -> bool:
    """Whether the column's own type is a date or a period."""
    return series.dtype.kind == "M" or isinstance(series.dtype, pd.PeriodDtype)


def category_key(text: str, literals: Collection[str] = ()) -> str:
    """The key that all spellings of a category share. It is empty for a missing value."""
    if literals and (spelling := spelling_key(text)) in literals:
        return spelling
    return "" if (key := value_key(text)) in MISSING else key


class Cells:
    """A column factorised into its distinct values, so that work is done once for each and spread by ``codes``.

    Attributes:
        literals: the spellings, such as "na" or "1.10", that are categories of their own in this column.
    """

    def __init__(self, series: pd.Series, literals: Collection[str] = ()) -> None:
        self.series, self.literals = series, literals

    @cached_property
    def _factors(self) -> tuple[Array, list[object]]:
        series = self.series.astype("float32") if self.series.dtype == np.float16 else self.series
        try:
            codes, values = pd.factorize(series)
        except (TypeError, NotImplementedError):  # Lists and dicts have no hash.
            codes, values = pd.factorize(series.astype(object).map(str, na_action="ignore"))
        distinct = list(values.to_numpy()) if values.dtype == np.float32 else values.tolist()
        return np.where(codes < 0, len(distinct), codes), [*distinct, None]

    @property
    def codes(self) -> Array:
        """Each row's position in ``values``."""
        return self._factors[0]

    @property
    def values(self) -> list[object]:
        """The distinct values in order of appearance, and then None for empty cells."""
        return self._factors[1]

    @cached_property
    def counts(self) -> Array:
        """The number of rows that hold each value."""
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def texts(self) -> list[str]:
        """Each value as text."""
        return [as_text(value) for value in self.values]

    @cached_property
    def keys(self) -> list[str]:
        """Each value's category key; every way to write a missing value has the empty key."""
        return [category_key(text, self.literals) for text in self.texts]

    @cached_property
    def value_counts(self) -> Counter[str]:
        """The number of rows in each category, missing values apart."""
        rows = pd.Series(self.counts).groupby(np.array(self.keys, dtype=object), sort=False).sum()
        return Counter(rows.drop("").to_dict())

    def spread(self, per_value: object, dtype: object = None) -> Array:
        """One entry for each row, from one for each distinct value."""
        return pd.Series(per_value, dtype=dtype).to_numpy()[self.codes]
