"""What is doubtful in labels that are classes, and in class shares."""

import numpy as np
from scipy.stats import binom

from shiftgauge.belief.evidence.informed import Informed
from shiftgauge.core import notes
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.metrics.classification import undefined_without
from shiftgauge.workflows.assessment.findings import warn_of_selection

# Labels with less chance than this, under what else is known, are doubted.
_LEAST_CHANCE = 1e-4
_NEARLY_ALL = 0.95
_BY_CLASS = "The labels seem to have been chosen by their class, so the estimates cannot be trusted."


def distrust(informed: Informed, metric: str, positive: int | None) -> str | None:
    """Warn of all that is doubtful in the evidence. Returns why there can be no verdict, if there cannot."""
    classes, reasons = informed.belief.comparison.reference.schema.classes, []
    if undefined := undefined_without(informed.possible_classes, positive):
        notes.warn(
            f"No target row has the class {listed(classes[~informed.possible_classes].tolist())}, so the figures for "
            f"{listed(undefined)} mean nothing."
        )
        reasons += [f"The metric {metric} is not defined on this target."] * (metric in undefined)
    if not informed.is_complete and len(informed.evidence.y):
        if informed.evidence.chosen:
            warn_of_selection(informed.selection, float(np.mean(informed.selection.silent * (informed.y < 0))))
        reasons += _against_shares(informed, classes)
        reasons += [each for rows in informed.evidence.chosen for each in _chosen_by_class(informed, rows, classes)]
    for rows in informed.evidence.chosen:
        if len(own := rows[informed.every_label[rows] >= 0]):
            _warn_of_misalignment(informed, own)
    return next(iter(reasons), None)


def against_shares(y: Array, shares: Array) -> int | None:
    """The class, if there is one, of which a random sample would hardly have so many labels under these bounds."""
    counts = np.bincount(y, minlength=shares.shape[1])
    chances = np.minimum(binom.cdf(counts, len(y), shares[0]), binom.sf(counts - 1, len(y), shares[1]))
    return int(chances.argmin()) if chances.min() < _LEAST_CHANCE else None


def is_one_sided(y: Array, expected: Array) -> bool:
    """Whether nearly all the labels have one class, far beyond its ``expected`` share of them."""
    most = (counts := np.bincount(y)).max()
    return bool(most >= _NEARLY_ALL * len(y) and binom.sf(most - 1, len(y), expected[counts.argmax()]) < _LEAST_CHANCE)


def are_unrelated(y: Array, said: Array, usual: float, margin: float = 1.0) -> bool:
    """Whether answers that are ``usual``ly right agree with the labels by chance alone."""
    classes, right = max(y.max(), said.max()) + 1, int(np.sum(y == said))
    chance = np.bincount(y, minlength=classes) @ np.bincount(said, minlength=classes) / len(y) ** 2
    unrelated = np.ptp(said) > 0 and np.ptp(y) > 0 and abs(right / len(y) - chance) < margin * len(y) ** -0.5
    return bool(unrelated and binom.cdf(right, len(y), usual) < _LEAST_CHANCE)


def _against_shares(informed: Informed, classes: Array) -> list[str]:
    y, shares = informed.evidence.y, informed.evidence.shares
    if shares is None or informed.selection.by is not None or informed.belief.comparison.whole.weights is not None:
        return []
    if (code := against_shares(y, shares)) is None:
        return []
    notes.warn(
        f"{np.sum(y == code):,} of the {len(y):,} labels are {listed([classes[code]])}, which a random sample "
        "would hardly give under --target-share. Check both."
    )
    return ["The labels and the class shares contradict each other, so the estimates cannot be trusted."]


def _chosen_by_class(informed: Informed, rows: Array, classes: Array) -> list[str]:
    if (foreign := informed.every_label[rows] < 0).mean() >= _NEARLY_ALL:
        notes.warn(
            f"{foreign.sum():,} of the {len(rows):,} labels in one set have a class that the source lacks. If rows "
            "were labelled for that reason, the estimates are too low: label the other rows too, or leave these out."
        )
        return [_BY_CLASS]
    rows = rows[~foreign]
    counts, shares = np.bincount(informed.every_label[rows]), informed.evidence.shares
    code, y, rows = int(counts.argmax()), informed.every_label[rows], rows[:5000]
    # Listing every row of a class, with its share, is as good as labelling the others.
    if counts[code] < _NEARLY_ALL * counts.sum() or (shares is not None and informed.bounds_of_others[1, code] < 0.01):
        return []
    expected = informed.belief.probabilities(informed.everywhere.take(rows), rows).mean(axis=0)
    if not is_one_sided(y, expected):
        return []
    notes.warn(
        f"{counts[code]:,} of {counts.sum():,} labels are {listed([classes[code]])}, which is far from what their rows "
        "suggest. If rows were labelled because they have that class, the estimates are wrong: label the other rows "
        "too, or leave these labels out and pass a share or a sheet."
    )
    return [_BY_CLASS]


def _warn_of_misalignment(informed: Informed, rows: Array) -> None:
    usual = float(np.mean(informed.belief.on_source.codes == informed.belief.comparison.reference.held.y))
    if are_unrelated(informed.every_label[rows], informed.everywhere.codes[rows], usual):
        notes.warn("The labels agree with the model no more than by chance. Check that each is matched to its own row.")
