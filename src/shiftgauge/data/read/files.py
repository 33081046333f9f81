"""Opening a path: which reader takes it, and what to say when none can."""

import bz2
import glob
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import note
from shiftgauge.core.outputs import is_pattern
from shiftgauge.data.notation.words import as_text, listed
from shiftgauge.data.read.formats import arrayfiles
from shiftgauge.data.read.formats.arff import read_arff
from shiftgauge.data.read.formats.delimited import read_delimited
from shiftgauge.data.read.formats.grid import is_named, known_names, read_grid
from shiftgauge.data.read.formats.image_labels import FILE_NAME, METADATA, labels_in_table
from shiftgauge.data.read.formats.images import IMAGE, LABEL, has_class_folders, is_image_source, read_images
from shiftgauge.data.read.formats.parquet import PARQUET, read_arrow_file
from shiftgauge.data.read.limits import check_table, check_unpacked
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.table import BadLines, EmptyInput, Expected, Table, as_position, from_frame, match_names

_COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_JSON, _UTF8 = "Write one object a line, or a list.", "utf-8-sig"
_DAMAGE = (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, pa.ArrowException)


def stem(path: Path) -> str:
    """A file's name without its format and compression. A pattern goes by its folder's."""
    if is_pattern(path):
        return next(level for level in reversed(path.absolute().parts) if not glob.has_magic(level))
    return Path(path.stem).stem if path.suffix.lower() in _COMPRESSED else path.stem or path.resolve().name


def read_file(path: Path, where: str, expected: Expected, reading: ReadOptions, rows: int | None) -> Iterator[Table]:
    """A file or a folder of images in pieces, of about so many ``rows`` where its format allows. ``where`` names it."""
    suffix = (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()
    with explained(where, reading):
        if suffix in PICKLES:
            raise InputError(
                f"{where} is a pickle, which could run code and is never loaded. Save the data as Parquet, CSV or .npz."
            )
        if path.is_file() and not path.stat().st_size:
            raise EmptyInput(f"{where} is empty. Check the path.")
        if suffix in PARQUET:
            yield from read_arrow_file(path, where, "parquet", rows)
        elif is_image_source(path):
            yield _read_image_folder(path, expected, reading)
        elif suffix == ".zip":
            yield from _zip(path, where, expected, reading)
        elif suffix in (".feather", ".arrow"):
            yield from read_arrow_file(path, where, "feather", rows)
        elif suffix in (".npz", ".npy"):
            yield arrayfiles.read_numpy(path, where, expected)
        elif suffix == ".mat":
            yield arrayfiles.read_matlab(path, where, expected)
        elif suffix in _SPREADSHEETS:
            yield from _spreadsheet(path, where, expected, reading)
        else:
            opened = _COMPRESSED.get(path.suffix.lower(), open)
            with opened(path, "rt", encoding=reading.get("encoding") or _UTF8) as stream:
                yield from _text(stream, suffix, where, expected, reading)


@contextmanager
def explained(where: str, reading: ReadOptions) -> Iterator[None]:
    """Turn what a damaged file makes a library raise into a message."""
    from python_calamine import CalamineError

    try:
        yield
    except InputError:
        raise
    except UnicodeError as error:
        if getattr(error, "reason", "") == "unexpected end of data":
            raise InputError(f"{where} ends in the middle of a character. Run this again once it is whole.") from None
        raise InputError(
            f"{where} is not {reading.get('encoding') or 'UTF-8'} text. Pass --encoding with the one it has "
            "(Windows programs often write cp1252 or utf-16) if every file has it, or save it again as UTF-8."
        ) from None
    except (*_DAMAGE, CalamineError) as error:
        if "allow_pickle" in str(error):
            raise InputError(f"{where} holds pickled objects, which are never loaded. Save plain arrays.") from None
        reason = str(getattr(error, "strerror", None) or error).partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"Cannot read {where}: {reason}. Check that it is whole, and of the format that its name says."
        ) from error


def _read_image_folder(path: Path, expected: Expected, reading: ReadOptions) -> Table:
    """A folder or zip of images as a table. The labels are the subfolders' names, or a column of its table."""
    table = None
    if expected.labelled and (path / METADATA).is_file() and isinstance(expected.label, str):
        options: Any = {name: value for name, value in reading.items() if name != "header"}
        table = next(
            iter(
                read_file(path / METADATA, str(path / METADATA), Expected((FILE_NAME,), expected.label), options, None)
            )
        )
    if table is None or (expected.label == LABEL and has_class_folders(path)):
        frame = read_images(path, expected.labelled)
        return replace(from_frame(frame[[IMAGE]], str(path)), labels=frame.get(LABEL))
    if table.find(expected.label, position=False) is None and has_class_folders(path):
        return _read_image_folder(path, replace(expected, label=None), reading)
    frame = read_images(path, labelled=False)
    return replace(from_frame(frame, str(path)), labels=labels_in_table(table, expected.label, path, frame[IMAGE]))


def _zip(path: Path, where: str, expected: Expected, reading: ReadOptions) -> Iterator[Table]:
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
        if len(members) != 1 or members[0].flag_bits & 1:
            raise InputError(f"{where} must hold images, or one table with no password. Unpack it first.")
        check_unpacked(where, members[0].file_size)
        with io.TextIOWrapper(archive.open(members[0]), reading.get("encoding") or _UTF8) as stream:
            yield from _text(stream, Path(members[0].filename).suffix.lower(), where, expected, reading)


def _text(text: IO[str], suffix: str, where: str, expected: Expected, reading: ReadOptions) -> Iterator[Table]:
    rest = expected.bad_lines.watched(text) if expected.bad_lines.skipped else text
    head = list(islice(rest, 20))
    lines = chain(head, rest)
    content = [line.strip() for line in head if line.strip() and not line.startswith("#")]
    if suffix in (".jsonl", ".ndjson", ".json"):
        yield from _json(lines, "".join(content).startswith("["), where, expected)
    elif suffix == ".arff" or any(line.lower().startswith("@relation ") for line in content):
        yield from read_arff(lines, where, expected)
    elif suffix in (".svmlight", ".libsvm", ".svm") or (
        suffix not in (".csv", ".tsv") and content and all(map(arrayfiles.SVMLIGHT_LINE.fullmatch, content))
    ):
        yield arrayfiles.read_svmlight(lines, where, expected)
    elif content and content[0].startswith("<") and content[0].endswith(">"):
        raise InputError(f"{where} is XML or HTML, not a table. Save it as CSV, with one row an example.")
    else:
        yield from read_delimited(lines, where, expected, reading)


def _json(lines: Iterator[str], one_list: bool, where: str, expected: Expected) -> Iterator[Table]:
    def parsed(number: int, text: str, bad_lines: BadLines) -> Iterator[Any]:
        try:
            yield json.loads(text)
        except json.JSONDecodeError as error:
            line = number + error.lineno - 1
            bad_lines.add(line, f"{where}, line {line}: not valid JSON ({error.msg}). {_JSON}")

    numbered = ((i, line.rstrip()) for i, line in enumerate(lines, 1) if line.strip())
    if one_list:
        records = chain.from_iterable(parsed(1, "".join(lines), BadLines()))
    else:
        records = chain.from_iterable(parsed(*line, expected.bad_lines) for line in numbered)
    count = 0
    while piece := list(islice(records, 20_000)):
        if not all(isinstance(item, dict) for item in piece):
            raise InputError(f"{where} holds something other than objects. {_JSON}")
        for item in piece if not expected.labelled else ():
            item.pop(expected.label, None)
        frame = pd.json_normalize(piece)
        if not count and len(piece) == 1 and all(isinstance(v, dict) and "0" in v for v in piece[0].values()):
            raise InputError(f'{where} holds columns, not rows. {_JSON} In pandas, that is orient="records".')
        sizes = frame.select_dtypes(float).abs().max()
        for name in set().union(*piece).intersection(sizes.index[sizes > 2**53]):
            frame[name] = pd.array([item.get(name) for item in piece])  # Long identifiers, rounded beside a null.
        check_table(where, count := count + len(frame), frame.shape[1])
        yield from_frame(frame, where)
    if not count:
        raise EmptyInput(f"{where} is empty. Check the path.")


def _spreadsheet(path: Path, where: str, expected: Expected, reading: ReadOptions) -> Iterator[Table]:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked(where, sum(member.file_size for member in archive.infolist()))
    book = CalamineWorkbook.from_path(str(path))
    names, wanted = book.sheet_names, reading.get("sheet")
    if wanted is None:
        tops = {name: book.get_sheet_by_name(name).to_python(nrows=30) for name in names if len(names) > 1}
        known = known_names(expected)
        filled = (
            [name for name, top in tops.items() if any(is_named([*map(as_text, row)], known) for row in top)]
            or [name for name, top in tops.items() if top]
            or names[:1]
        )
        if len(filled) > 1:
            raise InputError(f"{where} has the sheets {listed(filled)}. Choose one with --sheet.")
        name = filled[0]
    elif found := match_names([str(wanted)], names):
        name = found[str(wanted)]
    elif (position := as_position(wanted, len(names))) is not None:
        name = names[position]
    elif len(names) == 1:
        name = names[0]
        note(f"{where} has no sheet {wanted!r}; read its only sheet, {name!r}.")
    else:
        raise InputError(f"{where} has no sheet {wanted!r}. Pass --sheet with one of {listed(names, 12)}.")
    sheet = book.get_sheet_by_name(name)
    top = sheet.start[0] + 1 if sheet.start else 1
    rows = ((i, [as_text(cell) for cell in row]) for i, row in enumerate(sheet.to_python(), top))
    yield from read_grid(rows, where, expected, reading.get("header"))
