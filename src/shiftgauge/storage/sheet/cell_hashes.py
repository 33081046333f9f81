"""Noticing that one column of a sheet was sorted alone, so that labels and rows no longer belong together.

Each row holds a hash of each of its cells. A spreadsheet that rewrites a cell changes its hash, which proves nothing.
Sorting leaves a column's hashes as they were, on other rows.
"""

import re
import zlib
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import gammaln

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.numbers import read_number
from shiftgauge.data.notation.words import name_key
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.read.table import Table
from shiftgauge.storage.sheet.labels import BLANK

HASHES = "audit_marks"
_LEAST_CHANCE = 1e-4


def row_hashes(data: pd.DataFrame) -> list[str]:
    """For each row an "m", and for each column four hexadecimal digits of its name and four of its cell."""
    columns = [[_hash(name_key(name)) + cell_hash for cell_hash in _cell_hashes(cells)] for name, cells in data.items()]
    return ["m" + "".join(hashes) for hashes in zip(*columns, strict=True)]


def check_hashes(table: Table) -> None:
    """Refuse a sheet in which cells of a data column have changed rows. A sheet without hashes is not checked."""
    if (column := table.find(HASHES, position=False)) is None:
        return
    rows = [dict(re.findall(r"(\w{4})(\w{4})", str(cell).strip().lower()[1:])) for cell in table.columns[column]]
    for name, cells in table.columns.items():
        name_hash = _hash(name_key(name))
        drawn = [row.get(name_hash) for row in rows]
        found = _cell_hashes(cells)
        moved = [i for i in range(len(rows)) if drawn[i] not in (None, found[i])]
        on_other_rows = Counter(drawn[i] for i in moved) & Counter(found[i] for i in moved)
        if on_other_rows.total() > max(1, len(moved) / 2):
            raise InputError(
                f"{table.where}, {table.place(min(moved))}: the column {name!r} holds another row's value. Some "
                "columns were sorted without the others. Undo that, check the labels, and sort whole rows only."
            )


def unhashed_columns(table: Table) -> list[str]:
    """The columns that the first row has no hash for, which are the sheet's own or were added to it."""
    column = table.find(HASHES, position=False)
    hashes = "" if column is None or not len(table) else str(table.columns[column].iloc[0]).strip().lower()[1:]
    names = set(re.findall(r"(\w{4})\w{4}", hashes))
    return [name for name in table.columns if _hash(name_key(name)) not in names]


def check_classes_unsorted(numbers: Array, labels: Array, where: str) -> None:
    """Refuse labels that stand class by class, beyond chance, while their rows stand as they were drawn."""
    filled = labels[labels != BLANK]
    counts = np.unique(filled, return_counts=True)[1]
    if (np.diff(numbers) < 0).any() or np.count_nonzero(np.diff(filled)) >= len(counts):
        return
    if gammaln(len(counts) + 1) + gammaln(counts + 1).sum() - gammaln(len(filled) + 1) < np.log(_LEAST_CHANCE):
        raise _sorted_alone(where)


def check_numbers_unsorted(numbers: Array, ranks: Array, where: str) -> None:
    """Refuse numeric labels whose ranks only rise or only fall, beyond chance, while their rows stand as drawn."""
    filled = ranks[ranks != BLANK]
    steps = np.diff(filled)
    counts = np.unique(filled, return_counts=True)[1]
    if (np.diff(numbers) < 0).any() or ((steps < 0).any() and (steps > 0).any()):
        return
    if np.log(2) + gammaln(counts + 1).sum() - gammaln(len(filled) + 1) < np.log(_LEAST_CHANCE):
        raise _sorted_alone(where)


def _sorted_alone(where: str) -> InputError:
    return InputError(
        f"{where}: the labels are in order, and their rows are still in the random order of the draw. The column "
        "'true_label' was sorted without the others. Undo that, and sort whole rows only."
    )


def _cell_hashes(column: pd.Series) -> list[str]:
    cells = Cells(column)
    numbers = [read_number(key, lambda _: ".") for key in cells.keys]
    # To fewer digits than a spreadsheet shows.
    hashes = [_hash(key if n is None else f"{n:.4g}") for key, n in zip(cells.keys, numbers, strict=True)]
    return [hashes[code] for code in cells.codes]


def _hash(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='replace')) & 0xFFFF:04x}"
