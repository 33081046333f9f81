"""Ways in which people come to label rows because of their class."""

import numpy as np

from shiftgauge.core.types import Array

BY_CLASS = "100 labels, 75 of them positive", "All flagged rows, and the missed positives"
_FEWEST_POSITIVES, _COMMONEST = 30, 0.6


def chosen_by_class(is_positive: Array, is_flagged: Array, rng: np.random.Generator) -> dict[str, Array]:
    """The labelled rows' positions by each way. There are none if positives are too few, or common anyway."""
    if is_positive.sum() < _FEWEST_POSITIVES or is_positive.mean() > _COMMONEST:
        return {}
    positives, negatives = (rng.permutation(np.flatnonzero(each)) for each in (is_positive, ~is_positive))
    ways = np.append(positives[:75], negatives[:25]), np.flatnonzero(is_positive | is_flagged)
    return dict(zip(BY_CLASS, ways, strict=True))
