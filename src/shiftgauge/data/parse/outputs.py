"""Reading the columns that every row must fill: the model's predictions and scores, and the rows' weights."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import NO_VALUE, as_text, listed, value_key
from shiftgauge.data.parse.cells import Cells, holds_numbers
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.matching import missing_columns
from shiftgauge.data.read.table import Table


def lacks_prediction(predictions: pd.Series, classes: Iterable[Any]) -> Array:
    """The rows without a prediction. A word such as "unknown" is a prediction, and so is NA if it is a class."""
    if holds_numbers(predictions):
        return predictions.isna().to_numpy()
    cells = Cells(predictions)
    missing_words = NO_VALUE - set(map(value_key, classes))
    return cells.spread([not text[-1:].isdigit() and value_key(text) in missing_words for text in cells.texts], bool)


def read_predictions(table: Table, name: str, header: Sequence[str], classes: Iterable[Any]) -> Table:
    """The table with its prediction column as its labels."""
    require_columns(table, [name], "--prediction", header)
    empty = lacks_prediction(table.columns[name], classes)
    if empty.any():
        raise InputError(
            f"{table.where}, {table.place(int(empty.argmax()))}: no prediction in the column {name!r}. "
            "Fill it in, or remove the rows that have none."
        )
    return replace(table, labels=table.columns[name])


def numbers_in(table: Table, names: Sequence[str], flag: str, header: Sequence[str], spelling: Spelling) -> Array:
    """The named columns side by side, at full precision, with NaN where a cell holds no number."""
    require_columns(table, names, flag, header)
    return np.column_stack([Part(table, name, spelling).numbers.values for name in names]).astype(float)


def read_numbers(table: Table, names: Sequence[str], flag: str, header: Sequence[str], spelling: Spelling) -> Array:
    """The named columns side by side, as ``numbers_in`` gives them. A cell that holds no number is refused."""
    values = numbers_in(table, names, flag, header, spelling)
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        cell = "".join(map(as_text, table.columns[names[column]].iloc[[row]].dropna())).strip()
        raise InputError(
            f"{table.where}, {table.place(row)}: {flag} needs a number in the column {names[column]!r}, and the cell "
            f"{f'holds {listed([cell])}' if cell else 'is empty'}. Fill it in, or remove such rows."
            + (" For predicted classes, use --prediction." if flag == "--score" and cell[:1].isalpha() else "")
        )
    return values


def read_scores(table: Table, names: Sequence[str], header: Sequence[str], spelling: Spelling) -> Array:
    """The score columns, as they are stored."""
    return as_stored(read_numbers(table, names, "--score", header, spelling), table, names)


def as_stored(scores: Array, table: Table, names: Sequence[str]) -> Array:
    """Scores in their columns' type if that is a narrow float, in which a threshold is then held against them."""
    types = [getattr(table.columns[name].dtype, "numpy_dtype", table.columns[name].dtype) for name in names]
    return scores.astype(np.result_type(*types)) if all(each in (np.float16, np.float32) for each in types) else scores


def read_weights(table: Table, name: str, header: Sequence[str], spelling: Spelling) -> Array:
    """The weight column."""
    weights = read_numbers(table, [name], "--weight", header, spelling)[:, 0]
    if (weights < 0).any():
        raise InputError(
            f"{table.where}, {table.place(int(weights.argmin()))}: the weight in the column {name!r} is negative. "
            "Weights must be 0 or more."
        )
    return weights


def require_columns(table: Table, names: Sequence[str], flag: str, header: Sequence[str]) -> None:
    """Refuse a table that lacks a column which this option names."""
    if missing := [name for name in names if name not in table.columns]:
        raise missing_columns(table, missing, header, f"{flag} needs it in source and target.")
