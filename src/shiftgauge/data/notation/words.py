"""When two spellings are one name, one category or one missing value."""

import datetime
import math
import re
import unicodedata
import uuid
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from shiftgauge.core.types import Array

# What programs write for a missing value, and nobody calls a class or a category.
BLANKS = frozenset(
    (
        *("", "nan", "nat", "<na>", "\\n", "(null)", "(blank)"),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#error!"),
    )
)
# The further words are missing values too, unless the data shows one to be a name: NA is also North America.
NO_VALUE = BLANKS | {"?", "na", "n/a", "n.a", "null"}
MISSING = NO_VALUE | {"none", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}

TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200E, 0x200F, 0xAD, 0x1A, 0])
TYPOGRAPHY = {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"', 0x2212: "-", 0x2013: "-", 0x2014: "-"}
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d{1,2})?", re.ASCII)
_LONGEST_FIXED = 64
THREE_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def as_text(value: object) -> str:
    """A cell of any type as text that reads back as the same value in any locale."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float | np.floating | Decimal):
        text = str(value).removesuffix(".0")
        return text + "0" if THREE_DECIMALS.fullmatch(text) else text  # 1.2340 is not a thousand.
    if isinstance(value, bytes):
        return text_of_bytes(value)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def text_of_bytes(value: bytes) -> str:
    """Bytes as the text that they spell. Sixteen that spell none are a UUID."""
    text = value.decode(errors="backslashreplace")
    spelled = text.encode() == value and text.isprintable()
    return str(uuid.UUID(bytes=value)) if len(value) == 16 and not spelled else text


def tidy(text: str) -> str:
    """Text without padding, doubled spaces or invisible marks."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", text).translate(INVISIBLE)
    return " ".join(text.split())


def fold(text: str) -> str:
    """Text without the differences that typing and saving make."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(TYPOGRAPHY)
    return tidy(text).casefold()


def value_key(value: object) -> str:
    """The key that all spellings of one category share: "Yes ", "yes.", True and 1.0 have the same one."""
    key = fold(as_text(value)).removesuffix(".")
    if _PLAIN_NUMBER.fullmatch(key):
        if "e" in key and not re.search(r"\.|e[+-]", key):
            return key  # A code such as 12e3.
        digits = f"{Decimal(key.replace(',', '.')):f}"
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    return TRUTH.get(key, key)


def spelling_key(text: str) -> str:
    """A key like ``value_key``'s, in which numbers stay as they are written: 1.10 is not 1.1."""
    return fold(text).removesuffix(".")


def text_array(texts: Sequence[str]) -> Array:
    """An array of texts. Long ones are kept as objects, since NumPy gives every entry the room of the longest."""
    return np.array(texts, object if max(map(len, texts), default=0) > _LONGEST_FIXED else str)


def name_key(name: object) -> str:
    """The key that all spellings of a column name share: case, accents, spaces and punctuation do not count."""
    folded = fold(as_text(name))
    return "".join(c for c in unicodedata.normalize("NFKD", folded) if c.isalnum()) or folded


def listed(items: Iterable[object], most: int = 5) -> str:
    """Some names for a message: 'a', 'b' and 3 more."""
    names = [repr(text if len(text) <= 60 else text[:57] + "...") for text in map(str, items)]
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return ", ".join(names)


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 row, 2 rows."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | None) -> str:
    """A number to three significant digits, and in full from a thousand up."""
    if value is None or not math.isfinite(value):
        return "n/a"
    return f"{value:,.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:.3g}"
