"""Settling the classes where there is no source, from what the models say."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import note, warn
from shiftgauge.core.task import AUTO, CLASSIFICATION, REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.parse.labels.task import NO_CLASSES, settle_classes
from shiftgauge.data.read.table import Table

# The name of a class counts as so many rows, lest a list of them be taken for identifiers.
_ROWS_A_NAME = 5


def classes_of_outputs(
    task: str, predicted: Sequence[Table], scored: Sequence[Sequence[Any]], given: Sequence[Any] | None
) -> Array:
    """The sorted classes, or none for a number. Lone scores alone are of the classes 0 and 1.

    Args:
        predicted: tables whose labels are each model's predictions.
        scored: the classes that each model names.
        given: those that the user does.
    """
    named = [*(given or ()), *(name for each in scored for name in each)]
    if task == REGRESSION:
        if given is not None:
            raise InputError("--class is for classification, and the task is regression. Leave it out.")
        return NO_CLASSES
    if not (named or predicted):
        note("Without a source, the scores are taken to be of the classes 0 and 1. For others, pass --class for each.")
        named = [0, 1]
    tables = [Table("The classes", labels=pd.Series(named * _ROWS_A_NAME))] if named else []
    if given is not None and predicted:  # Their spelling comes first, and their type is that of the file's.
        tables[0] = Table("The classes", labels=tables[0].labels, untyped=all(isinstance(n, str) for n in given))
    try:
        classes = settle_classes(CLASSIFICATION if named else task, [*tables, *predicted], [], None, declared=False)
    except InputError as error:
        raise InputError(
            f"Without a source, the predictions stand for the label. {error} --class can name each class."
        ) from None
    if not len(classes) and task == AUTO:
        note("The task is regression: the predictions are taken as numbers. See --task.")
    if given is not None:
        codes = class_codes(classes, list(given)).tolist()
        if others := [name for code, name in enumerate(classes.tolist()) if code not in codes]:
            warn(f"A model predicts or scores {listed(others)}, which --class does not name. That counts as a mistake.")
    return classes
