"""The key in each row of an audit sheet. It holds the whole design, so any rows can be moved or deleted.

Version 1, which every release must go on reading::

    v1:ROW:STRATUM:PREDICTED:SIZE0:DRAWN0:SIZE1:DRAWN1:TARGET:DRAW:CHECK
"""

import json
import re
import unicodedata
import zlib
from dataclasses import dataclass

from shiftgauge.core.errors import InputError
from shiftgauge.data.read.limits import MAX_ROWS

VERSION = 1


@dataclass(frozen=True)
class Design:
    """What all the rows of one sheet share.

    Attributes:
        classes: the model's classes, as text.
        sizes, drawn: for each stratum, its rows in the target and in the sheet.
        target: the target's fingerprint.
        draw: a checksum of the rows drawn and their predictions, which tells sheets apart.
    """

    classes: tuple[str, ...]
    sizes: tuple[int, int]
    drawn: tuple[int, int]
    target: tuple[str, ...]
    draw: str


@dataclass(frozen=True)
class Key:
    """One drawn row: its position in the target, its stratum, and the model's class code for it."""

    design: Design
    row: int
    stratum: int
    predicted: int


def checksum(content: bytes) -> str:
    """Eight hexadecimal digits. They guard against accidents, not forgery."""
    return f"{zlib.crc32(content):08x}"


def format_key(key: Key) -> str:
    """A key as text that no spreadsheet takes for a number, a date or a formula."""
    design = key.design
    counts = [n for pair in zip(design.sizes, design.drawn, strict=True) for n in pair]
    parts = [
        f"v{VERSION}",
        key.row,
        key.stratum,
        key.predicted,
        *counts,
        ".".join(design.target),
        design.draw,
    ]
    body = ":".join(map(str, parts))
    return f"{body}:{_check(body, design.classes)}"


def parse_key(text: str, classes: tuple[str, ...], place: str) -> Key:
    """The key that ``format_key`` wrote, for a sheet with these classes."""
    text = text.strip().lower()
    if (version := re.match(r"v(\d{1,4}):", text)) and int(version[1]) > VERSION:
        raise InputError(f"{place}: this sheet was drawn by a newer shiftgauge. Upgrade it.")
    parts = re.fullmatch(r"(v1:((?:\d{1,9}:){7})([0-9a-f.]*):([0-9a-f]+)):([0-9a-f]+)", text)
    if parts and parts[5] == _check(parts[1], classes):
        row, stratum, predicted, size0, drawn0, size1, drawn1 = map(int, parts[2].split(":")[:-1])
        target = tuple(filter(None, parts[3].split(".")))
        design = Design(classes, (size0, size1), (drawn0, drawn1), target, parts[4])
        if row < size0 + size1 <= MAX_ROWS and stratum < 2 and drawn0 <= size0 and drawn1 <= size1:
            return Key(design, row, stratum, predicted)
    raise damaged(place)


def damaged(place: str) -> InputError:
    """The refusal of a sheet whose own columns were changed."""
    return InputError(
        f"{place}: audit_key or audit_classes has been edited, or read in the wrong --encoding. Restore both "
        "from the blank sheet; the command that drew it, with the same seed, draws it again."
    )


def _check(body: str, classes: tuple[str, ...]) -> str:
    listed = unicodedata.normalize("NFC", json.dumps(classes, ensure_ascii=False))
    return checksum((body + listed).encode())
