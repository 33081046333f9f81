"""Evidence that a model should not be fitted to. ``assess`` warns of some of it, but a saved model would be wrong."""

from dataclasses import replace

import numpy as np
from scipy.stats import binom

from shiftgauge.adaptation.classification.selection import Selection
from shiftgauge.adaptation.outcome import in_chunks
from shiftgauge.adaptation.request import Request
from shiftgauge.belief.belief import Belief
from shiftgauge.belief.chosen_labels import usable_evidence
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.inference import TargetOutputs, infer
from shiftgauge.core import notes
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain, joined
from shiftgauge.data.notation.words import listed
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.classification.checks import against_prevalence, are_unrelated
from shiftgauge.tasks.constants import IMPLAUSIBLE
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.labels import UNSEEN_CLASS

# Labels in which a class is surely so many times as common as expected get a warning.
_LARGE_RISE = 1.25


def usable_labels(comparison: Comparison, labelled: LabelledDomain, request: Request) -> Array:
    """Which of the labelled rows ``assess`` would use."""
    origin = request.labels
    prior, positions, chosen = _prior(comparison, labelled, request), origin.positions, origin.chosen
    if origin.is_separate:
        positions = len(comparison.whole) + np.arange(len(labelled))
        chosen = (positions,)
    is_new = ~np.isin(labelled.y, comparison.reference.source.y)
    y, shares = np.where(is_new, UNSEEN_CLASS, labelled.y), None if is_new.any() else request.shares
    given = Evidence.none(len(prior.predictions), y).with_labels(positions, y)
    evidence = usable_evidence(prior, replace(given, means=shares, chosen=chosen, drawn=origin.drawn))[0]
    if request.shares is None and evidence.unlabelled_share(prior.weights):
        _warn_of_new_prevalence(prior, evidence)
    return np.asarray(evidence.labelled[positions])


def doubt_of(selection: Selection, is_chosen: Array) -> str | None:
    """What is wrong with those of the labelled rows that a person chose, if anything is."""
    evidence, reference = selection.judged.evidence, selection.candidates.comparison.reference
    if not len(rows := evidence.positions[is_chosen[selection.judged.labelled]]):
        return None
    y, shares = evidence.y[rows], evidence.means
    if shares is not None and (sentence := against_prevalence(y, shares, reference.schema.classes)):
        return sentence
    logs = selection.features.log_probabilities([selection.baseline, *selection.prior], rows)
    if are_unrelated(y, [_likeliest(np.exp(each)) for each in logs], reference.held.y, selection.on_source):
        return (
            "The labels agree with no candidate more than by chance. Check that each is matched to its own row. "
            "If so, they are too few to learn this target's rule from."
        )
    return None


def _prior(comparison: Comparison, labelled: LabelledDomain, request: Request) -> Belief:
    """The belief beside the user's model or our learners, about the target's rows and then any of their own."""
    own, task, ensemble = request.own, comparison.reference.task, comparison.reference.ensemble
    if request.labels.is_separate:
        comparison = replace(comparison, whole=joined(comparison.whole, labelled))
    if own is None:
        X, fold = comparison.whole.X, comparison.fold_of_every_row
        logs = in_chunks(lambda rows: ensemble.combined(ensemble.logits(X[rows], fold[rows])), len(fold))
        on_source, everywhere = task.predictions_of(ensemble.on_source), task.predictions_of(logs)
        compared = everywhere.take(comparison.rows)
    else:
        on_source, everywhere, compared = own.outputs.on_source, own.outputs.everywhere, own.outputs.on_target
        if request.labels.is_separate and own.on_labelled is not None:
            everywhere = everywhere.followed_by(own.on_labelled)
    stacker = task.fit_stacker(comparison.reference, on_source)
    return infer(comparison, stacker, TargetOutputs(everywhere, compared, on_source))


def _likeliest(probabilities: Array) -> Predictions:
    return Predictions(probabilities.argmax(axis=1), probabilities, probabilities=True)


def _warn_of_new_prevalence(prior: Belief, evidence: Evidence) -> None:
    """Under a weak model, nothing in the data tells a new prevalence from a choice of rows by their class."""
    if not evidence.chosen or not len(rows := np.intersect1d(np.concatenate(evidence.chosen), evidence.positions)):
        return
    y, expected = evidence.y[rows], prior.expected(rows)[0].mean(axis=1)
    chances = binom.sf(np.bincount(y, minlength=len(expected)) - 1, len(y), np.minimum(_LARGE_RISE * expected, 1))
    if chances[code := chances.argmin()] < IMPLAUSIBLE:
        name = listed([prior.comparison.reference.schema.classes[code]])
        notes.warn(
            f"{np.mean(y == code):.0%} of the labels are {name}, where their rows suggest {expected[code]:.0%}. The "
            "model learns that as a change in the target. If the rows were chosen by their class, it will do worse "
            "than it expects: label rows that --to-label draws."
        )
