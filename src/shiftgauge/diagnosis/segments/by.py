"""The rows of each value of a column that the user names."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.notation.words import counted, tidy
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.literals import literals_in
from shiftgauge.diagnosis.segments.conditions import partition

MOST_VALUES = 100


class Group(NamedTuple):
    """One value of a column, with the masks of its rows among the reference's held-out rows and in the target."""

    rule: str
    source: Array
    target: Array


def by_feature(column: Column, source: Matrix, target: Matrix) -> list[Group]:
    """A group for each of its values on the target, or for each fifth of its numbers."""
    return [Group(each.text, each.holds(source), each.holds(target)) for each in partition(column, target)]


def by_cells(source: pd.Series, target: pd.Series) -> list[Group]:
    """The same for a column that is no feature. Without fractions it holds categories, the commonest first."""
    numbers = [
        pd.to_numeric(each, errors="coerce").to_numpy(np.float32, na_value=np.nan)[:, None] for each in (source, target)
    ]
    literals = literals_in(target)
    fractions = np.isfinite(numbers[1]).sum() == target.count() and np.nansum(numbers[1] % 1)
    if target.dtype.kind != "M" and fractions and not literals:
        return by_feature(Column(str(target.name), "number", slice(0, 1)), numbers[0], numbers[1])
    name = str(target.name)
    cells = Cells(pd.concat([target.astype(object), source.astype(object)]), literals)
    keys = pd.factorize(np.array(cells.keys, object))[0]
    theirs, ours = np.split(keys[cells.codes], [len(target)])
    counts = np.bincount(theirs)
    first = np.unique(keys, return_index=True)[1]
    _note_of_rest(int(np.count_nonzero(counts)), name)
    found = []
    for key in np.argsort(-counts, kind="stable")[: min(MOST_VALUES, np.count_nonzero(counts))].tolist():
        rule = f"{name} = {tidy(cells.texts[first[key]])}" if cells.keys[first[key]] else f"{name} is missing"
        found.append(Group(rule, ours == key, theirs == key))
    return found


def _note_of_rest(count: int, name: str) -> None:
    if count > MOST_VALUES:
        notes.note(f"--by leaves out the rarest {counted(count - MOST_VALUES, 'value')} of {name!r}.")
