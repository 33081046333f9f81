"""Evidence that a model should not be fitted to. ``assess`` only warns of it, but a saved model would be wrong."""

import numpy as np

from shiftgauge.adaptation.classification.selection import Selection
from shiftgauge.data.domain import weights_of
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.classification.checks import against_prevalence, are_unrelated
from shiftgauge.tasks.classification.prevalence import within_prevalence


def doubt_of(selection: Selection) -> str | None:
    """What is wrong with labels whose rows a person chose, if anything is."""
    evidence, classes = selection.judged.evidence, selection.candidates.comparison.reference.schema.classes
    if not len(evidence.positions):
        return None
    y, shares = evidence.y[evidence.positions], evidence.means
    probabilities = np.exp(selection.features.log_probabilities(selection.prior, evidence.positions))
    if _is_chosen_by_class(selection):
        return (
            "The labelled rows seem to have been chosen by their class. Label rows of any class; "
            "or if the target is like that, pass --target-share."
        )
    if shares is not None and (sentence := against_prevalence(y, shares, classes)):
        return sentence
    usual = selection.candidates.plain.accuracy
    predictions = [own for own in probabilities.argmax(axis=2) if np.ptp(own)]
    if predictions and all(are_unrelated(y, each, usual, margin=1.5) for each in predictions):
        return "The labels agree with no candidate more than by chance. Check that each is matched to its own row."
    return None


def _is_chosen_by_class(selection: Selection) -> bool:
    evidence, weights = selection.judged.evidence, weights_of(selection.judged.rows)
    # Learners that were refitted with the labels would only repeat them.
    components = selection.prior[: len(selection.prior) - len(selection.refitted)]
    probabilities = np.exp(selection.features.log_probabilities(components, np.arange(len(weights))))
    expected = np.average(probabilities, axis=0, weights=[each.weight for each in components]).T[None]
    if evidence.means is not None:
        expected = within_prevalence(expected, evidence.means, weights)
    predictions = Predictions(expected[0].argmax(axis=0), expected[0].T, probabilities=True)
    task = selection.candidates.comparison.reference.task
    return bool(task.selected_by_label(predictions, evidence.y, evidence.labelled, expected).any())
