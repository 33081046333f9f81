"""A table of what each outcome costs: a row for each true class, and a column for each predicted one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.inputs import is_path, load
from shiftgauge.data.read.matching import without_padding
from shiftgauge.data.read.options import ReadOptions, checked
from shiftgauge.data.read.table import Expected, Table, from_frame

_LAYOUT = "It needs a row for each true class, named in the first column, and a column for each predicted class."


def read_costs(given: Any, classes: Array, reading: ReadOptions) -> Array:
    """``costs[true, predicted]``, from a file, a frame, a dict of dicts or a square array in the classes' order."""
    table = _table(given, classes, reading)
    first, *names = table.columns
    if first.casefold().startswith("pred"):
        raise InputError(f"{table.where} heads its first column {first!r}. {_LAYOUT} Turn it that way.")
    spelling = Spelling(lambda: [table], reading.get("decimal"), None)
    orders = []
    for what, found in (("row", table.columns[first].tolist()), ("column", names)):
        codes = class_codes(classes, found)
        if sorted(codes[codes >= 0].tolist()) != list(range(len(classes))):
            raise InputError(
                f"{table.where} has the {what}s {listed(found, 12) or 'none'}, and the classes are "
                f"{listed(classes.tolist(), 12)}. {_LAYOUT}"
            )
        orders.append(np.argsort(codes)[np.sum(codes < 0) :])
    costs = np.column_stack([Part(table, names[i], spelling).numbers.values for i in orders[1]])[orders[0]]
    if np.isnan(costs).any():
        true, predicted = classes[np.argwhere(np.isnan(costs))[0]].tolist()
        raise InputError(f"{table.where} has no number for predicting {predicted!r} for a row of {true!r}. Fill it in.")
    return costs.astype(float)


def _table(given: Any, classes: Array, reading: ReadOptions) -> Table:
    where = "The cost table"
    if is_path(given):
        options = checked({"encoding": reading.get("encoding"), "header": True})
        expected = Expected(tuple(map(str, classes.tolist())), labelled=False)
        return without_padding(load(given, where, expected, options))
    try:
        if isinstance(given, Mapping):
            given = pd.DataFrame.from_dict(dict(given), orient="index")
        elif not isinstance(given, pd.DataFrame):
            given = pd.DataFrame(np.asarray(given, float), index=classes, columns=classes)
    except (ValueError, TypeError) as error:
        raise InputError(f"{where} cannot be read ({error}). {_LAYOUT}") from error
    named = given.shape[1] > len(given)  # The true classes are in a column, and not in the index.
    return from_frame((given if named else given.rename_axis("true class").reset_index()).rename(columns=str), where)
