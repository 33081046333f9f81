"""Delimited text: finding the separator and splitting the lines."""

import csv
import re
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from shiftgauge.core.errors import InputError
from shiftgauge.data.notation.numbers import is_number
from shiftgauge.data.read.formats.grid import HEAD_ROWS, Row, known_names, name_hits, read_grid
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.table import Expected, Table

_LONGEST_CELL, _LIMIT_LOCK = 2**26, threading.Lock()


def read_delimited(lines: Iterator[str], where: str, expected: Expected, reading: ReadOptions) -> Iterator[Table]:
    """The table in pieces."""
    head = list(islice(lines, HEAD_ROWS))
    if head and "\0" in head[0]:
        raise InputError(f"{where} is not a text table. If it is UTF-16 text, pass --encoding utf-16.")
    separator = reading.get("separator") or _find_separator(head, known_names(expected))
    lines = chain(head, lines)
    # A spreadsheet that expects another separator takes each line for one cell, and pads it with its own.
    if separator != ";" and sum(line.rstrip().endswith(";") for line in head) == sum(map(bool, map(str.strip, head))):
        lines = (line.rstrip().rstrip(";") + "\n" for line in lines)
    return read_grid(_rows(lines, separator, where), where, expected, reading.get("header"), separator != ",")


def _rows(lines: Iterable[str], separator: str, where: str) -> Iterator[Row]:
    """Cells keep their padding, which a model may have learned, except in a row where it could hide a quote."""
    rest = (line.replace("\t", " ").strip() + "\n" for line in lines) if separator == " " else iter(lines)
    line, hides_quote = 0, re.compile(rf'(?:^|{re.escape(separator)}) +"').search
    for text in rest:
        if separator != " " and '"' not in text and 1 < len(text) < _LONGEST_CELL:  # Most lines, and far quicker.
            yield (line := line + 1), text.removesuffix("\n").split(separator)
            continue
        skip = separator == " " or text.count('"') % 2 == 1 or (' "' in text and bool(hides_quote(text)))
        reader = csv.reader(chain([text], rest), delimiter=separator, skipinitialspace=skip, strict=True)
        with _LIMIT_LOCK:  # The limit on a cell's length is the whole process's, so it is put back.
            limit = csv.field_size_limit(_LONGEST_CELL)
            try:
                cells = next(reader)
            except csv.Error as error:
                raise InputError(
                    f"{where}, line {line + 1}: a quote is not closed, or text follows its close ({error}). "
                    "Mend that line, or pass --separator."
                ) from None
            finally:
                csv.field_size_limit(limit)
        yield line + 1, cells
        line += reader.line_num


def _find_separator(head: list[str], known: set[str]) -> str:
    """The separator that shows the known names; else the one that gives even rows and the most numbers."""

    def merit(separator: str) -> tuple[int, bool, int, int]:
        rows: list[list[str]] = []
        with suppress(InputError):
            rows.extend(cells for _, cells in _rows(head, separator, "") if cells)
        if not rows:
            return 0, False, 0, 0
        length, count = Counter(map(len, rows)).most_common(1)[0]
        even = length > 1 and count >= 0.7 * len(rows)
        numbers = sum(is_number(cell) for cells in rows[-5:] for cell in cells[:100])
        quoted = '" "' in head[0]
        if separator == " " and not (even and (quoted or numbers >= len(rows[-5:]) * min(length, 100) / 2)):
            return 0, False, -1, 0  # Spaces between words are not separators.
        return max(name_hits(cells, known) for cells in rows[:30]), even, numbers, length

    present = [mark for mark in ",\t;|" if any(mark in line for line in head)]
    best = max(present or ",", key=merit) if len(present) != 1 else present[0]
    found = merit(best)
    return " " if not found[1] and merit(" ")[:3] > found[:3] else best
