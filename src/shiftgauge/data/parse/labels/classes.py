"""From the user's labels to class codes, and back."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import note, warn
from shiftgauge.core.types import Array
from shiftgauge.data.notation.numbers import is_number
from shiftgauge.data.notation.words import TRUTH, as_text, counted, listed, spelling_key, text_array, tidy, value_key
from shiftgauge.data.parse.cells import Cells
from shiftgauge.data.read.limits import MAX_CLASSES, at_most
from shiftgauge.data.read.table import Table

_MOST_GRADES, _FEWEST_COUNTS = 12, 7
# The keys of false and true. PostgreSQL writes f and t.
_TRUTH_PAIRS = (("0", "1"), ("f", "t"), ("n", "y"))
_OWN_ZEROS = re.compile(r"0\d+|\d+\.\d*[1-9]0+")


class NotClasses(InputError):
    """The labels are numbers, and they or the model's predictions cannot be classes."""


def are_numbers(values: Sequence[Any]) -> bool:
    """Whether nearly all of these distinct values are numbers."""
    return bool(np.mean([is_number(as_text(value)) for value in values[:1000]]) > 0.9)


def class_codes(classes: Array, labels: Any) -> Array:
    """Each label's position in ``classes``: as it is written, or else the only one that is spelled like it; or -1."""
    cells = Cells(pd.Series(labels))
    exact = {tidy(as_text(name)): code for code, name in enumerate(classes.tolist())}
    keys = [value_key(name) for name in classes.tolist()]
    loose = {key: keys.index(key) for key, count in Counter(keys).items() if count == 1}
    if (own := tuple(sorted(keys))) in _TRUTH_PAIRS:
        loose |= {key: keys.index(same) for pair in _TRUTH_PAIRS for key, same in zip(pair, own, strict=True)}
    return cells.spread([exact.get(tidy(t), loose.get(value_key(t), -1)) for t in cells.texts], np.int64)


def find_classes(
    labelled: Sequence[Table], predictions: Sequence[Table], label: str | None, *, declared: bool
) -> Array:
    """The sorted classes of the labelled tables, and any more that the predictions hold.

    Args:
        declared: whether the user said that the labels are categories, so that A and a are two.
    """
    what = "The label" if label is None else f"The label {label!r}"
    names: list[Any] = []
    for table in labelled:
        own = _one_spelling_each(_written(table), what, declared)
        # Another table may spell a class its own way, but numbers that one table writes in two ways are two classes.
        keys = Counter(map(value_key, own))
        texts = {tidy(as_text(name)) for name in names}
        codes = class_codes(np.array(names, object), list(own))
        spelled = set(map(value_key, names))
        known = [code >= 0 or value_key(text) in spelled for text, code in zip(own, codes, strict=True)]
        names += [
            name
            for (text, name), same in zip(own.items(), known, strict=True)
            if text not in texts and not (same and keys[value_key(text)] == 1)
        ]
    _check_classes(what, names, sum(len(table.labels) for table in labelled if table.labels is not None))
    keys = Counter(map(value_key, names))
    if alike := sorted((name for name in names if keys[value_key(name)] > 1), key=value_key):
        warn(f"{what} has classes that differ only in spelling: {listed(alike, 6)}. If they are one, write it one way.")

    guessed = {value_key(text): name for table in predictions for text, name in _written(table).items()}
    codes = class_codes(np.array(names, object), list(guessed))
    extra = [name for (key, name), code in zip(guessed.items(), codes, strict=True) if code < 0 and key not in keys]
    if extra and (len(extra) == len(guessed) or len(extra) > max(len(names), 5)):
        holds = (
            f"The prediction column holds {listed(extra)}, and the classes are "
            f"{listed(names)}. --prediction takes predicted classes, written as the labels are."
        )
        if not (are_numbers(names) and are_numbers(extra)):
            raise InputError(holds)
        if len(names) > 2:
            raise NotClasses(holds)
        raise InputError(f"{holds} Pass a score as --score, or for a predicted quantity add --task regression.")
    if extra:
        warn(f"The model predicts the class {listed(extra)}, which no labelled row has.")
    return _in_own_type([*names, *extra], parse=labelled[0].untyped)


def with_classes(classes: Array, more: Sequence[Any]) -> Array:
    """The classes and some more, sorted."""
    return _in_own_type([*classes.tolist(), *more], parse=False)


def with_written_classes(classes: Array, more: Sequence[str]) -> Array:
    """The classes and some more that a person typed. Beside classes that are numbers, a number is one too."""
    return _in_own_type([*classes.tolist(), *more], parse=classes.dtype.kind in "iuf")


def _written(table: Table) -> dict[str, Any]:
    """A table's labels by their text, less padding, the commonest first. Every row has one."""
    cells = Cells(table.labels)
    written: dict[str, Any] = {}
    for i in np.argsort(-cells.counts[:-1], kind="stable").tolist():
        written.setdefault(tidy(cells.texts[i]), cells.values[i])
    return written


def _one_spelling_each(written: dict[str, Any], what: str, declared: bool) -> dict[str, Any]:
    """Yes beside yes is one class, under its commonest spelling. 1.10 beside 1.1 is two, and A beside a may be."""
    kept: dict[tuple[str, str], str] = {}
    keys = {text: value_key(text) for text in written}
    truths = set(keys.values()) <= {"0", "1"}
    for text, key in keys.items():
        spelling = spelling_key(text)
        letters = key.isalpha() and len(key) <= 2 and key != "ok"
        if letters and declared:
            variant = text
        elif _OWN_ZEROS.fullmatch(spelling):
            variant = spelling
        else:  # Among other classes, yes is not the number 1.
            variant = "word" if spelling in TRUTH and not truths else ""
        if (first := kept.setdefault((key, variant), text)) == text:
            continue
        if letters and first.rstrip(".") != text.rstrip("."):
            raise InputError(
                f"{what} has both {first!r} and {text!r}, which may be one class or two. If they are one, write it "
                "one way. If they are two, pass --type LABEL=category, with the label column's name."
            )
        if not (is_number(text) and is_number(first)):
            note(f"Read the label {listed([text])} as the class {listed([first])}.")
    return {text: written[text] for text in kept.values()}


def _check_classes(what: str, names: list[Any], rows: int) -> None:
    if len(names) < 2:
        raise InputError(
            f"{what} has a single class or value, {listed(names)}. At least two are needed; check --label."
        )
    numbers = pd.to_numeric(pd.Series([*map(value_key, names)]), errors="coerce")
    numeric = numbers.notna().mean() > 0.9
    fractional = numeric and bool((numbers % 1 > 0).any())
    scattered = len(names) > max(rows / 2, 6) or (numeric and len(names) > max(rows / 4, 50))
    many = f"it has {len(names):,} different values in {rows:,} rows."
    if (scattered or (fractional and len(names) > 20) or len(names) > MAX_CLASSES) and are_numbers(names):
        raise NotClasses(f"{what} looks continuous: {many}")
    if scattered:
        raise InputError(
            f"{what} looks like an identifier: {many} Name another column with --label, or if it is a quantity, "
            "write only numbers in it."
        )
    at_most(what, len(names), MAX_CLASSES, "classes", "Merge the rare ones.")


def _in_own_type(names: list[Any], *, parse: bool) -> Array:
    names = [name.item() if isinstance(name, np.generic) else name for name in names]
    keys = pd.Series([value_key(name) for name in names])
    texts = [as_text(name) for name in names]
    numbers = pd.to_numeric(keys, errors="coerce")
    if parse and sorted(text.casefold() for text in texts) == ["false", "true"]:
        return np.array([False, True])
    if all(isinstance(name, bool | int | float) for name in names):
        return np.sort(np.array(names))
    padded = any(len(text) > 1 and text[0] == "0" and text[1].isdigit() for text in texts)
    words = any(text.strip()[:1].isalpha() for text in texts)
    if (
        (parse or not isinstance(names[0], str))
        and numbers.notna().all()
        and numbers.is_unique
        and not (padded or words)
    ):
        return np.sort(numbers.to_numpy())
    return np.sort(text_array(texts))


def warn_of_odd_classes(classes: Array, codes: dict[str, Array], label: str | None, *, asked: bool) -> None:
    """Say which classes have one row, which sources lack a class that another has, and if they look like a count.

    Args:
        asked: whether the user said that they are classes.
    """
    counts = np.bincount(np.concatenate(list(codes.values())), minlength=len(classes))
    anywhere = np.flatnonzero(counts)
    if lone := classes[counts == 1].tolist():
        warn(f"Only one labelled row has the class {listed(lone)}, too few to learn it or to test on it.")
    # Neighbouring values of a quantity are about as common as each other, or ever rarer; classes start at 0 or 1.
    uneven = np.var(counts) > 2 * np.mean(counts)
    logs = np.log1p(counts)
    falling = uneven and np.corrcoef(logs, np.arange(len(logs)))[0, 1] < -0.7
    smooth = uneven and (falling or np.var(counts) > 2 * np.var(np.diff(counts)))
    if len(classes) > _MOST_GRADES:
        quantity = are_numbers(classes.tolist()) and (smooth or value_key(classes[0]) not in ("0", "1"))
    else:
        quantity = classes.dtype.kind in "iuf" and len(classes) >= _FEWEST_COUNTS and smooth
    quantity |= classes.dtype.kind == "f" and len(classes) >= _FEWEST_COUNTS and bool((classes % 1).any())
    if quantity and not asked:
        warn(
            f"The label{f' {label!r}' if label else ''} has {len(classes)} values, such as {as_text(classes[0])} and "
            f"{as_text(classes[-1])}, and each is taken as a class. If it is a quantity, pass --task regression."
        )
    absent = {name: np.setdiff1d(anywhere, y) for name, y in codes.items()}
    lacking = [f"{name} has no {listed(classes[gone], 3)}" for name, gone in absent.items() if len(gone)]
    if lacking:
        more = f", and so on for {counted(len(lacking) - 3, 'more source')}" if len(lacking) > 3 else ""
        warn(f"Some classes are absent from a source: {'; '.join(lacking[:3])}{more}.")
