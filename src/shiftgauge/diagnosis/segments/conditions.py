"""Conditions on one column, each of which picks exactly the rows that its words say."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import ABSENT, Column

_CUTS, _LEVELS, _FEW_VALUES, _MOST_VALUES = (0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93), 8, 3, 20
_SIGNS: dict[str, Callable[[Array, float], Array]] = {
    "=": np.equal,
    "!=": lambda a, b: np.abs(a - b) > 0,
    "<": np.less,
    ">=": np.greater_equal,
}


@dataclass(frozen=True, eq=False)
class Condition:
    """``holds`` says which rows of features meet it. A cluster's words come later, from its examples."""

    column: str
    text: str
    holds: Callable[[Matrix], Array]
    is_cluster: bool = False


def conditions(column: Column, X: Matrix) -> Iterator[Condition]:
    """Its commonest values and their opposites, or both sides of some round cuts; and its missing values."""
    values = column_values(column, X)
    seen, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if np.isnan(values).any():
        yield _missing(column)
    if column.kind == "category" or len(seen) <= _FEW_VALUES:
        for value in seen[np.argsort(-counts, kind="stable")[:_LEVELS]].tolist():
            yield _compared(column, "=", value)
            if len(seen) > 2:
                yield _compared(column, "!=", value)
        return
    for cut in round_cuts(column, values, _CUTS):
        yield from (_compared(column, sign, cut) for sign in ("<", ">="))


def partition(column: Column, X: Matrix) -> list[Condition]:
    """One for each value, or for each fifth of a column of many numbers; and one for missing values."""
    values = column_values(column, X)
    seen = np.unique(values[~np.isnan(values)])
    gaps = [_missing(column)] * bool(np.isnan(values).any())
    if column.kind == "category" or len(seen) <= _MOST_VALUES:
        return [*(_compared(column, "=", value) for value in seen.tolist()), *gaps]
    cuts = round_cuts(column, values, (0.2, 0.4, 0.6, 0.8)) or [float(seen[1])]
    inner = [both(_compared(column, ">=", low), _compared(column, "<", high)) for low, high in pairwise(cuts)]
    return [_compared(column, "<", cuts[0]), *inner, _compared(column, ">=", cuts[-1]), *gaps]


def both(first: Condition, second: Condition) -> Condition:
    """The rows that meet the two."""
    return Condition(first.column, f"{first.text} and {second.text}", lambda X: first.holds(X) & second.holds(X))


def _missing(column: Column) -> Condition:
    what = f"= {column.levels[-1]}" if column.levels and column.levels[-1] != ABSENT else "is missing"
    return Condition(column.name, f"{_name(column)} {what}", lambda X: np.isnan(column_values(column, X)))


def _compared(column: Column, sign: str, value: float) -> Condition:
    """A missing value meets none of these."""
    stored = float(np.float32(value - column.origin)) + column.origin
    compare = _SIGNS[sign]
    text = f"{_name(column)} {sign} {written(column, value)}"
    return Condition(column.name, text, lambda X: compare(column_values(column, X), stored))


def written(column: Column, value: float) -> str:
    """A value as the user would write it: a category's name, a date, or a number with the digits that it has."""
    if column.kind == "category":
        return column.levels[int(value)]
    if column.kind == "date":
        return str(np.datetime64(round(value * 86_400), "s")).removesuffix("T00:00:00")
    return f"{float(str(np.float32(value - column.origin))) + column.origin:.15g}"


def _name(column: Column) -> str:
    return f"[{column.name}]" if column.name.isdigit() else column.name


def round_cuts(column: Column, values: Array, levels: tuple[float, ...]) -> list[float]:
    """Near each quantile, the number with the fewest digits that leaves about as many rows below it."""
    known, found = np.sort(values[~np.isnan(values)]), {}

    def below(cut: float) -> int:
        return int(known.searchsorted(float(np.float32(cut - column.origin)) + column.origin))

    for exact in known[np.ceil(np.multiply(levels, len(known) - 1)).astype(int)].tolist():
        rounded = (round(exact) if column.kind == "date" else float(f"{exact:.{d}g}") for d in range(1, 16))
        wanted = below(exact)
        best = next((cut for cut in rounded if abs(below(cut) - wanted) <= len(known) / 100), exact)
        if rows := below(best):
            found[rows] = float(best)
    return sorted(found.values())
