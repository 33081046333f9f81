"""Each class's prevalence and recall, and whether a recall has collapsed."""

import numpy as np
from scipy.special import ndtr

from shiftgauge.core.estimate import LEVEL, ClassEstimate
from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import class_shares
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.classification.scorer import ClassScorer

# A class's recall has collapsed if it keeps less than this share of what it was, and surely fell.
_KEPT_RECALL = 0.5


def class_figures(scorer: ClassScorer, predictions: Predictions, labels: Array, weights: Array) -> Array:
    """(2, labellings, classes): each class's prevalence, and its recall."""
    parts = scorer.counts(predictions, labels, np.atleast_2d(weights))
    return np.concatenate([[class_shares(counts), counts.recalls] for counts in parts], axis=1)


def class_estimates(
    scorer: ClassScorer, source: Array, predictions: Predictions, expected: Array, weights: Array
) -> tuple[ClassEstimate, ...]:
    """From the source's prevalences and recalls, and the target's expected labels."""
    shares, recalls = class_figures(scorer, predictions, expected, weights).mean(axis=1).clip(0, 1)
    predicted = (predictions.values == np.arange(len(shares))[:, None]) @ weights
    present = expected.mean(axis=0) @ (weights > 0) >= 0.5
    return tuple(
        ClassEstimate(
            label=label,
            source_share=float(source[0, k]),
            target_share=float(shares[k] / shares.sum()),
            predicted_share=float(predicted[k] / weights.sum()),
            source_recall=float(source[1, k]) if source[0, k] else None,
            target_recall=float(recalls[k]) if source[0, k] and present[k] else None,
        )
        for k, label in enumerate(scorer.classes.tolist())
    )


def collapsed_recalls(
    scorer: ClassScorer, before: Array, predictions: Predictions, labels: Array, weights: Array
) -> list[str]:
    """A clause for each class whose recall has collapsed. One that is absent has no recall to lose."""
    shares, recalls = class_figures(scorer, predictions, labels, weights)
    rows = shares.mean(axis=0) * np.count_nonzero(weights)
    after = np.sum(shares * recalls, axis=0) / np.maximum(shares.sum(axis=0), 1e-12)
    # The greatest sampling error of a share, on both domains.
    chance_of_a_fall = ndtr((before - recalls) / np.sqrt(0.5 / np.maximum(rows, 1))).mean(axis=0)
    collapsed = (rows >= 1) & (after < _KEPT_RECALL * before) & (chance_of_a_fall > (1 + LEVEL) / 2)
    return [
        f"the recall of class {scorer.classes.tolist()[k]!r} drops from {before[k]:.0%} to an estimated {after[k]:.0%}"
        for k in np.flatnonzero(collapsed).tolist()
    ]
