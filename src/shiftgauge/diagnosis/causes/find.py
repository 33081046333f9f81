"""Each change that the rows, the model's outputs and the labels show, with its cost."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shiftgauge.belief.verdict import SIGNIFICANCE
from shiftgauge.data.encode.features import column_values
from shiftgauge.diagnosis.causes import sentences
from shiftgauge.diagnosis.causes.columns import Columns
from shiftgauge.diagnosis.causes.outputs import of_outputs
from shiftgauge.diagnosis.faults.find import Findings
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.stats.two_sample import difference, moved

_FEWEST_ROWS, _TESTED_ROWS = 20, 1000


def find_parts(sample: EvaluationSample, findings: Findings) -> list[Part]:
    """Those that neither faults nor the columns' own test show are sought only if the shift test finds something."""
    subject = sample.subject
    if min(len(sample.source), len(sample.target)) < _FEWEST_ROWS:
        return list(findings.parts)
    columns = Columns(sample, findings)
    parts = _joined(findings, list(columns.parts()))
    if subject.shift_p_value <= SIGNIFICANCE / 2:
        parts += [*_of_other_columns(sample, columns), *_of_weights(sample)]
        # Trees that copy the model cannot tell what a fault does to its predictions from a change in the model.
        error = subject.model.scores.only([subject.metric]).error[0]
        if subject.written and not any(f.cost and (f.relied_on or f.cost.high > error) for f in findings.faults):
            parts += of_outputs(sample, parts, columns.changed_inputs)
    return parts + list(_of_new_class(sample))


def _joined(findings: Findings, changes: list[Part]) -> list[Part]:
    """A column is one cause. If its fault is in doubt, what its move costs as a new mix is a part of that."""
    by_column = {each.columns[0]: each for each in changes if each.kind == "column"}
    found, doubted = [], {each.column for each in findings.doubts}
    for fault in findings.parts:
        if fault.columns[0] in by_column:
            changes.remove(change := by_column[fault.columns[0]])
            if fault.columns[0] in doubted:
                fault = replace(fault, cost=fault.cost + change.cost, variance=fault.variance + change.variance)
        found.append(fault)
    return found + changes


def _of_new_class(sample: EvaluationSample) -> Iterator[Part]:
    """The model is wrong on so many more rows, of every kind alike."""
    if share := sample.subject.unseen_share:
        after = sample.read(sample.on_source, native=1 - share)
        yield Part("unfamiliar", sentences.UNSEEN_CLASS, *sample.cost(after, sample.read(sample.on_source)), share)


def _of_weights(sample: EvaluationSample) -> Iterator[Part]:
    ours, theirs = sample.source.weights, sample.target.weights
    if ours is not None and theirs is not None and ours.any() and theirs.any():
        # Weights in another unit change nothing.
        found = difference("number", *(np.round(each / np.median(each[each > 0]), 6) for each in (ours, theirs)))
        if found.p_value <= SIGNIFICANCE / 10:
            yield Part("weights", sentences.WEIGHTS, 0.0, 0.0, 1.0)


def _of_other_columns(sample: EvaluationSample, columns: Columns) -> Iterator[Part]:
    """Images, texts and vectors cannot be played on other rows. Each has a claim on what the others leave over."""
    comparison = sample.subject.comparison
    reference, every = comparison.reference, comparison.reference.schema.columns
    for column in (each for each in every if each.name not in comparison.differences):
        sides = (column_values(column, each.X[:_TESTED_ROWS]) for each in (sample.source, sample.target))
        alone = len(every) == 1 and comparison.domain_test[0] <= SIGNIFICANCE
        if alone or (len(every) > 1 and difference(column.kind, *sides).p_value <= SIGNIFICANCE / len(every)):
            yield Part("column", sentences.of_whole(column), 0.0, 0.0, 1.0, [column.name])
    names, done = list(comparison.differences), columns.accounted_for
    if rest := [names[j] for j in moved(list(comparison.differences.values())) if names[j] not in done]:
        claim = len(rest) / (len(rest) + len(columns.changes)) if reference.is_table else 1.0
        yield Part("column", sentences.of_many(rest), 0.0, 0.0, claim, rest)
