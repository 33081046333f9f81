"""Scoring sources by PHD: each one's model against its own belief, and against all the sources' beliefs."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.workflows.ranking.candidate import CandidateSource
from shiftgauge.workflows.ranking.health import Health

# The share of a score that comes from the source's own estimate, which alone sees its label noise.
_OWN_SHARE = 0.15


def error_scores(
    candidates: Sequence[CandidateSource], health: Sequence[Health]
) -> tuple[list[Estimate], list[float | None]]:
    """Each source's estimated target error, and the raw PHD between its model and its own belief.

    Raw PHD is low for a source that is merely easy, such as one with two classes of ten. So every model meets
    one consensus: all the sources' beliefs, the large and near ones counting most. That sets the differences
    between the scores, and each belief's view of its own model sets their level.
    """
    predictions = [each.model.everywhere.values[each.comparison.rows] for each in candidates]
    beliefs = [each.belief.describe(each.comparison.rows) for each in candidates]
    backing = np.array([[belief[np.arange(len(given)), given].mean() for given in predictions] for belief in beliefs])
    own = np.diag(backing) * [each.coverage for each in health]
    weights = np.array([_weight(*each) for each in zip(candidates, health, np.diag(backing), strict=True)])
    weights /= weights.sum()
    lead = backing - (backing @ weights)[:, None]
    errors = np.clip(1 - (1 - _OWN_SHARE) * (weights @ lead + weights @ own) - _OWN_SHARE * own, 0, 1)
    variance = weights @ (lead - weights @ lead) ** 2 * np.sum(weights**2)
    half_widths = ndtri((1 + LEVEL) / 2) * np.sqrt(variance + errors * (1 - errors) / len(predictions[0]))
    scores = [
        Estimate(error, max(error - half_width, 0.0), min(error + half_width, 1.0), LEVEL, "approximate")
        for error, half_width in zip(errors.tolist(), half_widths.tolist(), strict=True)
    ]
    return scores, [float(np.mean(p.argmax(axis=1) != given)) for p, given in zip(beliefs, predictions, strict=True)]


def _weight(candidate: CandidateSource, health: Health, accuracy: float) -> float:
    """A belief's weight in the consensus, given the accuracy that it expects of its own model."""
    uncertainty = 0.1 + abs(candidate.accuracy.value - accuracy) + max(candidate.comparison.target_distance, 0)
    return (
        np.sqrt(len(candidate.reference.source))
        * (health.coverage / uncertainty) ** 2
        * (1e-4 if health.unfit else 1.0)
    )
