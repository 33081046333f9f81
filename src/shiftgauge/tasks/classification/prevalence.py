"""The classes' prevalence: the source's, and moving probabilities to meet another."""

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.tasks.base import FittedSource

_NEWTON_STEPS = 40


def source_prevalence(source: FittedSource) -> Array:
    """Each class's share of the held-out source rows."""
    return np.bincount(source.held.y, minlength=len(source.schema.classes)) / len(source.held.y)


def class_order(source: FittedSource) -> Array:
    """The classes as the source first shows them. Chance is dealt in this order, so that their names do not matter."""
    seen = np.concatenate([source.source.y, np.arange(len(source.schema.classes))])
    return np.unique(seen, return_index=True)[1].argsort()


def within_prevalence(probabilities: Array, bounds: Array, weights: Array) -> Array:
    """(labellings, classes, rows), with each class's odds moved alike in every row until its share is within bounds."""
    weights = (weights / weights.sum()).astype(np.float32)
    moved = probabilities + np.float32(1e-12)
    for _ in range(_NEWTON_STEPS):
        shares = moved @ weights
        gap = np.clip(shares, *bounds) - shares
        if np.abs(gap).max() < 1e-5:
            break
        # Half of Newton's step for each class alone cannot overshoot, and is the whole step for two.
        step = gap / (2 * (shares - moved**2 @ weights) + 1e-9)
        moved *= np.exp(np.clip(step, -1, 1), dtype=np.float32)[:, :, None]
        moved /= moved.sum(axis=1, keepdims=True)
    return moved
