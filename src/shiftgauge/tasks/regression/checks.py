"""What is doubtful in labels that are numbers, and in their known mean."""

import numpy as np
from scipy import stats

from shiftgauge.core import notes
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import number
from shiftgauge.tasks.base import EvidenceContext
from shiftgauge.tasks.constants import IMPLAUSIBLE

# Labels that are so many times as large or as small as the source's are probably in another unit.
_OTHER_UNIT = 20


def check_evidence(context: EvidenceContext, metric: str) -> str | None:
    """As ``Task.check_evidence``."""
    evidence, predicted = context.evidence, context.predictions.values
    y = evidence.y[evidence.positions]
    mean = None if evidence.means is None else float(evidence.means[0, 0])
    weights = np.ones(len(predicted)) if context.weights is None else context.weights.astype(float)
    for rows in evidence.chosen:
        _warn_of_misalignment((evidence.y[rows], predicted[rows]), (context.source.y, context.on_source.values))
    warn_of_unit(y, mean, context.source.y, predicted)
    unlabelled = evidence.unlabelled_share(weights)
    if not unlabelled and np.ptp(y) == 0:
        notes.warn(f"Every target label is {y[0]:g}, so R2 means nothing.")
        if metric == "r2":
            return "The metric r2 is not defined on this target."
    if mean is None or len(y) < 2 or not context.is_random:
        return None
    weights = weights[evidence.positions] + 1e-300
    usual = context.source.y.std()
    seen = np.average(y, weights=weights)
    error = max(y.std(ddof=1), usual) * np.sqrt(unlabelled * np.sum(weights**2)) / weights.sum()
    rounding = 0.005 * abs(mean) + usual / 100
    if abs(seen - mean) <= stats.t.isf(IMPLAUSIBLE, len(y) - 1) * error + rounding:
        return None
    notes.warn(f"The {len(y):,} labels have a mean of {number(seen)}, far from --target-mean {mean:,.10g}. Check both.")
    return "The labels and the known mean contradict each other, so the estimates cannot be trusted."


def warn_of_unit(y: Array, mean: float | None, source: Array, predicted: Array) -> None:
    """Say if labels, or their known mean, are of another size than both the source's and the predictions."""
    sizes = [np.abs(each).mean() for each in (source, predicted)]
    # Labels on both sides of 0 can have any small mean, and so can a few of those that are mostly 0.
    given = [("The labels are", np.abs(y).mean(), int(np.count_nonzero(y)) >= 3)] if len(y) else []
    given += [] if mean is None else [("--target-mean is", abs(mean), bool(source.min() >= 0))]
    for what, size, telling in given:
        if size > _OTHER_UNIT * max(sizes) or (telling and _OTHER_UNIT * size < min(sizes)):
            notes.warn(f"{what} about {number(size / sizes[0])} times the size of the source's labels. Check the unit.")


def _warn_of_misalignment(target: tuple[Array, Array], source: tuple[Array, Array]) -> None:
    """Labels that belong to other rows go with the predictions by chance alone. Each pair is labels and predictions."""
    rows = len(target[0])
    if rows < 10 or not all(np.ptp(each) for each in (*target, *source)):
        return
    now, usual = (np.arctanh(np.clip(stats.spearmanr(*pair).statistic, -0.999, 0.999)) for pair in (target, source))
    if abs(now) * np.sqrt(rows - 3) < 2 and stats.norm.sf((usual - now) * np.sqrt(rows - 3)) < IMPLAUSIBLE:
        notes.warn("The labels go with the predictions no more than by chance. Check that each is on its own row.")
