"""Reading the columns that every row must fill: the model's predictions and scores, and the rows' weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import as_text, listed
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.labels.classes import is_unlabelled
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.matching import missing_columns
from shiftgauge.data.read.table import Table


def read_predictions(table: Table, name: str, header: Sequence[str]) -> Table:
    """The table with its prediction column as its labels."""
    _require(table, [name], "--prediction", header)
    empty = is_unlabelled(table.columns[name])
    if empty.any():
        raise InputError(
            f"{table.where}, {table.place(int(empty.argmax()))}: no prediction in the column {name!r}. "
            "Fill it in, or remove the rows that have none."
        )
    return replace(table, labels=table.columns[name])


def read_numbers(table: Table, names: Sequence[str], flag: str, header: Sequence[str], spelling: Spelling) -> Array:
    """These columns side by side, at full precision."""
    _require(table, names, flag, header)
    values = np.column_stack([Part(table, name, spelling).numbers.values for name in names]).astype(float)
    if np.isnan(values).any():
        row, column = np.argwhere(np.isnan(values))[0]
        cell = "".join(map(as_text, table.columns[names[column]].iloc[[row]].dropna())).strip()
        raise InputError(
            f"{table.where}, {table.place(row)}: {flag} needs a number in the column {names[column]!r}, and the cell "
            f"{f'holds {listed([cell])}' if cell else 'is empty'}. Fill it in, or remove such rows."
            + (" For predicted classes, use --prediction." if flag == "--score" and cell[:1].isalpha() else "")
        )
    return values


def read_weights(table: Table, name: str, header: Sequence[str], spelling: Spelling) -> Array:
    """The weight column."""
    weights = read_numbers(table, [name], "--weight", header, spelling)[:, 0]
    if (weights < 0).any():
        raise InputError(
            f"{table.where}, {table.place(int(weights.argmin()))}: the weight in the column {name!r} is negative. "
            "Weights must be 0 or more."
        )
    return weights


def _require(table: Table, names: Sequence[str], flag: str, header: Sequence[str]) -> None:
    if missing := [name for name in names if name not in table.columns]:
        raise missing_columns(table, missing, header, f"{flag} needs it in source and target.")
