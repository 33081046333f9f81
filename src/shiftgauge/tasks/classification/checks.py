"""What is doubtful in labels that are classes, and in a known prevalence."""

import numpy as np
from scipy.stats import binom

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels.shares import ROUNDING
from shiftgauge.metrics.classification import undefined_without
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.base import EvidenceContext
from shiftgauge.tasks.constants import IMPLAUSIBLE
from shiftgauge.tasks.evidence import Evidence

_NEARLY_ALL = 0.95
_BY_CLASS = "The labels seem to have been chosen by their class, so the estimates cannot be trusted."
_DESCRIBED_ROWS = 5000


def unlabelled_prevalence(evidence: Evidence, weights: Array) -> Array:
    """The known bounds, as those of the rows without a label. Rows of a class that the source lacks have no share."""
    assert evidence.means is not None
    known = np.bincount(evidence.y[evidence.positions], weights[evidence.positions], evidence.means.shape[1])
    return np.clip((evidence.means * weights[~evidence.unseen].sum() - known) / weights[~evidence.labelled].sum(), 0, 1)


def check_evidence(context: EvidenceContext, metric: str, positive: int | None) -> str | None:
    """As ``Task.check_evidence``."""
    evidence, classes, reasons = context.evidence, context.classes, []
    weights = np.ones(len(evidence.y)) if context.weights is None else context.weights
    is_complete = not evidence.unlabelled_share(weights)
    possible = np.bincount(evidence.y[evidence.positions], weights[evidence.positions], len(classes)) > 0
    if not is_complete:
        possible |= True if evidence.means is None else evidence.means[1] > 0
    if undefined := undefined_without(possible, positive):
        notes.warn(
            f"No target row has the class {listed(classes[~possible].tolist())}, so the figures for "
            f"{listed(undefined)} mean nothing."
        )
        if metric in undefined:
            reasons.append(f"The metric {metric} is not defined on this target.")
    if not is_complete and len(evidence.positions):
        if _contradicts_prevalence(context):
            reasons.append("The labels and the class shares contradict each other, so the estimates cannot be trusted.")
        reasons += [_BY_CLASS for rows in evidence.chosen if _is_chosen_by_class(context, rows, weights)]
    usual = float(np.mean(context.on_source.values == context.source.y))
    for rows in (each[~evidence.unseen[each]] for each in evidence.chosen):
        if len(rows) and are_unrelated(evidence.y[rows], context.predictions.values[rows], usual):
            notes.warn(
                "The labels agree with the model no more than by chance. Check that each is matched to its own row."
            )
    return next(iter(reasons), None)


def against_prevalence(y: Array, bounds: Array, classes: Array) -> str | None:
    """A sentence, if a random sample would hardly have so many labels of some class under these bounds."""
    counts = np.bincount(y, minlength=bounds.shape[1])
    chances = np.minimum(binom.cdf(counts, len(y), bounds[0]), binom.sf(counts - 1, len(y), bounds[1]))
    if chances.min() >= IMPLAUSIBLE:
        return None
    return (
        f"{counts[chances.argmin()]:,} of the {len(y):,} labels are {listed([classes[chances.argmin()]])}, which a "
        "random sample would hardly give under --target-share. Check both."
    )


def is_one_sided(y: Array, expected: Array, chance: float = IMPLAUSIBLE) -> bool:
    """Whether nearly all the labels have one class, far beyond its ``expected`` share of them."""
    counts = np.bincount(y[y >= 0], minlength=1)
    unlikely = binom.sf(counts.max() - 1, len(y), expected[counts.argmax()]) < chance
    return bool(counts.max() >= _NEARLY_ALL * len(y) and unlikely)


def are_unrelated(y: Array, predicted: Array, usual: float, margin: float = 1.0) -> bool:
    """Whether predictions that are ``usual``ly right agree with the labels by chance alone."""
    classes = max(y.max(), predicted.max()) + 1
    right = int(np.sum(y == predicted))
    chance = np.bincount(y, minlength=classes) @ np.bincount(predicted, minlength=classes) / len(y) ** 2
    unrelated = np.ptp(predicted) > 0 and np.ptp(y) > 0 and abs(right / len(y) - chance) < margin * len(y) ** -0.5
    return bool(unrelated and binom.cdf(right, len(y), usual) < IMPLAUSIBLE)


def selected_by_class(predictions: Predictions, y: Array, known: Array, expected: Array) -> Array:
    """The labels that are nearly all of one unexpected class: of all the rows, or of those of one prediction."""

    def is_lone(among: Array, chance: float) -> bool:
        own = known & among
        if not own.any() or own.sum() >= _NEARLY_ALL * among.sum():
            return False
        if np.mean(y[own] < 0) >= _NEARLY_ALL:
            return True
        usual = expected[0][:, own].mean(axis=1)
        # Labels of a class that nearly all such rows have are no surprise, however many they are.
        return is_one_sided(y[own], np.where(usual < _NEARLY_ALL**2, usual, 1), chance)

    if is_lone(np.ones(len(known), bool), IMPLAUSIBLE):
        return known
    found = np.zeros(len(known), bool)
    for code in np.unique(predictions.values[known]).tolist():
        own = predictions.values == code
        # Less proof is needed where these rows get labels far more seldom than the others do.
        seldom = not own.all() and 10 * known[own].mean() < known[~own].mean()
        if is_lone(own, 0.1 if seldom else IMPLAUSIBLE):
            found |= known & own
    return found


def _contradicts_prevalence(context: EvidenceContext) -> bool:
    evidence = context.evidence
    if evidence.means is None or not context.is_random or context.weights is not None:
        return False
    if sentence := against_prevalence(evidence.y[evidence.positions], evidence.means, context.classes):
        notes.warn(sentence)
    return sentence is not None


def _is_chosen_by_class(context: EvidenceContext, rows: Array, weights: Array) -> bool:
    evidence = context.evidence
    if (is_unseen := evidence.unseen[rows]).mean() >= _NEARLY_ALL:
        notes.warn(
            f"{is_unseen.sum():,} of the {len(rows):,} labels in one set have a class that the source lacks. If rows "
            "were labelled for that reason, the estimates are too low: label the other rows too, or leave these out."
        )
        return True
    rows = rows[~is_unseen]
    counts = np.bincount(evidence.y[rows])
    code = int(counts.argmax())
    # Listing every row of a class, with its share, is as good as labelling the others.
    is_listed = evidence.means is not None and unlabelled_prevalence(evidence, weights)[1, code] < 0.01
    if counts[code] < _NEARLY_ALL * len(rows) or is_listed:
        return False
    if not is_one_sided(evidence.y[rows], context.describe(rows[:_DESCRIBED_ROWS]).mean(axis=0)):
        return False
    notes.warn(
        f"{counts[code]:,} of {len(rows):,} labels are {listed([context.classes[code]])}, which is far from what their "
        "rows suggest. If rows were labelled because they have that class, the estimates are wrong: label the other "
        "rows too, or leave these labels out and pass a share or a sheet."
    )
    return True


def check_prevalence(evidence: Evidence, weights: Array, classes: Array) -> None:
    """Refuse a known prevalence that no labelling of the other rows could meet."""
    if evidence.means is None:
        return
    total = weights.sum() - weights[evidence.unseen].sum()
    least = np.bincount(evidence.y[evidence.positions], weights[evidence.positions], len(classes)) / total
    most, (low, high) = least + 1 - least.sum(), evidence.means
    slack = np.minimum(ROUNDING, np.minimum(high, 1 - low) / 4) + 1 / len(weights)
    for code in np.flatnonzero((least > high + slack) | (most < low - slack))[:1]:
        raise InputError(
            f"The labels give the class {listed([classes[code]])} a share of {least[code]:.3g} to "
            f"{most[code]:.3g}, which --target-share rules out. Correct one, or leave it out."
        )
