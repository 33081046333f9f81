"""The sources' standing where the label is a class."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.estimate import Estimate
from shiftgauge.workflows.ranking.candidate import CandidateSource
from shiftgauge.workflows.ranking.consensus import error_scores
from shiftgauge.workflows.ranking.health import examine
from shiftgauge.workflows.ranking.standing import Standing


def standings(comparisons: Sequence[Comparison], distances: Sequence[Estimate] | None) -> list[Standing]:
    """By these distances, or without any by the estimated target error."""
    candidates = [CandidateSource(each) for each in comparisons]
    health = examine(candidates, adapted=not distances)
    scores, raw = (distances, [d.value for d in distances]) if distances else error_scores(candidates, health)
    return [
        Standing(
            score,
            discrepancy,
            own.unfit,
            own.flags,
            {
                "source_accuracy": each.accuracy,
                "majority_accuracy": float(np.bincount(each.reference.held.y).max() / len(each.reference.held.y)),
            },
        )
        for each, own, score, discrepancy in zip(candidates, health, scores, raw, strict=True)
    ]
