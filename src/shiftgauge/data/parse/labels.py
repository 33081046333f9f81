"""From the user's labels to class codes, and back."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import note, warn
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import NO_VALUE, as_text, counted, listed, tidy, value_key
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.read.limits import MAX_CLASSES, at_most
from shiftgauge.data.read.table import Table


def is_unlabelled(labels: pd.Series) -> Array:
    """The rows that have no label."""
    cells = Cells(labels)
    return cells.spread([value_key(text) in NO_VALUE for text in cells.texts], bool)


def class_codes(classes: Array, labels: Any) -> Array:
    """Each label's position in ``classes``, however it is spelled; -1 if it is missing or no class."""
    cells = Cells(pd.Series(labels))
    exact = {tidy(as_text(name)): code for code, name in enumerate(classes.tolist())}
    loose = {value_key(name): code for code, name in enumerate(classes.tolist())}
    return cells.spread([exact.get(tidy(t), loose.get(value_key(t), -1)) for t in cells.texts], np.int64)


def find_classes(labelled: Sequence[Table], predictions: Sequence[Table], label: str | None) -> Array:
    """The sorted classes of the labelled tables, and any more that the predictions hold."""
    what = "The label" if label is None else f"The label {label!r}"
    spellings = _spellings(labelled)
    counts = {key: seen.total() for key, seen in spellings.items()}
    names = {key: seen.most_common(1)[0][0] for key, seen in spellings.items()}
    _check_classes(what, names, sum(counts.values()))
    if merged := [seen for seen in spellings.values() if len({as_text(name) for name in seen}) > 1]:
        note(f"Labels that differ only in spelling are one class, such as {listed(merged[0])}.")
    if lone := [names[key] for key, count in counts.items() if count == 1]:
        warn(f"Only one labelled row has the class {listed(lone)}, too few to learn it or to test on it.")

    known = {value_key(name) for name in names.values()}
    guessed = _spellings(predictions)
    extra = {key: next(iter(seen)) for key, seen in guessed.items() if value_key(key) not in known}
    if extra and (len(extra) == len(guessed) or len(extra) > max(len(names), 5)):
        raise InputError(
            f"The prediction column holds {listed(extra.values())}, and the classes are "
            f"{listed(names.values())}. --prediction takes predicted classes, written as the labels are."
        )
    if extra:
        warn(f"The model predicts the class {listed(extra.values())}, which no labelled row has.")
    return _in_own_type([*names.values(), *extra.values()], parse=labelled[0].untyped)


def with_classes(classes: Array, more: Sequence[Any]) -> Array:
    """The classes and some more, sorted."""
    return _in_own_type([*classes.tolist(), *more], parse=False)


def _spellings(tables: Sequence[Table]) -> dict[str, Counter[Any]]:
    """How often each class is spelled each way; the first table to have a class names it."""
    columns = [Cells(table.labels) for table in tables]
    # Where both "a" and "A" are common, they are letters to be told apart.
    letters = {t for t in map(tidy, columns[0].texts) if len(t) == 1 and t.isalpha()} if columns else set()
    cased = len(letters) > 10 and sum(letter.swapcase() in letters for letter in letters) > 10
    spellings: dict[str, Counter[Any]] = {}
    for cells in columns:
        earlier = set(spellings)
        for value, text, count in zip(cells.values, cells.texts, cells.counts.tolist(), strict=True):
            key = tidy(text) if cased and tidy(text) in letters else value_key(text)
            if count and key not in NO_VALUE:
                seen = spellings.setdefault(key, Counter())
                if key in earlier:
                    seen[seen.most_common(1)[0][0]] += count
                    count = 0
                seen[value] += count
    return spellings


def _check_classes(what: str, names: dict[str, Any], rows: int) -> None:
    if len(names) < 2:
        raise InputError(
            f"{what} has a single class, {listed(names.values())}. At least two are needed; check --label."
        )
    numbers = pd.to_numeric(pd.Series(list(names)), errors="coerce")
    numeric = numbers.notna().mean() > 0.9
    fractional = numeric and bool((numbers % 1 > 0).any())
    scattered = len(names) > max(rows / 2, 6) or (numeric and len(names) > max(rows / 4, 50))
    if scattered or (fractional and len(names) > 20):
        looks = "looks continuous" if numeric else "looks like an identifier"
        raise InputError(
            f"{what} {looks}: it has {len(names):,} different values in {rows:,} rows. Only classification "
            "is supported, so cut it into classes, or name another column with --label."
        )
    at_most(what, len(names), MAX_CLASSES, "classes", "Merge the rare ones.")


def _in_own_type(names: list[Any], *, parse: bool) -> Array:
    names = [name.item() if isinstance(name, np.generic) else name for name in names]
    keys = pd.Series([value_key(name) for name in names])
    texts = [as_text(name) for name in names]
    numbers = pd.to_numeric(keys, errors="coerce")
    if parse and {text.casefold() for text in texts} == {"true", "false"}:
        return np.array([False, True])
    if all(isinstance(name, bool | int | float) for name in names):
        return np.sort(np.array(names))
    padded = any(len(text) > 1 and text[0] == "0" and text[1].isdigit() for text in texts)
    words = any(text.strip()[:1].isalpha() for text in texts)
    if (parse or not isinstance(names[0], str)) and numbers.notna().all() and not (padded or words):
        return np.sort(numbers.to_numpy())
    return np.sort(np.array(texts))


def warn_of_absent_classes(classes: Array, codes: dict[str, Array]) -> None:
    """Say which sources lack a class that another has."""
    anywhere = np.unique(np.concatenate(list(codes.values())))
    absent = {name: np.setdiff1d(anywhere, y) for name, y in codes.items()}
    lacking = [f"{name} has no {listed(classes[gone], 3)}" for name, gone in absent.items() if len(gone)]
    if lacking:
        more = f", and so on for {counted(len(lacking) - 3, 'more source')}" if len(lacking) > 3 else ""
        warn(f"Some classes are absent from a source: {'; '.join(lacking[:3])}{more}.")
