"""The expected calibration error, over ten bands of equal width of a score p for an outcome y:

    ECE = sum_b |G_b|,    G_b = sum_{i in b} w_i (y_i - p_i) / sum_i w_i

The score is the positive class's, or without one the highest of each row. Chance alone keeps G_b from 0, so the ECE
of real labels has a sampling floor, which grows as the rows get fewer. Under probabilities q of the outcome, G_b is
taken to be normal with the variance

    V_b = sum_{i in b} w_i^2 q_i (1 - q_i) / (sum_i w_i)^2

and the ECE is its mean over the labels that could be drawn, floor included. Real labels have V_b = 0.
"""

import numpy as np
from scipy.special import erf

from shiftgauge.core.types import Array
from shiftgauge.metrics.counts import SoftCounts, ratio
from shiftgauge.metrics.predictions import Predictions

BANDS = 10
_EDGES = np.linspace(0, 1, BANDS + 1)[1:-1]


def calibration_error(counts: SoftCounts) -> Array:
    """The ECE. Rows of an unseen class are left out."""
    return _mean_size(*_gaps(counts)).sum(axis=1)


def sampling_floor(counts: SoftCounts) -> Array:
    """The part of the ECE under probabilities that endlessly many such rows would not have."""
    gaps, variances = _gaps(counts)
    return (_mean_size(gaps, variances) - np.abs(gaps)).sum(axis=1)


def row_gaps(predictions: Predictions, chances: Array, positive: int | None) -> Array:
    """Each row's part of its band's |G_b|, times the number of rows. ``chances`` is (classes, rows)."""
    codes, scores, bands = _banded(predictions, positive)
    gaps = chances[codes, np.arange(len(codes))] - scores * chances.sum(axis=0)
    return gaps * np.sign(np.bincount(bands, gaps))[bands]


def _banded(predictions: Predictions, positive: int | None) -> tuple[Array, Array, Array]:
    """For each row: the class whose score is judged, that score, and its band. A band holds its upper edge."""
    assert predictions.scores is not None
    rows = len(predictions)
    codes = predictions.scores.argmax(axis=1) if positive is None else np.full(rows, positive)
    scores = predictions.scores[np.arange(rows), codes]
    return codes, scores, np.searchsorted(_EDGES, scores)


def _gaps(counts: SoftCounts) -> tuple[Array, Array]:
    """G and V, each (labellings, bands). A row with a negative weight takes its variance off."""
    codes, scores, bands = _banded(counts.predictions, counts.positive)
    labels, weights = counts.labels, counts.weights
    outcomes = labels[:, codes, np.arange(len(codes))] if counts.positive is None else labels[:, counts.positive]
    in_band = np.eye(BANDS, dtype=labels.dtype)[bands]
    # As shares, weights of any size can be squared in single precision.
    scale = np.abs(weights).max() or 1.0
    weights, total = (weights / scale).astype(labels.dtype), counts.support.sum(axis=1, keepdims=True) / scale
    gaps = ratio(((outcomes - labels.sum(axis=1) * scores.astype(labels.dtype)) * weights) @ in_band, total)
    spread = outcomes * (1 - outcomes)
    if not spread.any():
        return gaps, np.zeros(gaps.shape)
    return gaps, np.maximum(ratio((spread * weights * np.abs(weights)) @ in_band, total**2), 0)


def _mean_size(means: Array, variances: Array) -> Array:
    """E|X| for a normal X."""
    if not variances.any():
        return np.abs(means)
    scale = np.sqrt(2 * variances) + 1e-30
    return means * erf(means / scale) + scale / np.sqrt(np.pi) * np.exp(-(np.minimum(np.abs(means / scale), 20) ** 2))
