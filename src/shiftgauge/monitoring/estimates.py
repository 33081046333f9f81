"""A window's estimates: by the belief, as ``assess`` makes them, and by its labels alone."""

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.difference import difference_estimate, inverse_propensity_weights, within_labelled_period
from shiftgauge.belief.estimate import estimate
from shiftgauge.belief.inference import TargetOutputs, infer
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.metrics.predictions import Predictions, are_probabilities
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.summary import BeliefEstimate, LabelEstimate
from shiftgauge.monitoring.window import WindowRows
from shiftgauge.tasks.labels import labelled


def belief_about(baseline: Baseline, comparison: Comparison, predictions: Predictions, weights: Array) -> Belief:
    """The prior about a window, from the predictions and weights of all its rows."""
    predictions = baseline.like_the_source(predictions)
    outputs = TargetOutputs(predictions, predictions.take(comparison.rows), baseline.model.on_held, weights)
    return infer(comparison, baseline.model.stacker, outputs)


def by_belief(subject: Subject, rng: np.random.Generator) -> BeliefEstimate:
    """``estimate``, and what the forecasts need beside it."""
    model, draws, reference = subject.model, subject.draws, subject.model.reference
    found = estimate(model.scorer, draws, model.scores, rng).values()
    value, low, high = np.array([(t.value, t.low, t.high) for t in (each.estimate.target for each in found)]).T
    expected = draws.expected(model.scorer)
    kept = reference.task.at_source_prevalence(reference, expected, draws.weights)
    change = np.zeros(len(value))
    if kept is not expected:
        after, before = (model.scorer.under(draws.predictions, each, draws.weights) for each in (kept, expected))
        change = after - before
    errors = np.array([each.parameter_error for each in found])
    return BeliefEstimate(value, low, high, errors, value + change, subject.collapsed_recalls())


def by_labels(baseline: Baseline, rows: WindowRows) -> tuple[LabelEstimate | None, Array]:
    """The estimate, if there are labels, and which rows' labels are evidence."""
    model, task, weights = baseline.model, baseline.reference.task, rows.row_weights
    known = labelled(rows.y) & (weights > 0)
    if not known.any():
        return None, known
    scorer, zeros = model.scorer, np.zeros(len(baseline.metrics))
    predictions, y = rows.predictions.take(known), rows.y[known]
    realised, unknown = _realised(baseline, predictions, y, weights[known])
    influence = None
    if not task.has_bounded_errors:
        influence = task.influence(scorer, predictions, y, model.scores.measured, model.scores.deviation)
    if np.array_equal(known, weights > 0):
        collapsed = task.collapsed_recalls(scorer, model.class_figures[1], predictions, y[None], weights[known])
        found = LabelEstimate(realised, realised, zeros, zeros, zeros, unknown, False, True, collapsed, influence)
        return found, known

    expected = model.scores.calibrator(baseline.like_the_source(rows.predictions))
    selected = task.selected_by_label(rows.predictions, rows.y, known, expected)
    known, by_class = known & ~selected, bool(selected.any())
    if not known.any():
        return LabelEstimate(realised, np.nan * zeros, zeros, zeros, zeros, unknown, by_class), known
    reached = np.ones(len(known), bool) if rows.order is None else within_labelled_period(rows.order, known)
    strata = task.prediction_strata(rows.predictions, known)
    propensity = np.zeros(len(known))
    propensity[reached] = inverse_propensity_weights(strata[reached], known[reached])
    rng = generator(baseline.reference.settings.seed, "difference")
    every = difference_estimate(scorer, rows.predictions, expected, rows.y, weights, propensity, known, rng)
    value = np.where([metric.custom for metric in scorer.metrics], np.nan if by_class else realised, every.value)
    if not task.has_bounded_errors:
        value[np.isnan(realised)] = np.nan
    error = np.sqrt(every.relative_variance / rows.independent)
    return LabelEstimate(
        realised, value, every.expected, error, every.unreached, unknown, by_class, influence=influence
    ), known


def _realised(baseline: Baseline, predictions: Predictions, y: Array, weights: Array) -> tuple[Array, dict[str, str]]:
    realised, unknown = baseline.model.scorer.realised(predictions, y, weights)
    scores = predictions.scores
    if baseline.model.on_held.probabilities and scores is not None and not are_probabilities(scores):
        for place, metric in enumerate(baseline.metrics):
            if metric.needs == "probabilities":
                realised[place], unknown[metric.name] = np.nan, "the scores are not probabilities"
    return realised, unknown
