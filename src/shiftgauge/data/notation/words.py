"""When two spellings are one name, one category or one missing value."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

# Besides these, "none" and dashes are missing in a feature, while a class may well be called so.
NO_VALUE = frozenset(
    (
        *("", "?", "na", "n/a", "n.a", "nan", "nat", "null", "<na>", "\\n", "(null)", "(blank)"),
        *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#error!"),
    )
)
MISSING = NO_VALUE | {"none", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}

TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
INVISIBLE = dict.fromkeys([0xFEFF, 0x200B, 0x200E, 0x200F, 0xAD, 0x1A, 0])
TYPOGRAPHY = {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"', 0x2212: "-", 0x2013: "-", 0x2014: "-"}
_PLAIN_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d{1,2})?", re.ASCII)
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
        return value.decode(errors="backslashreplace")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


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
    """What all spellings of one category share: "Yes ", "yes.", True and 1.0 have the same key."""
    key = fold(as_text(value)).removesuffix(".")
    if _PLAIN_NUMBER.fullmatch(key):
        if "e" in key and not re.search(r"\.|e[+-]", key):
            return key  # A code such as 12e3.
        digits = f"{Decimal(key.replace(',', '.')):f}"
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    return TRUTH.get(key, key)


def name_key(name: object) -> str:
    """What all spellings of one column name share: case, accents, spaces and punctuation do not count."""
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
