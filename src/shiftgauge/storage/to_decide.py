"""The table of rows whose labels would decide between ``adapt``'s candidates. Filled in, it is a set of labels."""

from pathlib import Path
from typing import Any

import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import collect
from shiftgauge.core.outputs import PathLike, check_output, is_stream
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.read.inputs import is_path, pieces
from shiftgauge.data.read.options import checked
from shiftgauge.data.read.table import Expected
from shiftgauge.diagnosis.readable import readable
from shiftgauge.storage.table import check_table_path

# The column of each row's place in the target, counted from 0.
PLACE = "shiftgauge_row"


def new_table(target: Domain, rows: Array, schema: Schema) -> pd.DataFrame:
    """The rows at these positions, after a blank column for their labels."""
    label = schema.label or "label"
    shown = readable(target, rows, schema).drop(columns=[PLACE, label], errors="ignore")
    return pd.concat([pd.DataFrame({PLACE: rows, label: pd.Series([None] * len(rows), dtype=object)}), shown], axis=1)


def check_new_path(path: PathLike) -> None:
    """Refuse a path that cannot take the table, or that has a file: it may hold someone's labels."""
    check_output(path)
    check_table_path(path)
    if not is_stream(path) and Path(path).expanduser().exists():
        raise InputError(f"{path} exists, and may hold labels. Choose another path for the rows to label, or move it.")


def has_places(given: Any, *, separator: str | None = None, encoding: str | None = None) -> bool:
    """Whether a DataFrame or a file is such a table, by its header alone."""
    if not is_path(given):
        return PLACE in getattr(given, "columns", ())
    if Path(given).suffix.lower() in (".npz", ".npy", ".mat"):
        return False
    options: Any = {"separator": separator, "encoding": encoding}
    try:
        with collect():
            table = next(pieces(given, str(given), Expected((PLACE,), None, False), checked(options), rows=10))
    except InputError:
        return False  # Whoever reads it will say what is wrong with it.
    return table.find(PLACE, position=False) is not None
