"""Telling a partner that has collapsed from a target that really is mostly one class."""

import numpy as np
from scipy.stats import entropy

from shiftgauge.core.types import Array

# A partner is suspect when it uses this share of the reference's effective number of classes, or less.
_NARROWING = 0.7
_MISMATCH = 0.15
# An adapted learner must keep this share of the unadapted one's lead over guessing, where that is at least so large.
_KEPT_SKILL, _CLEAR_SKILL = 0.5, 0.2


def answer_shares(probabilities: Array) -> Array:
    """The share of rows on which each class is the most probable."""
    return np.bincount(probabilities.argmax(axis=1), minlength=probabilities.shape[1]) / len(probabilities)


def skill(probabilities: Array, y: Array) -> float:
    """Balanced accuracy, from 0 for guessing to 1."""
    counts, right = np.bincount(y), np.bincount(y, probabilities.argmax(axis=1) == y)
    chance = 1 / np.count_nonzero(counts)
    return float((np.mean(right[counts > 0] / counts[counts > 0]) - chance) / max(1 - chance, 0.5))


def has_failed(partner: tuple[Array, Array], reference: tuple[Array, Array], y: Array) -> bool:
    """Whether adapting made a partner diverge, unlearn the source or collapse. Each is given on source and target."""
    if not np.isfinite(partner[0]).all():
        return True
    best = skill(reference[0], y)
    unlearnt = best > _CLEAR_SKILL and skill(partner[0], y) < _KEPT_SKILL * best
    return unlearnt or has_collapsed(partner[1], reference[1], reference[0], y)


def has_collapsed(partner: Array, reference: Array, reference_on_source: Array, y: Array) -> bool:
    """Whether a partner's target probabilities have shrunk to few classes without the data's support.

    ``reference`` is an unadapted model on the same rows. If the target really had the partner's class shares,
    the reference's answers would follow from them through its confusion matrix on held-out source rows.
    """
    if not np.isfinite(partner).all():
        return True
    claimed, seen = answer_shares(partner), answer_shares(reference)
    if np.exp(entropy(claimed) - entropy(seen)) > _NARROWING:
        return False
    confusion = 1e-6 * np.eye(len(seen))
    np.add.at(confusion, (y, reference_on_source.argmax(axis=1)), 1)
    expected = claimed @ (confusion / confusion.sum(axis=1, keepdims=True))
    return bool(np.abs(expected - seen).sum() / 2 > _MISMATCH)
