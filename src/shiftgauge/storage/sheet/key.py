"""The key in each row of an audit sheet. With it, any rows can be moved or deleted.

Every release must go on reading every version. The first holds its whole design, and the second points to a plan. The
third is laid out as the second, and its plan is that of a comparison of models::

    v1:ROW:STRATUM:PREDICTED:SIZE0:DRAWN0:SIZE1:DRAWN1:TARGET:DRAW:CHECK
    v2:NUMBER:DRAWN:ROW:PLAN:HIDDEN:CHECK
"""

import hashlib
import json
import re
import unicodedata
import zlib
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.read.limits import MAX_ROWS

OF_ONE_MODEL, OF_A_COMPARISON = 2, 3


@dataclass(frozen=True)
class Design:
    """What all the rows of one sheet of version 1 share.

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
    """One drawn row of version 1: its position in the target, its stratum, and the model's class code for it."""

    design: Design
    row: int
    stratum: int
    predicted: int


@dataclass(frozen=True)
class Draw:
    """One drawn row of version 2 or 3.

    Attributes:
        number, drawn: its place in the order of the draw, from 1, and how many rows its sheet was drawn with.
        row: its position in the target.
        plan: the checksum of the sheet's plan.
        values: its weight, and then the model's scores for it, if it has any. For a number: its weight,
            the prediction, and the mean and the standard deviation of the error that the belief expects.
            In a comparison: its rate.
    """

    number: int
    drawn: int
    row: int
    plan: str
    values: tuple[float, ...]
    version: int = OF_ONE_MODEL


def checksum(content: bytes) -> str:
    """Eight hexadecimal digits. They guard against accidents, not forgery."""
    return f"{zlib.crc32(content):08x}"


def format_key(key: Draw, classes: tuple[str, ...]) -> str:
    """A key as text that no spreadsheet takes for a number, a date or a formula, and that sorts as it was drawn."""
    hidden = _masked(np.array(key.values, "<f8").view(np.uint8), key.plan, key.number).tobytes().hex()
    body = f"v{key.version}:{key.number:0{len(str(key.drawn))}}:{key.drawn}:{key.row}:{key.plan}:{hidden}"
    return f"{body}:{_check(body, classes)}"


def parse_key(text: str, classes: tuple[str, ...], place: str) -> Key | Draw:
    """A key of any version, for a sheet with these classes."""
    text = text.strip().lower()
    if (version := re.match(r"v(\d{1,4}):", text)) and int(version[1]) > OF_A_COMPARISON:
        raise InputError(f"{place}: this sheet was drawn by a newer shiftgauge. Upgrade it.")
    key = _parse_version_1(text, classes) or _parse_draw(text, classes)
    if key is None:
        raise damaged(place)
    return key


def _parse_version_1(text: str, classes: tuple[str, ...]) -> Key | None:
    parts = re.fullmatch(r"(v1:((?:\d{1,9}:){7})([0-9a-f.]*):([0-9a-f]+)):([0-9a-f]+)", text)
    if parts is None:
        return None
    body, numbers, fingerprint, draw, check = parts.groups()
    row, stratum, predicted, size0, drawn0, size1, drawn1 = map(int, numbers.split(":")[:-1])
    in_range = row < size0 + size1 <= MAX_ROWS and stratum < 2 and drawn0 <= size0 and drawn1 <= size1
    if check != _check(body, classes) or not in_range:
        return None
    target = tuple(filter(None, fingerprint.split(".")))
    return Key(Design(classes, (size0, size1), (drawn0, drawn1), target, draw), row, stratum, predicted)


def _parse_draw(text: str, classes: tuple[str, ...]) -> Draw | None:
    parts = re.fullmatch(r"(v[23]:(\d{1,9}):(\d{1,9}):(\d{1,9}):([0-9a-f]{8}):((?:[0-9a-f]{16})+)):([0-9a-f]+)", text)
    if parts is None:
        return None
    body, number, drawn, row, plan, hidden, check = parts.groups()
    if check != _check(body, classes) or not 0 < int(number) <= int(drawn):
        return None
    values = _masked(np.frombuffer(bytes.fromhex(hidden), np.uint8), plan, int(number)).view("<f8")
    return Draw(int(number), int(drawn), int(row), plan, tuple(values.tolist()), int(text[1]))


def damaged(place: str) -> InputError:
    """The refusal of a sheet whose own columns were changed."""
    return InputError(
        f"{place}: audit_key, audit_plan or audit_classes has been edited, or read in the wrong --encoding. Restore "
        "them from the blank sheet; the command that drew it, with the same seed, draws it again."
    )


def _masked(content: Array, plan: str, number: int) -> Array:
    """Bytes that tell the eye nothing, or the original ones again. This keeps no secret from a program."""
    return content ^ np.frombuffer(hashlib.shake_128(f"{plan}:{number}".encode()).digest(len(content)), np.uint8)


def _check(body: str, classes: tuple[str, ...]) -> str:
    listed = unicodedata.normalize("NFC", json.dumps(classes, ensure_ascii=False))
    return checksum((body + listed).encode())
