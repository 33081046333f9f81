"""Telling a partner that has collapsed from a target that really is mostly one class."""

import numpy as np
from scipy.stats import entropy

from shiftgauge.core.types import Array

# A partner is suspect when it uses this share of the reference's effective number of classes, or less.
_NARROWING = 0.7
_MISMATCH = 0.15


def answer_shares(probabilities: Array) -> Array:
    """The share of rows on which each class is the most probable."""
    return np.bincount(probabilities.argmax(axis=1), minlength=probabilities.shape[1]) / len(probabilities)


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
