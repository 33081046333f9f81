"""Telling an adapted model that has collapsed to few classes from a target that really is mostly one class.

Let q and p be the shares of target rows that the adapted model, the partner, and an unadapted reference predict for
each class, and C the reference's confusion matrix on held-out source rows, with rows that sum to 1. Under label shift
to the prevalences q, the reference would predict the shares q C. The partner has collapsed if

    exp(entropy(q)) / exp(entropy(p)) <= 0.7   and   total_variation(q C, p) > 0.15

The rule and its thresholds are this library's own heuristic.
"""

import numpy as np
from scipy.stats import entropy

from shiftgauge.core.types import Array

# A partner is suspect when it uses this share of the reference's effective number of classes, or less.
_NARROWING = 0.7
# The total variation beyond which the reference's predictions contradict the partner's prevalences.
_MISMATCH = 0.15
# An adapted learner must keep this share of the unadapted one's skill on the source,
_KEPT_SKILL = 0.5
# unless that skill is itself no more than this.
_CLEAR_SKILL = 0.2


def predicted_shares(probabilities: Array) -> Array:
    """The share of rows on which each class is the most probable."""
    return np.bincount(probabilities.argmax(axis=1), minlength=probabilities.shape[1]) / len(probabilities)


def skill(probabilities: Array, y: Array) -> float:
    """Balanced accuracy, rescaled so that guessing gives 0 and no error gives 1."""
    counts = np.bincount(y)
    right = np.bincount(y, probabilities.argmax(axis=1) == y)
    chance = 1 / np.count_nonzero(counts)
    return float((np.mean(right[counts > 0] / counts[counts > 0]) - chance) / max(1 - chance, 0.5))


def has_failed(partner: tuple[Array, Array], reference: tuple[Array, Array], y: Array) -> bool:
    """Whether adapting made a partner diverge, unlearn the source or collapse.

    Args:
        partner, reference: each model's probabilities on held-out source rows, and on the target.
        y: the labels of those source rows.
    """
    partner_on_source, partner_on_target = partner
    reference_on_source, reference_on_target = reference
    if not np.isfinite(partner_on_source).all():
        return True
    reference_skill = skill(reference_on_source, y)
    unlearnt = reference_skill > _CLEAR_SKILL and skill(partner_on_source, y) < _KEPT_SKILL * reference_skill
    return unlearnt or has_collapsed(partner_on_target, reference_on_target, reference_on_source, y)


def has_collapsed(partner: Array, reference: Array, reference_on_source: Array, y: Array) -> bool:
    """Whether a partner's target probabilities have shrunk to few classes without the data's support.

    ``reference`` is an unadapted model on the same rows. If the target really had the partner's prevalences,
    the reference's predictions would follow from them through its confusion matrix on held-out source rows.
    """
    if not np.isfinite(partner).all():
        return True
    partner_shares, reference_shares = predicted_shares(partner), predicted_shares(reference)
    if np.exp(entropy(partner_shares) - entropy(reference_shares)) > _NARROWING:
        return False
    confusion = 1e-6 * np.eye(len(reference_shares))
    np.add.at(confusion, (y, reference_on_source.argmax(axis=1)), 1)
    expected = partner_shares @ (confusion / confusion.sum(axis=1, keepdims=True))
    return bool(np.abs(expected - reference_shares).sum() / 2 > _MISMATCH)
