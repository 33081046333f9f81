"""Working out the windows that changed. Each depends on the baseline and its own rows alone, so each is a job."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.inference import informed
from shiftgauge.belief.shift_test import shift_p_value
from shiftgauge.core import notes, parallel, progress
from shiftgauge.core.seeds import generator
from shiftgauge.diagnosis.faults.find import find_faults
from shiftgauge.diagnosis.faults.outputs import output_faults
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.monitoring.baseline import Baseline
from shiftgauge.monitoring.estimates import belief_about, by_belief, by_labels
from shiftgauge.monitoring.summary import WindowSummary
from shiftgauge.monitoring.window import WindowRows, comparison_of
from shiftgauge.stats.faults.search import Word
from shiftgauge.stats.two_sample import moved
from shiftgauge.storage.monitor.configuration import Configuration
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.monitor.rows import SAMPLE, read_rows
from shiftgauge.storage.monitor.summaries import Summaries, write_summary
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.labels import labelled, no_labels, unseen
from shiftgauge.workflows.monitoring.diagnosing import asked_for, diagnose
from shiftgauge.workflows.monitoring.monitor import Monitor
from shiftgauge.workflows.monitoring.windows import FEWEST_ROWS

_ROWS_AT_ONCE, _WINDOWS_AT_ONCE, _MOST_COLUMNS = 1_000_000, 64, 20


def examine(database: Database, monitored: Monitor, summaries: Summaries, touched: set[int]) -> None:
    """Store new summaries of the windows that gained rows or labels, or that were diagnosed for other options."""
    kept = {number: summaries[number] for number in database.windows(SAMPLE) if summaries[number].label_free}
    stale = {
        n for n, each in kept.items() if each.diagnosis is None or each.diagnosis.asked != asked_for(monitored.config)
    }
    words = {
        number: _word_on(summaries[number], monitored.word)
        for number in (touched | stale | kept.keys()) & summaries.keys()
    }
    touched = touched | {number for number, each in kept.items() if words[number] != each.word}
    sample = monitored.baseline.reference.budget.window_rows
    with progress.task("Examining windows", len(changed := sorted((touched | stale) & summaries.keys()))) as advance:
        for batch in _batches(changed, summaries):
            jobs = [
                partial(summarise, monitored.baseline, read_rows(database, each, sample), monitored.config, words[each])
                for each in batch
            ]
            for found, number in zip(parallel.run(jobs, light=True), batch, strict=True):
                old = summaries[number]
                if number in touched:
                    summaries[number] = replace(found, rows=old.rows, first=old.first, last=old.last)
                else:  # Its figures stay those that were reported, whichever release made them.
                    summaries[number] = replace(
                        old, diagnosis=found.diagnosis, faults=found.faults, doubts=found.doubts
                    )
                write_summary(database, number, summaries[number])
                advance(1)


def summarise(baseline: Baseline, rows: WindowRows, config: Configuration, word: Word) -> WindowSummary:
    """One window, by the steps that ``assess`` takes."""
    with notes.collect():  # What was done to one sample is not worth a note.
        from_labels, usable = by_labels(baseline, rows)
        summary = WindowSummary(units=rows.independent, from_labels=from_labels, broken=word.broken, sound=word.sound)
        summary.labelled, summary.unseen = int(labelled(rows.y).sum()), int(unseen(rows.y).sum())
        if rows.sample is None or rows.independent < FEWEST_ROWS:
            return summary

        model, roles = baseline.model, config.roles
        comparison = replace(comparison_of(baseline.reference, rows, one_model=model.one_model), word=word)
        belief = belief_about(baseline, comparison, rows.predictions, rows.row_weights)
        compared = belief.predictions.take(comparison.rows)
        p_value = shift_p_value(comparison, model.on_held, compared, one_model=model.one_model)

        # The forecasts learn how the estimate without labels errs, so that is kept once they have come too.
        nothing = no_labels(len(rows.y), rows.y)
        subject, rng = subject_of(baseline, config, belief.update(Evidence(nothing, baseline.means)), p_value)
        summary.label_free = by_belief(subject, rng)
        if usable.any():
            evidence = Evidence(np.where(usable, rows.y, nothing), baseline.means)
            subject, rng = subject_of(baseline, config, informed(belief, evidence), p_value)
            if len(comparison.whole) == len(rows.y) and not subject.belief.is_complete:
                summary.posterior = by_belief(subject, rng)

        outputs = rows.predictions.take(comparison.rows)
        faults = output_faults(model.on_held, outputs, comparison.units, roles.prediction, roles.scores)
        findings = find_faults(sample := EvaluationSample.of(subject))
        summary.faults, summary.doubts = findings.beside(faults)[:_MOST_COLUMNS], findings.doubts
        names = list(comparison.differences)
        differences = list(comparison.differences.values())
        summary.moved = {names[column]: differences[column].effect for column in moved(differences)[:_MOST_COLUMNS]}
        summary.shift_p_value = p_value
        summary.diagnosis = diagnose(sample, findings, baseline, config, rows.by_literals)
    return summary


def subject_of(
    baseline: Baseline, config: Configuration, belief: Belief, p_value: float
) -> tuple[Subject, np.random.Generator]:
    """A window's belief with its draws, and the generator that goes on from them."""
    rng = generator(baseline.reference.settings.seed, "estimate")
    outputs = belief.predictions.take(belief.comparison.rows)
    written = config.predicted_by == "columns"
    return Subject(baseline.model, config.metric, belief, belief.sample(rng), outputs, None, written, p_value), rng


def _word_on(summary: WindowSummary, word: Word) -> Word:
    """A window keeps what was said of it. A run's word is for its new windows, and for those that name the column."""
    named = {*summary.moved, *summary.broken, *summary.sound}
    named |= {each.column for each in summary.faults} | {each.column for each in summary.doubts}
    broken, sound = ([name for name in own if summary.label_free is None or name in named] for own in word[:2])
    return Word(
        tuple(sorted({*summary.broken, *broken} - {*sound})), tuple(sorted({*summary.sound, *sound} - {*broken})), True
    )


def _batches(numbers: list[int], summaries: Summaries) -> Iterator[list[int]]:
    most = max((summaries[number].rows for number in numbers), default=1)
    step = int(np.clip(_ROWS_AT_ONCE // most, 1, _WINDOWS_AT_ONCE))
    return (numbers[start : start + step] for start in range(0, len(numbers), step))
