"""ARFF, the format of Weka and OpenML."""

import re
from collections.abc import Iterator
from itertools import chain

from shiftgauge.core.errors import InputError
from shiftgauge.data.read.formats.grid import Row, read_grid
from shiftgauge.data.read.table import Expected, Table

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)")


def read_arff(lines: Iterator[str], where: str, expected: Expected) -> Iterator[Table]:
    """The attributes' names as a header, above the data. Columns are then typed as those of any text file."""
    content = ((i, line) for i, line in enumerate(map(str.strip, lines), 1) if line and line[0] != "%")
    names = []
    for _, line in content:
        if attribute := _ATTRIBUTE.match(line):
            names.append(_unquoted(attribute[1]))
        elif line.lower().startswith("@data") and names:
            return read_grid(chain([(0, names)], (_row(*each, where) for each in content)), where, expected, True)
    raise InputError(f"{where} is not a whole ARFF file: it needs @attribute lines, and then @data.")


def _row(number: int, line: str, where: str) -> Row:
    if line[0] == "{":
        raise InputError(f"{where}, line {number}: sparse ARFF is not read. Save it as dense ARFF, CSV or svmlight.")
    return number, ["" if cell.strip() == "?" else _unquoted(cell) for cell in _CELL.findall(line)]


def _unquoted(cell: str) -> str:
    return re.sub(r"\\(['\"\\%])", r"\1", cell[1:-1]) if re.fullmatch(_QUOTED, cell) else cell
