"""Evidence that a model should not be fitted to. ``assess`` only warns of it, but a saved model would be wrong."""

import numpy as np

from shiftgauge.data.notation.words import listed
from shiftgauge.workflows.adaptation.auto import Auto
from shiftgauge.workflows.assessment.class_evidence import against_shares, are_unrelated, is_one_sided


def doubt_of(auto: Auto, *, drawn: bool) -> str | None:
    """What is wrong with the labels, if anything is. ``drawn`` says that shiftgauge chose their rows."""
    if auto.candidates.labelled is None:
        return None
    reference, y = auto.candidates.comparison.reference, auto.update.known.y
    said, classes = np.exp(auto.update.logs[:, -len(y) :]), reference.schema.classes
    # Voices that were refitted with the labels would only repeat them.
    expected = said[: len(said) - len(auto.refitted)].mean(axis=1).max(axis=0)
    commonest = int(np.bincount(y).argmax())
    allowed = auto.shares is not None and auto.shares[0, commonest] > expected[commonest]
    if not drawn and is_one_sided(y, auto.shares[0] if allowed and auto.shares is not None else expected):
        return (
            f"{np.sum(y == commonest):,} of {len(y):,} labels are {listed([classes[commonest]])}, which is far "
            "from what their rows suggest. Label rows of any class; or if the target is like that, pass --target-share."
        )
    if not drawn and auto.shares is not None and (code := against_shares(y, auto.shares)) is not None:
        return (
            f"{np.sum(y == code):,} of the {len(y):,} labels are {listed([classes[code]])}, which a random sample "
            "would hardly give under --target-share. Check both."
        )
    usual, predictions = auto.candidates.plain.accuracy, [each for each in said.argmax(axis=2) if np.ptp(each)]
    if not drawn and predictions and all(are_unrelated(y, each, usual, margin=1.5) for each in predictions):
        return "The labels agree with no candidate more than by chance. Check that each is matched to its own row."
    return None
