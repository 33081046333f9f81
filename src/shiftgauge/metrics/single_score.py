"""What a model's one score a row means, going by the labelled source."""

import numpy as np
from scipy.stats import rankdata

from shiftgauge.core.types import Array

# Standard errors: beyond the first an association is real, and beyond the second it is beyond doubt.
CLEAR, CERTAIN = 2.0, 3.0
_MOST_ROWS, _ROUNDING, _CLEARLY_BETTER = 100_000, 0.011, 1.05


def association(score: Array, marked: Array) -> float:
    """How much higher the score ranks on the marked rows than on the others, in standard errors (Mann and Whitney)."""
    step = len(score) // _MOST_ROWS + 1
    rows = np.union1d(np.flatnonzero(marked)[:_MOST_ROWS], np.arange(0, len(score), step))
    rows = np.union1d(rows, np.flatnonzero(~marked)[:_MOST_ROWS])
    ranks, marked = rankdata(score[rows]), marked[rows]
    if len(rows) < 2 or np.ptp(ranks) == 0 or marked.all() or not marked.any():
        return 0.0
    return float(np.corrcoef(ranks, marked)[0, 1] * np.sqrt(len(rows) - 1))


def is_reversed(score: Array, marked: Array) -> bool:
    """Whether the score is that of the other rows' class.

    Where the ranks leave it open, a probability still shows it by its size: one near 0.02 is the rare class's.
    """
    if abs(rises := association(score, marked)) > CLEAR or score.min() < 0 or score.max() > 1:
        return rises < -CLEAR
    gains = (score - marked) ** 2 - (1 - score - marked) ** 2
    return bool(gains.mean() > CLEAR * gains.std() / np.sqrt(len(gains)))


def is_confidence(score: Array, predictions: Array, y: Array, classes: int) -> bool:
    """Whether the score is the model's confidence in its prediction, and not one class's.

    A class's score parts the predictions at a threshold. Confidence does not, and rises with being right
    under each prediction.
    """
    if score.min() < 0:
        return False
    if classes > 2:
        return association(score, predictions == y) > -CLEAR
    first, second = (score[predictions == code] for code in (0, 1))
    rises = min(
        association(score[predictions == code], y[predictions == code] == code) for code in np.unique(predictions)
    )
    overlap = len(first) and len(second) and first.max() > second.min() and second.max() > first.min()
    # Turned into the second class's probability, a confidence parts the predictions wherever they were cut.
    whole = 1 if score.max() <= 1 else 100
    parted = score.max() <= 100 and whole - first.min(initial=whole) <= second.min(initial=whole) + _ROUNDING * whole
    if overlap:
        return rises > (-CERTAIN if parted else CLEAR)
    return bool(score.min() >= whole / 2 and parted and rises > 0)


def is_margin(confidence: Array, predictions: Array, y: Array) -> bool:
    """Whether a confidence between two classes starts from 0 for a toss-up, and so is no probability."""
    as_margin, as_probability = (np.where(predictions == 1, confidence, start - confidence) for start in (0, 1))
    return association(as_margin, y == 1) > _CLEARLY_BETTER * association(as_probability, y == 1) > 0
