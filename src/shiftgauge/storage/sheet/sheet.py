"""The audit sheet: target rows for a person to label, with all that an audit needs in its own cells."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import collect, warn
from shiftgauge.core.outputs import PathLike, atomic, check_output, is_stream
from shiftgauge.core.task import CLASSIFICATION, REGRESSION, TaskName
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.notation.words import as_text, counted, listed, name_key, tidy, value_key
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.parse.labels.quantities import read_quantities
from shiftgauge.data.read.inputs import is_path, load, pieces
from shiftgauge.data.read.options import ReadOptions, checked
from shiftgauge.data.read.table import Expected, Table
from shiftgauge.storage.cells import LONGEST_CELL, inert
from shiftgauge.storage.sheet.cell_hashes import (
    HASHES,
    check_classes_unsorted,
    check_hashes,
    check_numbers_unsorted,
    row_hashes,
    unhashed_columns,
)
from shiftgauge.storage.sheet.fingerprint import has_fingerprint
from shiftgauge.storage.sheet.key import Design, Draw, Key, damaged, format_key, parse_key
from shiftgauge.storage.sheet.labels import BLANK, read_labels, without_marker
from shiftgauge.storage.sheet.plan import Plan, parse_plan

ROW, LABEL, CLASSES, PLAN, KEY = "target_row", "true_label", "audit_classes", "audit_plan", "audit_key"

_EXPECTED = Expected(names=(LABEL, CLASSES, KEY))
SEPARATORS = {".csv": ",", ".tsv": "\t"}
_OWN_NAME = re.compile(r"targetrow|truelabel|auditkey|auditmarks|audit(classes|plan)\d*")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A sheet as it was read: each drawn row that is still in it, once, and from version 2 in the order drawn.

    Attributes:
        keys: each row's ``Key`` if the design is version 1's, and its ``Draw`` if it is a plan.
        typed: each row's label as it was written.
        labels: its class code, or one of the codes of ``sheet.labels``. Numbers that are equal share a code.
        numbers: if the labels are numbers, each one, or NaN.
    """

    design: Design | Plan
    keys: tuple[Any, ...]
    typed: Array
    labels: Array
    numbers: Array | None = None

    @property
    def task(self) -> TaskName:
        """The task that the sheet was drawn for."""
        return CLASSIFICATION if self.numbers is None else REGRESSION

    @property
    def drawn(self) -> int:
        """How many rows the sheet was drawn with."""
        return sum(self.design.drawn) if isinstance(self.design, Design) else max(key.drawn for key in self.keys)

    @property
    def reached(self) -> int:
        """How many rows were due to be labelled: up to the last one that is, or in version 1 all."""
        if isinstance(self.design, Design):
            return self.drawn
        return max(key.number for key, label in zip(self.keys, self.labels, strict=True) if label != BLANK)

    @property
    def target_rows(self) -> int:
        """How many rows the sheet's target has."""
        return sum(self.design.sizes) if isinstance(self.design, Design) else self.design.target_rows

    def check_target(self, target: Domain, schema: Schema) -> None:
        """Refuse any target but the one that the sheet was drawn from, and another task."""
        if self.task != schema.task:
            raise InputError(
                f"The sheet was drawn for {self.task}, and the task is {schema.task}. Pass --task {self.task}."
            )
        if self.target_rows != len(target) or not has_fingerprint(target, self.design.target):
            raise InputError(
                f"The sheet was drawn from another target than {target.name!r}, or from its rows in another order. "
                f"Pass the target that it was drawn from ({counted(self.target_rows, 'row')}), unchanged."
            )

    def filled(self) -> tuple[Array, list[Any]]:
        """The positions of the labelled rows in the target, and the name of each one's class, or its number."""
        filled = np.flatnonzero(self.labels != BLANK)
        if self.numbers is not None:
            return np.array([self.keys[i].row for i in filled]), self.numbers[filled].tolist()
        names = [
            self.design.classes[code] if code >= 0 else without_marker(text)
            for code, text in zip(self.labels[filled], self.typed[filled], strict=True)
        ]
        return np.array([self.keys[i].row for i in filled]), names


def is_own_column(name: str) -> bool:
    """Whether a column of this name is one of the sheet's own, and no data."""
    return bool(_OWN_NAME.fullmatch(name_key(name)))


def new_sheet(plan: Plan, keys: Sequence[Draw], shown: pd.DataFrame, known: Mapping[int, Any]) -> pd.DataFrame:
    """The sheet for these rows, indexed by position.

    Args:
        shown: what the person who labels them sees.
        known: the labels that some rows already have, by position.
    """
    labels = np.array([inert(as_text(known[key.row])) if key.row in known else None for key in keys], object)
    columns: dict[str, Any] = {LABEL: pd.Series(labels, index=[key.row for key in keys], dtype=object)}
    for name, cells in shown.items():
        name = inert(tidy(str(name)))
        while name in columns or is_own_column(name):
            name += " (data)"
        columns[name] = cells.array if cells.dtype.kind in "biufmM" else [inert(cell) for cell in cells]
    if data := {name: cells for name, cells in columns.items() if name != LABEL}:
        columns[HASHES] = row_hashes(pd.DataFrame(data))
    parts = ["p" + plan.text[start : start + LONGEST_CELL] for start in range(0, len(plan.text), LONGEST_CELL)]
    for name, cells in ((CLASSES, _in_cells(plan.classes)), (PLAN, parts)):
        columns |= zip(_numbered(name), cells, strict=False)
    columns[KEY] = [format_key(key, plan.classes) for key in keys]
    return pd.DataFrame(columns, index=pd.Index([key.row for key in keys], name=ROW))


def write_sheet(sheet: pd.DataFrame, path: PathLike) -> None:
    """Write a new sheet, with the byte-order mark by which spreadsheets know UTF-8."""
    check_sheet_path(path)
    with atomic(path) as new:
        sheet.to_csv(new, sep=SEPARATORS.get(Path(path).suffix.lower(), ","), encoding="utf-8-sig", errors="replace")


def check_sheet_path(path: PathLike) -> None:
    """Refuse a path that cannot take a new sheet, or whose file is anything but a blank sheet."""
    check_output(path)
    if is_stream(path):
        return
    path = Path(path).expanduser()
    if path.suffix.lower() not in SEPARATORS:
        raise InputError(f"The sheet is written as CSV, so {path} should end in .csv (or .tsv).")
    if not path.exists() or not path.stat().st_size:
        return
    if not is_sheet(path):
        raise InputError(f"{path} exists and is not a blank audit sheet. Choose another path, or delete it.")
    with collect():
        table = load(path, str(path), _EXPECTED, {})
    if table.find(LABEL) is None or any(_texts(table, LABEL)):
        raise InputError(f"{path} is a sheet that someone has filled in. Choose another path, or move it.")
    added = [name for name in unhashed_columns(table) if not is_own_column(name)]
    if added and (table.find(HASHES) or table.find(PLAN)):
        raise InputError(f"{path} is a sheet to which someone has added {listed(added)}. Choose another path.")


def is_sheet(given: Any, *, separator: str | None = None, encoding: str | None = None) -> bool:
    """Whether a DataFrame or a file is an audit sheet, by its header alone."""
    if not is_path(given):
        return name_key(KEY) in map(name_key, getattr(given, "columns", ()))
    if Path(given).suffix.lower() in (".npz", ".npy", ".mat"):
        return False
    try:
        with collect():
            table = next(pieces(given, str(given), _EXPECTED, _read_options(separator, encoding), rows=10))
    except InputError:
        return False  # Whoever reads it as data will say what is wrong with it.
    return table.find(KEY) is not None


def read_sheet(
    given: Any,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    blank: bool = False,
) -> Sheet:
    """A sheet from a DataFrame or a file, in any order of rows and columns. It needs a label, unless ``blank``."""
    table = load(given, "The sheet", _EXPECTED, _read_options(separator, encoding))
    if absent := [name for name in (KEY, CLASSES, LABEL) if table.find(name) is None]:
        raise InputError(
            f"{table.where} has no column {listed(absent)}. Pass a sheet drawn by --to-label "
            "(rows_to_label in Python), with its own columns kept."
        )
    cells = zip(_texts(table, KEY), _texts(table, LABEL), strict=True)
    table = table.take(np.flatnonzero([bool(key or label) for key, label in cells]))
    typed = _texts(table, LABEL)
    if not any(typed) and not (blank and typed):
        raise InputError(f"{table.where} has no labels yet. Fill in its {LABEL} column, and save it.")
    design, keys = _keys(table)
    check_hashes(table)
    if not design.classes:
        numbers = read_quantities(table, table.columns[table.require(LABEL, "an audit")], decimal)
        labels = np.where(np.isnan(numbers), BLANK, np.unique(numbers, return_inverse=True)[1])
        check_numbers_unsorted(np.array([key.number for key in keys]), labels, table.where)
    else:
        numbers = None
        places = [table.place(i) for i in range(len(table))]
        labels = read_labels(typed, design.classes, places, table.where)
    if design.classes and not isinstance(design, Design):
        check_classes_unsorted(np.array([key.number for key in keys]), labels, table.where)
    if (labels == BLANK).all() and not blank:
        raise InputError(f"{table.where} has only {listed(set(typed) - {''})} for labels. Fill in its {LABEL} column.")
    kept = _without_repeats(table, keys, labels)
    return Sheet(
        design=design,
        keys=tuple(keys[i] for i in kept),
        typed=np.array(typed, object)[kept],
        labels=labels[kept],
        numbers=None if numbers is None else numbers[kept],
    )


def _in_cells(classes: Sequence[str]) -> list[str]:
    """The classes as JSON lists, each short enough for one cell."""
    text = json.dumps(classes, ensure_ascii=False)
    if len(text) <= LONGEST_CELL or len(classes) == 1:
        return [text]
    return _in_cells(classes[: len(classes) // 2]) + _in_cells(classes[len(classes) // 2 :])


def _read_options(separator: str | None, encoding: str | None) -> ReadOptions:
    return checked({"separator": separator, "encoding": encoding, "sheet": 0})


def _texts(table: Table, name: str) -> list[str]:
    cells = Cells(table.columns[table.require(name, "an audit")])
    return [cells.texts[code].strip() for code in cells.codes]


def _numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}_{number}" for number in itertools.count(1))


def _repeated_cells(table: Table, name: str) -> list[str]:
    """The cells of a value that every row repeats, which may go on in numbered columns."""
    names = itertools.takewhile(table.find, _numbered(name))
    return [next(filter(None, _texts(table, each)), "") for each in names]


def _keys(table: Table) -> tuple[Design | Plan, list[Any]]:
    try:
        classes = tuple(str(name) for cell in _repeated_cells(table, CLASSES) for name in json.loads(cell))
    except (ValueError, TypeError):
        raise damaged(table.where) from None
    keys: list[Key | Draw] = []
    shown_rows = _texts(table, ROW) if table.find(ROW) else [""] * len(table)
    for i, (text, shown_row) in enumerate(zip(_texts(table, KEY), shown_rows, strict=True)):
        place = f"{table.where}, {table.place(i)}"
        if not text:
            raise InputError(f"{place} has a label and no {KEY}. Only drawn rows count, so remove it.")
        key = parse_key(text, classes, place)
        keys.append(key)
        if _sheet_identity(key) != _sheet_identity(keys[0]):
            raise InputError(f"{place} is from another sheet than {table.place(0)}. Audit each sheet alone.")
        if shown_row and str(key.row) not in (value_key(shown_row), re.sub(r"\D", "", shown_row)):
            raise InputError(
                f"{place}: {ROW} is {shown_row}, but its {KEY} belongs to row {key.row}. Some columns were "
                "sorted without the others. Undo that, and sort whole rows only."
            )
    if isinstance(keys[0], Key):
        return keys[0].design, keys
    if table.find(PLAN) is None:
        raise InputError(f"{table.where} has no column {PLAN!r}. Restore it from the blank sheet.")
    return parse_plan("".join(cell[1:] for cell in _repeated_cells(table, PLAN)), classes, keys[0], table.where), keys


def _sheet_identity(key: Key | Draw) -> Design | str:
    return key.design if isinstance(key, Key) else key.plan


def _without_repeats(table: Table, keys: Sequence[Key | Draw], labels: Array) -> list[int]:
    kept: dict[int, int] = {}
    for i, key in enumerate(keys):
        first = kept.setdefault(key.row, i)
        if labels[first] == BLANK:
            kept[key.row] = i
        elif labels[i] not in (BLANK, labels[first]):
            raise InputError(
                f"{table.where}: {table.place(first)} and {table.place(i)} are both target row {key.row}, "
                "with different labels. Remove one."
            )
    if repeats := len(keys) - len(kept):
        warn(f"{table.where} repeats {counted(repeats, 'row')}. Each target row was counted once.")
    return sorted(kept.values(), key=lambda i: getattr(keys[i], "number", keys[i].row))
