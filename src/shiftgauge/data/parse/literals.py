"""The spellings in a column that are categories of their own, though they look like a missing value or another number.

NA may be North America, and 1.10 a version. The data has to show it, and in such a way that two files of one
population, saved differently, still give the same features.
"""

import re
from collections.abc import Sequence

import pandas as pd

from shiftgauge.data.notation.words import BLANKS, MISSING, spelling_key, tidy, value_key
from shiftgauge.data.parse.cells import holds_dates, holds_numbers
from shiftgauge.data.parse.kinds import MAX_LEVELS, Part, means_missing
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.table import Table

# Words that are more often a name than a missing value, where a format has missing values of its own.
_NAMES = frozenset({"na", "none"})
_PADDED_FRACTION, _VERSION = re.compile(r"\d+\.\d+0"), re.compile(r"\d+\.[1-3]0")
_LEADING_ZERO = re.compile(r"0\d+")


def find_literals(kind: str, parts: Sequence[Part]) -> tuple[str, ...]:
    """A column's literal spellings, as ``spelling_key`` writes them. ``parts`` starts with the sources."""
    texts = [part for part in parts if not (holds_numbers(part.cells.series) or holds_dates(part.cells.series))]
    found = set()
    if kind in ("category", "empty") and texts:
        found |= _words(parts)
    if kind in ("category", "number") and len(texts) == len(parts) and len(set(parts[0].probe)) <= MAX_LEVELS:
        found |= _numerals(parts, only_versions=kind == "number")
    return tuple(sorted(found))


def literals_in(series: pd.Series) -> tuple[str, ...]:
    """The literal spellings that one column shows by itself, with no other table's spelling to match."""
    table = Table("The column", {"": series.reset_index(drop=True)})
    part = Part(table, "", Spelling(lambda: [table], None, None))
    if part.looks != "number":
        return find_literals("category", [part])
    if holds_numbers(series) or len(set(part.probe)) > MAX_LEVELS:
        return ()
    spellings = _spellings(part)
    if not any("." in text for text in spellings):
        return tuple(sorted(_numerals([part], only_versions=False)))
    padded = sorted(filter(_PADDED_FRACTION.fullmatch, spellings))
    return tuple(padded) if all(map(_VERSION.fullmatch, padded)) else ()


def name_of_missing(parts: Sequence[Part]) -> str | None:
    """The word that a column has wherever it has no value, if it may be a name. Its rows then go by that."""
    written = {
        spelling_key(text): tidy(text)
        for part in parts
        for text, key, count in zip(part.cells.texts, part.cells.keys, part.cells.counts, strict=True)
        if count and not key
    }
    return next(iter(written.values())) if len(written) == 1 and written.keys() <= {*_NAMES, "-"} else None


def _spellings(part: Part) -> set[str]:
    return {spelling_key(text) for text, count in zip(part.cells.texts, part.cells.counts, strict=True) if count}


def _words(parts: Sequence[Part]) -> set[str]:
    """The words such as NA that are category names: a table has them beside other missing values, or has types.

    A word is none if the source lacks it, if a domain has only other missing values, or if it is among numbers too.
    """
    missing_words = [_spellings(part) & MISSING for part in parts]

    def is_name(word: str) -> bool:
        having = [(part, own) for part, own in zip(parts, missing_words, strict=True) if word in own]
        shown = any(len(own) > 1 or (word in _NAMES and not part.table.untyped) for part, own in having)
        everywhere = len(having) == sum(map(bool, missing_words))
        return shown and everywhere and not any(means_missing(part.table, word) for part, _ in having)

    return set(filter(is_name, missing_words[0] - BLANKS))


def _numerals(parts: Sequence[Part], *, only_versions: bool) -> set[str]:
    """The numerals that are categories of their own: 1.10 where a table has 1.1, and 007 where every table has 7."""
    spellings = [_spellings(part) for part in parts]
    doubled = [{text for text in own if value_key(text) != text and value_key(text) in own} for own in spellings]
    padded = set(filter(_PADDED_FRACTION.fullmatch, set.union(*spellings)))
    versions = padded & set.union(*doubled)
    if only_versions:  # 2.50 or 3.00 shows amounts that were typed in two ways.
        return versions if all(map(_VERSION.fullmatch, padded)) else set()
    return versions | set(filter(_LEADING_ZERO.fullmatch, set.intersection(*doubled)))
