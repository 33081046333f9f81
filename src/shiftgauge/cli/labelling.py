"""``--interactive``: asking for a sheet's missing labels at the terminal."""

import csv
import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from shiftgauge.cli.output import say
from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.outputs import atomic, check_output
from shiftgauge.data.notation.words import as_text, listed, name_key
from shiftgauge.data.parse.labels.quantities import read_quantities
from shiftgauge.data.read.options import checked
from shiftgauge.data.read.table import Table
from shiftgauge.storage.cells import inert
from shiftgauge.storage.sheet.key import parse_key
from shiftgauge.storage.sheet.labels import BLANK, NEW, read_labels, without_marker
from shiftgauge.storage.sheet.sheet import KEY, LABEL, SEPARATORS, Sheet, is_own_column, read_sheet

_LONGEST_NAME = 30


def ask_for_labels(
    given: str,
    is_settled: Callable[[Sheet], bool] | None,
    *,
    separator: str | None,
    encoding: str | None,
    decimal: str | None,
) -> None:
    """Ask for each missing label in the order of the draw, and save each answer, until the verdict is settled."""
    path = Path(given).expanduser()
    options = checked({"separator": separator, "encoding": encoding})
    if path.suffix.lower() not in SEPARATORS:
        raise InputError(f"--interactive saves into the sheet, which must be a .csv or .tsv file. Save {path} as one.")

    def read() -> Sheet:
        with warnings.catch_warnings(action="ignore"):  # The audit that follows says it once.
            return read_sheet(path, separator=separator, encoding=encoding, decimal=decimal, blank=True)

    sheet = read()
    check_output(path)
    cells = _SheetFile(path, options.get("separator") or SEPARATORS[path.suffix.lower()], encoding or "utf-8-sig")
    classes = sheet.design.classes
    lines = {parse_key(line[cells.key], classes, str(path)).row: line for line in cells.rows}
    blank = [key for key, label in zip(sheet.keys, sheet.labels, strict=True) if label == BLANK]
    for number, key in enumerate(blank):
        if is_settled is not None and is_settled(sheet):
            say("The verdict is settled.")
            return
        if number == 0:
            what = f"class: {listed(classes, 30)}" if classes else "number"
            say(f"Type each row's {what}. Enter skips a row, and Ctrl-D stops.")
        say(f"\nTarget row {key.row}: label {int((sheet.labels != BLANK).sum()) + 1} of {len(sheet.keys)}", lines=True)
        shown = [
            (name, cell) for name, cell in zip(cells.header, lines[key.row], strict=False) if not is_own_column(name)
        ]
        width = min(max((len(name) for name, _ in shown), default=0), _LONGEST_NAME)
        for name, cell in shown:
            say(f"  {name:<{width}}  {cell}")
        answer = _ask_for_class(classes) if classes else _ask_for_number(decimal)
        if answer is None:
            return
        if answer:
            lines[key.row][cells.label] = inert(answer)
            cells.save()
            sheet = read()


def _ask_for_class(classes: tuple[str, ...]) -> str | None:
    """The class that was typed, nothing for a row that is skipped, or None at the end of the input."""
    while True:
        print("Class: ", end="", file=sys.stderr, flush=True)
        if not (typed := sys.stdin.readline()):
            say("")
            return None
        try:
            (code,) = read_labels([typed.strip()], classes, ["as typed"], "The answer")
        except InputError:
            say(f"That is no class.{did_you_mean(typed.strip()[:200], classes)} For a new one, type new:NAME.")
        else:
            if code >= 0:
                return classes[code]
            return f"new:{without_marker(typed.strip())}" if code == NEW else ""


def _ask_for_number(decimal: str | None) -> str | None:
    """The number that was typed, as text that reads alike in every locale; empty if skipped, None at the end."""
    while True:
        print("Number: ", end="", file=sys.stderr, flush=True)
        if not (typed := sys.stdin.readline()):
            say("")
            return None
        try:
            (value,) = read_quantities(Table("The answer"), pd.Series([typed.strip()]), decimal)
        except InputError:
            say("That is no number, or its comma may mark decimals or thousands. Write it like 1234.5.")
        else:
            return "" if np.isnan(value) else as_text(value)


class _SheetFile:
    """A sheet's file as plain cells, so that saving a label changes nothing else."""

    def __init__(self, path: Path, separator: str, encoding: str) -> None:
        self._path, self._separator, self._encoding = path, separator, encoding
        self._changed = path.stat().st_mtime_ns
        try:
            with path.open(newline="", encoding=encoding) as file:
                self._lines = list(csv.reader(file, delimiter=separator))
            top = next(i for i, line in enumerate(self._lines) if name_key(KEY) in map(name_key, line))
        except (StopIteration, UnicodeError, csv.Error):
            raise InputError(f"To save into {path}, --interactive needs its --separator and --encoding.") from None
        self.header = self._lines[top]
        self.key, self.label = ([*map(name_key, self.header)].index(name_key(name)) for name in (KEY, LABEL))
        self.rows = [line for line in self._lines[top + 1 :] if "".join(line[self.key : self.key + 1]).strip()]
        for line in self.rows:
            line += [""] * (self.label + 1 - len(line))

    def save(self) -> None:
        """Replace the file, whole or not at all."""
        if self._path.stat().st_mtime_ns != self._changed:
            raise InputError(f"Something else has changed {self._path}, so this answer is not saved. Run this again.")
        with atomic(self._path) as new, new.open("w", newline="", encoding=self._encoding, errors="replace") as file:
            csv.writer(file, delimiter=self._separator).writerows(self._lines)
        self._changed = self._path.stat().st_mtime_ns
