"""Warning of a column that tells a saved model nothing about new rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from shiftgauge.core.notes import warn
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Column, Schema
from shiftgauge.data.encode.stream import Chunk
from shiftgauge.data.parse.kinds import MAX_LEVELS
from shiftgauge.data.read.limits import MIN_ROWS


def watched(chunks: Iterable[Chunk], schema: Schema) -> Iterator[Chunk]:
    """The chunks, and after the last a warning for each column that was wholly empty or mostly new categories."""
    columns = [column for column in schema.columns if schema.form != "sparse" and column.kind != "image"]
    count, blind = 0, np.zeros((len(columns), 2), int)
    for chunk in chunks:
        count += chunk.X.shape[0]
        blind += np.array([_blind(column, chunk.X[:, column.span]) for column in columns], int).reshape(-1, 2)
        yield chunk
    for column, (empty, new) in zip(columns, blind.tolist(), strict=True):
        if new > (count - empty) / 2 or empty == count >= MIN_ROWS:
            what = f"has categories that it never saw in {new:,} of the {count:,} rows" if new else "is wholly empty"
            warn(f"The model cannot use the column {column.name!r}, which {what}. Write it as it was in the source.")


def _blind(column: Column, features: Array) -> tuple[int, int]:
    """How many rows have nothing in a column, and how many a category that the model is known not to have seen."""
    if column.kind == "category":
        return int(features[:, -1].sum()), int(features[:, -2].sum()) * (len(column.levels) - 2 < MAX_LEVELS)
    return int(np.sum(~features.any(axis=1) if column.kind == "text" else np.isnan(features).all(axis=1))), 0
