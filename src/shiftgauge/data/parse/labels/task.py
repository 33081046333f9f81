"""Settling whether a study's label is a class or a number, and saying so."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import note
from shiftgauge.core.task import AUTO, REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.parse.labels.classes import NotClasses, are_numbers, find_classes
from shiftgauge.data.read.limits import MAX_CLASSES
from shiftgauge.data.read.table import Table

# The classes of a label that is a number.
NO_CLASSES = np.empty(0)


def settle_classes(
    task: str, labelled: Sequence[Table], predictions: Sequence[Table], label: str | None, *, declared: bool
) -> Array:
    """The sorted classes, or none for regression. "auto" takes numbers as classes wherever they can be that."""
    if task == REGRESSION:
        return NO_CLASSES
    if task == AUTO:  # Matching very many spellings would take long.
        labels, predicted = (_distinct(tables) for tables in (labelled, predictions))
        many = max(len(labels), len(predicted)) > 5 * MAX_CLASSES and len(labels) > 2
        if many and all(are_numbers(each) for each in (labels, predicted) if each):
            return NO_CLASSES
    try:
        return find_classes(labelled, predictions, label, declared=declared)
    except NotClasses as error:
        if task == AUTO:
            return NO_CLASSES
        raise InputError(f"{error} For a quantity, pass --task regression, with a model of numbers if any.") from None


def _distinct(tables: Sequence[Table]) -> Sequence[Any]:
    return list(dict.fromkeys(chain(*(t.labels.unique()[: 6 * MAX_CLASSES] for t in tables if t.labels is not None))))


def note_regression(label: str | None) -> None:
    """Say that the label is taken as a number."""
    note(f"The task is regression: the label{f' {label!r}' if label else ''} is taken as a number. See --task.")
