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
from shiftgauge.storage.sheet.fingerprint import fingerprint, has_fingerprint
from shiftgauge.storage.table import check_table_path

# The column of each row's position in the target, counted from 0, and that of the target's fingerprint.
PLACE, _TARGET = "shiftgauge_row", "shiftgauge_target"


def new_table(target: Domain, rows: Array, schema: Schema) -> pd.DataFrame:
    """The rows at these positions, after a blank column for their labels."""
    label = schema.label or "label"
    shown = readable(target, rows, schema).drop(columns=[PLACE, _TARGET, label], errors="ignore")
    images = [column.name for column in schema.columns if column.kind == "image" and column.name in shown]
    shown = shown.assign(**{name: shown[name].map(str) for name in images})
    own = pd.DataFrame({PLACE: rows, label: pd.Series([None] * len(rows), dtype=object)})
    return pd.concat([own, shown], axis=1).assign(**{_TARGET: " ".join(["target", *fingerprint(target)])})


def check_new_path(path: PathLike) -> None:
    """Refuse a path that cannot take the table, or that has a file: it may hold someone's labels."""
    check_output(path)
    check_table_path(path)
    if not is_stream(path) and Path(path).expanduser().exists():
        raise InputError(f"{path} exists, and may hold labels. Choose another path for the rows to label, or move it.")


def has_places(given: Any, **read_options: Any) -> bool:
    """Whether a DataFrame or a file is a table of rows to label, by its header alone."""
    return PLACE in _head(given, read_options)


def check_target(given: Any, target: Domain, **read_options: Any) -> None:
    """Refuse any target but the one that the table was drawn from."""
    written = [str(cell).split() for cell in _head(given, read_options).get(_TARGET, ())]
    if written and not has_fingerprint(target, tuple(written[0][1:])):
        raise InputError(
            f"The rows to label were drawn from another target than {target.name!r}, or from its rows in another "
            f"order. Pass that target unchanged; or delete the column {PLACE}, and match the labels with --id."
        )


def _head(given: Any, read_options: Any) -> Any:
    if not is_path(given):
        return given[:10] if isinstance(given, pd.DataFrame) else {}
    if Path(given).suffix.lower() in (".npz", ".npy", ".mat"):
        return {}
    try:
        with collect():
            return next(
                pieces(given, str(given), Expected((PLACE,), None, False), checked(read_options), rows=10)
            ).columns
    except InputError:
        return {}  # Whoever reads it will say what is wrong with it.
