"""The target's metric before and after, where no belief of ``auto`` gives it: for a repair, or a method by name."""

from dataclasses import replace

import numpy as np

from shiftgauge.adaptation.outcome import Outcome
from shiftgauge.adaptation.request import OwnModel
from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.gains import Change, at_modes, estimate_change
from shiftgauge.belief.inference import TargetOutputs, infer
from shiftgauge.core.seeds import generator
from shiftgauge.data.domain import LabelledDomain, joined
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.tasks.evidence import Evidence


def with_estimates(outcome: Outcome, comparison: Comparison, labelled: LabelledDomain | None) -> Outcome:
    """The outcome of a method that was asked for by name, with ``before`` and ``after``."""
    assert outcome.final is not None
    final, belief = outcome.final, belief_beside(comparison, labelled, None)
    change = change_under(belief, final.scorer, final.unadapted(comparison.target.X), final.predictions)
    return replace(outcome, more=outcome.more | {"before": change.before, "after": change.after})


def change_under(belief: Belief, scorer: Scorer, before: Predictions, after: Predictions) -> Change:
    """Two sets of predictions for the compared rows, on the draws of ``belief_beside``."""
    draws = belief.sample(generator(belief.comparison.reference.settings.seed, "repairs"))
    judged = np.flatnonzero(draws.weights)
    rows = draws.positions[judged]
    found = estimate_change(scorer, draws.labels[:, judged], before.take(rows), after.take(rows))
    return at_modes(found, scorer, before.take(rows), draws.centre and draws.centre.take(judged))


def belief_beside(comparison: Comparison, labelled: LabelledDomain | None, own: OwnModel | None) -> Belief:
    """The belief of ``assess`` about the compared rows, beside the user's model or without one our learners."""
    reference, task, rows = comparison.reference, comparison.reference.task, len(comparison.target)
    ensemble, whole = reference.ensemble, replace(comparison.target, weights=None, order=None)
    on_source, on_target = map(task.predictions_of, (ensemble.on_source, comparison.on_target))
    if own is not None:
        on_source, on_target = own.outputs.on_source, own.outputs.on_target
    everywhere: Predictions = on_target
    evidence = Evidence.none(rows, reference.source.y)
    if labelled is not None:
        whole = replace(joined(whole, labelled), weights=1.0 * (np.arange(rows + len(labelled)) < rows))
        on_labelled = own and own.on_labelled
        fold = np.zeros(len(labelled), int)
        everywhere = on_target.followed_by(
            on_labelled or task.predictions_of(ensemble.combined(ensemble.logits(labelled.X, fold)))
        )
        evidence = Evidence.none(len(whole), labelled.y).with_labels(rows + np.arange(len(labelled)), labelled.y)
    outputs = TargetOutputs(everywhere, on_target, on_source)
    prior = infer(
        replace(comparison, whole=whole, rows=np.arange(rows)), task.fit_stacker(reference, on_source), outputs
    )
    return prior.update(replace(evidence, is_separate=True))
