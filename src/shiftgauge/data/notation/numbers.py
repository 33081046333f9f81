"""Numbers as people write them."""

import math
import re
from collections.abc import Callable

import pandas as pd

from shiftgauge.data.notation.words import THREE_DECIMALS, fold

_CURRENCY = r"(?:[a-z]{0,2}\$|[€£¥₹₩₽]|eur|usd|gbp|chf)"
_DRESSED = re.compile(
    rf"(?P<open>\()?'?(?P<sign>[+-])? ?{_CURRENCY}? ?(?P<late>[+-])?"
    r"(?P<digits>[0-9][0-9.,' ]*?|[.,][0-9]+)(?P<exponent>e[+-]?[0-9]+)?"
    rf" ?(?P<percent>%)?{_CURRENCY}?(?P<minus>-)?(?(open)\))"
)
_WRITTEN_WITH = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
        rf"(?:[{mark}][0-9]*)?"
    )
    for mark, other in (".,", ",.")
}
_CLOCK = re.compile(r"([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))? ?([ap]m)?")
# As pandas, Python and ISO 8601 write them.
_DURATION = re.compile(r"-?[0-9]+ days?(,? \+?[0-9:.]+)?|-?p(-?[0-9]+d)?t([0-9.]+[hms])+")
_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: math.inf for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")
}


def _seconds(text: str) -> float | None:
    if _DURATION.fullmatch(text):
        duration = pd.to_timedelta(text.upper() if "p" in text else text.replace(", ", " +"), errors="coerce")
        return None if pd.isna(duration) else float(duration.total_seconds())
    clock = _CLOCK.fullmatch(text)
    if clock is None:
        return None
    hours = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
    return 3600 * hours + 60 * int(clock[2]) + float(clock[3] or 0)


def _marks(digits: str) -> list[str]:
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(digits)]


def read_number(text: str, decimal: Callable[[str], str]) -> float | None:
    """The number that a cell spells, or None. ``decimal`` is asked about cells such as 1,234 only."""
    text = fold(text)
    parts = _DRESSED.fullmatch(text)
    if parts is None:
        return _WORDS[text] if text in _WORDS else _seconds(text)
    digits = parts["digits"].strip()
    marks = _marks(digits)
    if not marks:
        return None
    mark = marks[0]
    if THREE_DECIMALS.fullmatch(digits):
        mark = ("." if "." in digits else ",") if parts["exponent"] else decimal(text)
    whole, _, fraction = digits.partition(mark)
    value = float(f"0{re.sub('[^0-9]', '', whole)}.{re.sub('[^0-9]', '', fraction)}{parts['exponent'] or ''}")
    negative = parts["open"] or "-" in (parts["sign"], parts["late"], parts["minus"])
    return (-value if negative else value) / (100 if parts["percent"] else 1)


def is_duration(text: str) -> bool:
    """Whether a cell spells a duration or a time of day."""
    return _seconds(fold(text)) is not None


def is_number(text: str) -> bool:
    """Whether a cell spells a number with either decimal mark."""
    return read_number(text, lambda _: ".") is not None


def decimal_shown(text: str) -> str | None:
    """The decimal mark that a cell proves its file to use, if it proves one."""
    parts = _DRESSED.fullmatch(fold(text)) if "." in text or "," in text else None
    marks = _marks(parts["digits"].strip()) if parts else []
    return marks[0] if len(marks) == 1 else None
