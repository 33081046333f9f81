"""Which class each score column is for. The order of the columns means nothing."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy.optimize import linear_sum_assignment

from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.notes import note, warn
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels.classes import class_codes, with_classes
from shiftgauge.data.read.table import Table

Score: TypeAlias = str | int | Sequence[str | int] | Mapping[Any, str | int] | None
_REMEDY = "Name each column's class, as --score CLASS=COL or in Python as a dict."


def asked_scores(score: Score) -> tuple[tuple[Any, ...], tuple[str | int, ...]]:
    """The classes, if the user named them, and the columns."""
    classes = tuple(score) if isinstance(score, Mapping) else ()
    given: Any = score.values() if isinstance(score, Mapping) else score
    columns = () if given is None else (given,) if isinstance(given, str | int) else tuple(given)
    if not all(isinstance(name, str | int) for name in columns):
        raise InputError("score takes the names of columns, not their values. Add the scores to both tables.")
    return classes, columns


def by_class(
    scores: Array, columns: Sequence[str], named: Sequence[Any], classes: Array, source: Table
) -> tuple[Array, list[int]]:
    """The classes, with any that only a column names, and the position of each one's column."""
    if len(columns) == 1 and len(classes) == 2:
        raise InputError("For two classes and one column, pass --score COL and --positive CLASS.")
    names = named or classes_in_names(columns, classes)
    if names is None:
        return classes, _by_labels(scores, class_codes(classes, source.labels), columns, classes).tolist()
    codes = class_codes(classes, list(names))
    if missing := [name for code, name in enumerate(classes.tolist()) if code not in codes]:
        hint = did_you_mean(missing[0], [name for name, code in zip(names, codes, strict=True) if code < 0])
        raise InputError(f"--score has no column for the class {listed(missing)}.{hint} Give one for every class.")
    if extra := [name for name, code in zip(names, codes, strict=True) if code < 0]:
        warn(f"The model scores the class {listed(extra)}, which no labelled row has.")
        classes = with_classes(classes, extra)
    codes = class_codes(classes, list(names))
    if len(set(codes.tolist())) < len(codes) or codes.min() < 0:
        raise InputError(f"--score has two columns for one class, among {listed(names)}. Give one for each.")
    return classes, np.argsort(codes).tolist()


def classes_in_names(columns: Sequence[str], classes: Array) -> list[str] | None:
    """What is left of the names without the words that they share at each end, if every class is among that."""
    words = [re.split(r"([^\w-]+|_|(?<=[^\W\d])(?=\d))", name) for name in columns]
    lead, tail = (_shared([each[::step] for each in words]) for step in (1, -1))
    for start in range(lead, -1, -1):
        for end in range(tail, -1, -1):
            names = ["".join(each[start : len(each) - end]) for each in words]
            if set(class_codes(classes, names).tolist()) >= set(range(len(classes))):
                return names
    return None


def _shared(lists: list[list[str]]) -> int:
    return next((i for i, items in enumerate(zip(*lists, strict=False)) if len(set(items)) > 1), min(map(len, lists)))


def _by_labels(scores: Array, y: Array, columns: Sequence[str], classes: Array) -> Array:
    """For each class, the column that is highest on its rows of the source."""
    if len(columns) != len(classes):
        raise InputError(
            f"--score has {len(columns)} columns for the {len(classes)} classes {listed(classes.tolist())}, "
            f"so one is missing, or their names do not say which is which. {_REMEDY}"
        )
    centred = scores - scores.mean(axis=0)
    lift = np.array([centred[y == code].sum(axis=0) for code in range(len(classes))])
    order = linear_sum_assignment(lift, maximize=True)[1]
    pairs = [f"{name}={columns[column]}" for name, column in zip(classes.tolist(), order, strict=True)]
    note(f"Matched the score columns to the classes by the source's labels: {listed(pairs, 10)}. {_REMEDY}")
    return order
