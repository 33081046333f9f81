"""What stands in a label's place while there is none, and when such a word is a class after all."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.numbers import is_number
from shiftgauge.data.notation.words import BLANKS, MISSING, NO_VALUE, TRUTH, listed, spelling_key, tidy, value_key
from shiftgauge.data.parse.cells import Cells, holds_numbers
from shiftgauge.data.parse.kinds import means_missing
from shiftgauge.data.read.table import Table

_WORDS = frozenset(
    (
        *("unknown", "unk", "missing", "pending", "tbd", "tba", "tbc", "todo", "nil", "undefined", "empty", "blank"),
        *("unlabelled", "unlabeled", "no label", "not labelled", "not labeled", "not available", "not applicable"),
        *("not known", "not set", "not yet", "unsure", "undetermined", "n/d", "n.d"),
    )
)
_MARKS = re.compile(r"[-?._*/ ]+")
# Numbers that stand for no value among labels that are never negative.
SENTINELS = (-1, -9, -99, -999, -9999, -99999)
# A word that may be a class or a placeholder is taken for a placeholder only in under this share of the rows.
_FEW = 0.1


def is_placeholder(text: str) -> bool:
    """Whether a text stands for no label, unless it is a class."""
    if text[-1:].isdigit():  # There may be millions of such.
        return False
    key = spelling_key(text)
    return key in MISSING or key in _WORDS or _MARKS.fullmatch(key.strip("()[]<>")) is not None


def is_unlabelled(labels: pd.Series, classes: Iterable[Any] = ()) -> Array:
    """The rows that have no label: blanks, and placeholders that are none of the ``classes``."""
    if holds_numbers(labels):
        return labels.isna().to_numpy()
    cells, names = Cells(labels), set(map(value_key, classes))
    return cells.spread([is_placeholder(text) and value_key(text) not in names for text in cells.texts], bool)


def placeholder_classes(table: Table, labels: pd.Series, predicted: pd.Series | None, scores: int) -> set[str]:
    """The placeholders among a source's labels that its table shows to be classes. Refuses where it shows neither.

    Args:
        predicted, scores: the prediction column if there is one, and the number of score columns.
    """
    if holds_numbers(labels):
        return set()
    cells, rows, others = Cells(labels), Counter[str](), list[str]()
    for text, count in zip(cells.texts, cells.counts.tolist(), strict=True):
        if is_placeholder(text):
            rows[tidy(text)] += count
        elif len(others) < 1000:
            others.append(tidy(text))
    words = {text for text, count in rows.items() if count and spelling_key(text) not in BLANKS}
    if not words:
        return set()
    predicted_keys = set() if predicted is None else set(map(value_key, Cells(predicted).texts))
    others = list({value_key(text): text for text in others}.values())

    def is_class(text: str) -> bool:
        key = value_key(text)
        by_model = key in predicted_keys or scores > max(len(others), 1)
        shown = _shown(text, others, table, by_model=by_model, has_model=predicted is not None or scores > 0)
        if shown is None and rows[text] >= _FEW * len(labels):
            raise InputError(
                f"{table.where}: {listed([text])} is the label of {rows[text]:,} rows, beside {listed(others, 3)}, and "
                f"may be a class or a missing label. For a class, pass --type {labels.name or 'y'}=category. "
                "Otherwise leave those cells blank."
            )
        return bool(shown)

    return {value_key(text) for text in sorted(words) if is_class(text)}


def _shown(text: str, others: Sequence[str], table: Table, *, by_model: bool, has_model: bool) -> bool | None:
    """Whether a placeholder is a class (True) or a missing label (False); None if nothing shows which."""
    key, numbers = spelling_key(text), all(map(is_number, others))
    closed = len(others) > 1 and all(is_number(each) or spelling_key(each) in TRUTH for each in others)
    if key in NO_VALUE and (closed or key == "?" or means_missing(table, key)):
        return False
    if by_model or (len(others) < 2 and key not in NO_VALUE):
        return True
    if key in _WORDS:
        return not (numbers or has_model)
    if closed:
        return False
    if key == "none" or (key.startswith("-") and any(each.startswith("+") for each in others)):
        return True
    codes = all(each.isupper() and len(each) > 1 for each in others)  # Such as EU and APAC.
    if key == "na" and (text == "Na" or codes or not table.untyped):
        return True
    return False if has_model else None


def without_sentinels(y: Array, source: Array) -> Array:
    """Labels that are numbers, with NaN for those such as -999 if the source's are never negative."""
    return np.where(np.isin(y, SENTINELS), np.nan, y) if source.min() >= 0 else y
