"""What each change is, in words."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Column, Schema
from shiftgauge.data.notation.words import listed
from shiftgauge.diagnosis.moved import typical

ANSWERS = "The model answers like rows otherwise than on the source: look for a new version, threshold or input."
FOREIGN = "Some labels are of a class that the source lacks, which the model cannot answer."


def of_column(
    column: Column, source: Array, target: Array, measured: float, likeness: float, led: Sequence[str]
) -> str:
    """``measured`` is the chance that its measurement changed, and it ``led`` the columns that moved with it."""
    before, after = typical(column, source, target)
    what = f"Column {listed([column.name])} went from {before} to {after}"
    if measured > 0.75:
        if abs(likeness) < 0.7:
            return f"{what}, and has lost much of its link to the other columns: check how it is filled in or joined."
        return f"{what}, unlike the columns that go with it: check how it is measured."
    along = f", and {listed(led, 3)} moved with it" if led else ""
    if measured < 0.25:
        return f"{what}{along}: the rows are of another mix."
    return f"{what}{along}. That may be another mix of rows, or another way to measure it."


def of_shares(schema: Schema, y: Array, shares: Array) -> str:
    """The class that gained most."""
    before = np.bincount(y, minlength=len(shares)) / len(y)
    k = int(np.argmax(shares - before))
    name = listed([schema.classes[k]])
    return f"The classes have other shares: {name} went from {before[k]:.0%} of rows to about {shares[k]:.0%}."


def of_whole(column: Column) -> str:
    """Of pictures, texts or vectors."""
    what = "texts" if column.kind == "text" else "pictures" if column.name in ("image", "pixels") else "vectors"
    return f"The {what} in {listed([column.name])} differ from the source's."


def of_many(names: Sequence[str]) -> str:
    """Of columns that are too many to tell apart."""
    return f"{'This column' if len(names) == 1 else 'These columns'} moved too: {listed(names, 3)}."
