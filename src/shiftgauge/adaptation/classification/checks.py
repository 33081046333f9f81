"""Evidence that a model should not be fitted to. ``assess`` only warns of it, but a saved model would be wrong."""

import numpy as np

from shiftgauge.adaptation.classification.selection import Selection
from shiftgauge.data.notation.words import listed
from shiftgauge.tasks.classification.checks import against_prevalence, are_unrelated, is_one_sided


def doubt_of(selection: Selection) -> str | None:
    """What is wrong with labels whose rows a person chose, if anything is."""
    evidence, classes = selection.judged.evidence, selection.candidates.comparison.reference.schema.classes
    if not len(evidence.positions):
        return None
    y, shares = evidence.y[evidence.positions], evidence.means
    probabilities = np.exp(selection.features.log_probabilities(selection.prior, evidence.positions))
    # Learners that were refitted with the labels would only repeat them.
    expected = probabilities[: len(probabilities) - len(selection.refitted)].mean(axis=1).max(axis=0)
    commonest = int(np.bincount(y).argmax())
    if shares is not None and shares[0, commonest] > expected[commonest]:
        expected = shares[0]
    if is_one_sided(y, expected):
        return (
            f"{np.sum(y == commonest):,} of {len(y):,} labels are {listed([classes[commonest]])}, which is far "
            "from what their rows suggest. Label rows of any class; or if the target is like that, pass --target-share."
        )
    if shares is not None and (sentence := against_prevalence(y, shares, classes)):
        return sentence
    usual = selection.candidates.plain.accuracy
    predictions = [own for own in probabilities.argmax(axis=2) if np.ptp(own)]
    if predictions and all(are_unrelated(y, each, usual, margin=1.5) for each in predictions):
        return "The labels agree with no candidate more than by chance. Check that each is matched to its own row."
    return None
