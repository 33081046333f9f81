"""Each change that the rows, the model's outputs and the labels show, with its cost."""

from collections.abc import Iterator

from shiftgauge.belief.verdict import SIGNIFICANCE
from shiftgauge.data.encode.features import column_values
from shiftgauge.diagnosis.causes import sentences
from shiftgauge.diagnosis.causes.answers import of_answers
from shiftgauge.diagnosis.causes.columns import Columns
from shiftgauge.diagnosis.causes.split import Part
from shiftgauge.diagnosis.causes.stage import Stage
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.measures.checks.columns import difference, moved

_FEWEST_ROWS, _TESTED_ROWS = 20, 1000


def find_parts(subject: Subject) -> list[Part]:
    """Those that the columns' own test does not find are sought only if the shift test finds something."""
    stage, parts = Stage.of(subject), [Part("unfamiliar", sentences.FOREIGN, 0.0, 0.0, 1.0)] * subject.foreign
    if min(len(stage.source), len(stage.target)) < _FEWEST_ROWS:
        return parts
    columns = Columns(stage)
    parts += columns.parts()
    if subject.shift_p_value <= SIGNIFICANCE / 2:
        parts += _of_other_columns(stage, columns)
        parts += of_answers(stage, parts) if subject.written else []
    return parts


def _of_other_columns(stage: Stage, columns: Columns) -> Iterator[Part]:
    """Pictures, texts and vectors cannot be played on other rows. Each has a claim on what the others leave over."""
    comparison = stage.subject.comparison
    reference, every = comparison.reference, comparison.reference.schema.columns
    for column in (each for each in every if each.name not in comparison.differences):
        sides = (column_values(column, each.X[:_TESTED_ROWS]) for each in (stage.source, stage.target))
        alone = len(every) == 1 and comparison.domain_test[0] <= SIGNIFICANCE
        if alone or (len(every) > 1 and difference(column.kind, *sides).p_value <= SIGNIFICANCE / len(every)):
            yield Part("column", sentences.of_whole(column), 0.0, 0.0, 1.0, [column.name])
    names, done = list(comparison.differences), columns.accounted_for
    if rest := [names[j] for j in moved(list(comparison.differences.values())) if names[j] not in done]:
        claim = len(rest) / (len(rest) + len(columns.changes)) if reference.is_table else 1.0
        yield Part("column", sentences.of_many(rest), 0.0, 0.0, claim, rest)
