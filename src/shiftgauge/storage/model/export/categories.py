"""Text to one-hot features. ONNX cannot fold text as ``value_key`` does, so each level gets a regular expression."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from shiftgauge.data.encode.schema import Column
from shiftgauge.data.notation.words import INVISIBLE, MISSING, TRUTH, TYPOGRAPHY, spelling_key, value_key
from shiftgauge.storage.model.export.graph import Tensor, joined

_NUMBER = re.compile(r"(-?)([0-9]+)(?:\.([0-9]+))?")


def _escaped(character: str) -> str:
    return character if character.isalnum() else rf"\x{{{ord(character):x}}}"


def _any_of(characters: Iterable[str]) -> str:
    return f"[{''.join(map(_escaped, characters))}]"


_UNSEEN = _any_of(map(chr, INVISIBLE)) + "*"
_SPACE = r"[\t-\r\x1c-\x1f\x85\pZ]"
_PADDING = f"{_UNSEEN}(?:{_SPACE}{_UNSEEN})*"
_CHARACTER_PATTERNS = {" ": _SPACE + _PADDING} | {
    plain: _any_of([plain, *(chr(code) for code in TYPOGRAPHY if TYPOGRAPHY[code] == plain)])
    for plain in TYPOGRAPHY.values()
}


def distinct(texts: Tensor) -> tuple[Tensor, Tensor]:
    """The different texts, and each row's position among them, so that work on text is done once for each."""
    texts = texts.op("Concat", [""], axis=0)  # Some operators fail on no rows.
    values, _, positions = texts.graph.node("Unique", [texts], [object, np.int64, np.int64], sorted=0)
    return values, positions.op("Slice", [0], [-1])


def matches(texts: Tensor, pattern: str) -> Tensor:
    """Whether each text is wholly of this pattern, in RE2's syntax."""
    return texts.op("RegexFullMatch", dtype=bool, pattern=pattern)


def one_hot(column: Column, texts: Tensor) -> Tensor:
    """A category's one-hot features, of shape (rows, levels), as ``write_features`` gives them."""
    values, positions = distinct(texts)
    is_literal = matches(values, _padded(map(_as_written, column.literals))) if column.literals else None

    def holds(levels: Iterable[str]) -> Tensor:
        found = matches(values, _padded(pattern for level in levels for pattern in _spellings(level)))
        return found if is_literal is None else found & ~is_literal

    features = [
        matches(values, _padded([_as_written(spelling_key(level))]))
        if spelling_key(level) in column.literals
        else holds([level])
        for level in column.levels[:-2]
    ]
    features.append(holds(sorted(MISSING)))
    hot = joined([each.column() for each in features]).astype(np.float32)
    other = hot.op("ReduceMax", [1]) * -1 + 1
    order = [*range(len(features) - 1), len(features), len(features) - 1]
    return joined([hot, other]).take(order).take(positions, axis=0)


def _padded(patterns: Iterable[str]) -> str:
    return f"(?i){_PADDING}(?:{'|'.join(dict.fromkeys(patterns))}){_PADDING}"


def _as_written(word: str, stop: str = r"\.?") -> str:
    return _UNSEEN.join(_CHARACTER_PATTERNS.get(character) or _escaped(character) for character in word) + stop


def _spellings(level: str) -> list[str]:
    """Patterns of the spellings that share this level's key."""
    key = value_key(level)
    words = [key, level.removesuffix("."), *(word for word in TRUTH if TRUTH[word] == key)]
    words += [unicodedata.normalize(form, word) for form in ("NFC", "NFD") for word in words]
    # One full stop at the end does not count, so a word that ends in one has its key only before another.
    stops = {word: r"\.?" if value_key(word) == key else r"\." for word in words if value_key(word + ".") == key}
    patterns = [_as_written(word, stop) for word, stop in stops.items()]
    if parts := _NUMBER.fullmatch(key):
        minus, whole, fraction = parts.groups()
        dash = _CHARACTER_PATTERNS["-"]
        if minus:
            sign = dash
        elif key == "0":
            sign = rf"(?:\+|{dash})?"
        else:
            sign = r"\+?"
        point = r"(?:0+[.,]|\.)" if whole == "0" else f"0*{whole}[.,]"
        patterns.append(rf"{sign}{point}{fraction}0*\.?" if fraction else rf"{sign}0*{whole}(?:[.,]0*)?\.?")
    return patterns
