"""Arrays of labels of either task, in which some may be missing: class codes, or numbers."""

import numpy as np

from shiftgauge.core.types import Array

# Beside the classes' codes: a row without a label, and one of a class that the source lacks.
UNLABELLED, UNSEEN_CLASS = -1, -2
# Among labels that are numbers, a row without one. Unlike NaN, it equals itself.
_NO_NUMBER = -np.inf


def no_labels(rows: int, like: Array) -> Array:
    """Labels that are all missing: numbers if ``like`` holds floats, and otherwise codes."""
    return np.full(rows, _NO_NUMBER) if like.dtype.kind == "f" else np.full(rows, UNLABELLED, np.int16)


def labelled(y: Array) -> Array:
    """Which rows have a label."""
    return y != no_labels(1, y)[0]


def unseen(y: Array) -> Array:
    """Which rows have a class that the source lacks."""
    return (y == UNSEEN_CLASS) & (y.dtype.kind != "f")
