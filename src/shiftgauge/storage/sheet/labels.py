"""Reading the labels that a person typed into an audit sheet."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.notes import note
from shiftgauge.core.types import Array
from shiftgauge.data.notation.numbers import is_number
from shiftgauge.data.notation.words import counted, fold, listed, value_key
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.parse.labels.placeholders import SENTINELS, is_placeholder

# Codes beside those of the classes: a label that is no class, none, and a class declared as "new:NAME".
UNRECOGNISED, BLANK, NEW = -1, -2, -3

_NEW = re.compile(r"\s*new\s*:\s*(?=\S)", re.IGNORECASE)
_SENTINELS = frozenset(map(str, SENTINELS))
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def read_labels(typed: Sequence[str], classes: Sequence[str], places: Sequence[str], where: str) -> Array:
    """Each cell's class code, or one of the codes above. Labels that look misspelt are refused."""
    code_of = meanings(list(dict.fromkeys(typed)), classes)
    codes = np.array([code_of[text] for text in typed])
    unrecognised = {text: places[typed.index(text)] for text, code in code_of.items() if code == UNRECOGNISED}
    # When so many are unrecognised, they are another coding of the classes rather than classes of their own.
    if (codes == UNRECOGNISED).sum() * 2 < (codes != BLANK).sum():
        unrecognised = {text: place for text, place in unrecognised.items() if looks_misspelt(text, classes)}
    if unrecognised:
        raise InputError(not_classes(unrecognised, classes, where))
    return codes


def not_classes(places: Mapping[str, str], classes: Sequence[str], where: str) -> str:
    """The message about these labels, each with its place."""
    named = [f"{listed([text])} ({place})" for text, place in places.items()]
    first = next(iter(places))
    more = f" and {counted(len(named) - 10, 'other')}" if len(named) > 10 else ""
    return (
        f"{where} has labels that are not classes: {', '.join(named[:10])}{more}."
        f"{did_you_mean(first[:200], classes)} The classes are {listed(classes, 12)}. Correct them, or, "
        f"for a class that the model does not have, write {listed([f'new:{first}'])}."
    )


def without_marker(text: str) -> str:
    """The class that "new:NAME" names."""
    return text[marker.end() :] if (marker := _NEW.match(text)) else text


def meanings(texts: list[str], classes: Sequence[str]) -> dict[str, int]:
    """The code of each distinct label."""
    names = np.array(classes, object)
    # A leading apostrophe is how a spreadsheet is told to keep a cell as text.
    spellings = (texts, [text.removeprefix("'") for text in texts], [without_marker(text) for text in texts])
    code_of = {}
    for text, *codes in zip(texts, *(class_codes(names, cells) for cells in spellings), strict=True):
        if known := [int(code) for code in codes if code >= 0]:
            code_of[text] = known[0]
        elif is_placeholder(text):
            code_of[text] = BLANK
        else:
            code_of[text] = NEW if _NEW.match(text) else _class_behind_date(text, classes)
    # Beside only one class, -1 may as well be another coding of the other.
    if len({code for code in code_of.values() if code >= 0}) > 1:
        code_of |= {t: BLANK for t, code in code_of.items() if code == UNRECOGNISED and value_key(t) in _SENTINELS}
    return code_of


def looks_misspelt(text: str, classes: Sequence[str]) -> bool:
    """Whether a label that is no class is more likely a slip than a new one."""
    if value_key(text) in _SENTINELS:
        return True
    if all(map(is_number, classes)):
        return not is_number(text)
    return bool(did_you_mean(text[:200], classes))


def _class_behind_date(text: str, classes: Sequence[str]) -> int:
    """The one class, such as "1-2", that a spreadsheet would rewrite as this date, such as "02-Jan"."""
    parts = _date_parts(text)
    if not parts or (parts.total() < 3 and not re.search("[a-z]", fold(text))):
        return UNRECOGNISED
    fits = [
        code
        for code, name in enumerate(classes)
        if Counter() < _date_parts(name) <= parts and re.sub(r"\w", "9", name) != re.sub(r"\w", "9", text)
    ]
    if len(fits) != 1:
        return UNRECOGNISED
    note(f"Read the label {text!r} as the class {classes[fits[0]]!r}, which a spreadsheet takes for a date.")
    return fits[0]


def _date_parts(text: str) -> Counter[int]:
    parts = re.split(r"[-/., ]+", re.sub(r"[ t]0?0:00(:00)?$", "", fold(text)))
    if len(parts) not in (2, 3) or not all(re.fullmatch(r"[0-9]{1,4}", p) or p[:3] in _MONTHS for p in parts):
        return Counter()
    return Counter(int(p) % 100 if p.isdigit() else _MONTHS.index(p[:3]) + 1 for p in parts)
