"""One window's summary, by the steps that ``assess`` takes."""

from dataclasses import replace

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.broken import one_number
from shiftgauge.belief.explanations import label_shift
from shiftgauge.belief.inference import informed
from shiftgauge.belief.outputs import is_closer_to_learners
from shiftgauge.belief.shift_test import shift_p_value
from shiftgauge.core import notes
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Matrix
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.diagnosis.faults.find import find_faults
from shiftgauge.diagnosis.faults.outputs import output_faults
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.diagnosis.surrogate import has_one_score
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.estimates import belief_about, by_belief, by_labels
from shiftgauge.monitoring.model_change import new_model_fault
from shiftgauge.monitoring.summary import Screening, WindowSummary
from shiftgauge.monitoring.window import WindowRows, comparison_of, concentration
from shiftgauge.stats.faults.search import Word
from shiftgauge.stats.two_sample import moved
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.labels import labelled, no_labels, unseen
from shiftgauge.workflows.monitoring.diagnosing import diagnose
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS

_MOST_COLUMNS = 20


def summarise(
    baseline: Baseline, rows: WindowRows, config: Configuration, word: Word, screening: Screening | None
) -> WindowSummary:
    """Without a ``screening`` it is not judged, and has only its counts and what its labels show."""
    with notes.collect():  # What was done to one sample is not worth a note.
        from_labels, usable = by_labels(baseline, rows)
        summary = WindowSummary(units=rows.independent, from_labels=from_labels, broken=word.broken, sound=word.sound)
        summary.labelled, summary.unseen = int(labelled(rows.y).sum()), int(unseen(rows.y).sum())
        if rows.weights is not None or rows.independent < len(rows.y):
            summary.effective, summary.heaviest = concentration(rows.units, rows.row_weights)
        if screening is None or rows.sample is None or rows.independent < FEWEST_ROWS:
            return summary

        model, roles, summary.screening = baseline.model, config.roles, screening
        comparison = replace(comparison_of(baseline.reference, rows, one_model=model.one_model), word=summary.word)
        belief = belief_about(baseline, comparison, rows.predictions, rows.row_weights)
        compared = belief.predictions.take(comparison.rows)
        p_value = shift_p_value(comparison, model.on_held, compared, one_model=model.one_model)

        # The forecasts learn how the estimate without labels errs, so that is kept once they have come too.
        nothing = no_labels(len(rows.y), rows.y)
        subject, rng = subject_of(baseline, config, belief.update(Evidence(nothing, baseline.means)), p_value)
        summary.label_free = by_belief(unlabelled := subject, rng)
        if usable.any():
            evidence = Evidence(np.where(usable, rows.y, nothing), baseline.means)
            subject, rng = subject_of(baseline, config, informed(belief, evidence), p_value)
            if len(comparison.whole) == len(rows.y) and not subject.belief.is_complete:
                summary.posterior = by_belief(subject, rng)

        outputs = rows.predictions.take(comparison.rows)
        faults = output_faults(model.on_held, outputs, comparison.units, roles.prediction, roles.scores)
        faults = [
            each
            for each in faults
            if each.column not in word.sound and not _is_by_like_rows(each, baseline, config, rows.sample, outputs)
        ]
        if config.output_name in screening.suspected and not faults:
            faults = [new_model_fault(config.output_name)]
        findings = find_faults(sample := EvaluationSample.of(subject))
        summary.faults, summary.doubts = findings.beside(faults)[:_MOST_COLUMNS], findings.doubts
        names = list(comparison.differences)
        differences = list(comparison.differences.values())
        summary.moved = {names[column]: differences[column].effect for column in moved(differences)[:_MOST_COLUMNS]}
        summary.shift_p_value = p_value
        summary.is_closer = bool(config.inflation) and is_closer_to_learners(comparison, model.on_held, compared)
        summary.until_labelled = tuple(label_shift.unidentified(comparison) if baseline.means is None else ())
        summary.diagnosis = diagnose(sample, unlabelled, findings, baseline, config, rows)
    return summary


def _is_by_like_rows(fault: Fault, baseline: Baseline, config: Configuration, X: Matrix, outputs: Predictions) -> bool:
    """Whether an output only seems frozen, as at night or when a group books together."""
    if fault.kind != "frozen" or baseline.model_copy is None:
        return False
    of_scores = fault.column != str(config.roles.prediction)
    if of_scores and not has_one_score(outputs):
        return False
    return baseline.model_copy.explains_ties(
        X, one_number(outputs) if of_scores else outputs.values, of_scores=of_scores
    )


def subject_of(
    baseline: Baseline, config: Configuration, belief: Belief, p_value: float
) -> tuple[Subject, np.random.Generator]:
    """A window's belief with its draws, and the generator that goes on from them."""
    rng = generator(baseline.reference.settings.seed, "estimate")
    outputs = belief.predictions.take(belief.comparison.rows)
    written = config.predicted_by == "columns"
    return Subject(baseline.model, config.metric, belief, belief.sample(rng), outputs, None, written, p_value), rng
