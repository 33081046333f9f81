"""Recognising a target again, whatever file format it comes in and whichever source it is read with."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.data.domain import Domain
from shiftgauge.data.parse.cells import Cells, holds_numbers
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.table import Table
from shiftgauge.storage.sheet.key import checksum

_ROWS = 500
_MOST_CHECKSUMS = 5


def fingerprint(target: Domain) -> tuple[str, ...]:
    """A few columns' checksums. Constant columns say nothing of the rows, and have none."""
    return tuple(sorted(set(_checksums(target)))[:_MOST_CHECKSUMS])


def has_fingerprint(target: Domain, checksums: tuple[str, ...]) -> bool:
    """Whether the target has most of a fingerprint's checksums. Options such as --prediction take a column away."""
    return not checksums or len(set(checksums).intersection(_checksums(target))) > len(checksums) / 2


def _checksums(target: Domain) -> Iterator[str]:
    rows = np.unique(np.linspace(0, len(target) - 1, _ROWS).astype(int))
    if isinstance(target.raw, pd.DataFrame):
        columns = [_canonical(column) for _, column in target.raw.iloc[rows].items()]
    else:
        matrix = target.raw[rows]
        if sparse.issparse(matrix):
            matrix = matrix[:, np.unique(matrix.nonzero()[1])[:2000]].toarray()
        columns = [_canonical(pd.Series(column)) for column in np.reshape(matrix, (len(rows), -1)).T[:2000]]
    return (checksum("\n".join(cells).encode(errors="replace")) for cells in columns if len(set(cells)) > 1)


def _canonical(column: pd.Series) -> list[str]:
    table = Table("The target", {"": column.reset_index(drop=True)})
    part = Part(table, "", Spelling(lambda: [table], ".", None))
    if column.dtype.kind == "O" and part.looks == "number" and "day" not in part.probe[0] and not part.numbers.words:
        column = pd.Series(part.numbers.values)  # As a format with types would hold it.
    if holds_numbers(column) and column.dtype.kind != "m":
        return [f"{value + 0.0:.6g}" for value in column.to_numpy(np.float32, na_value=np.nan).tolist()]
    cells = Cells(column.map(lambda cell: getattr(cell, "digest", cell)))  # An image may have moved.
    return [cells.keys[code] for code in cells.codes]
