"""The columns that hold models' outputs, read as class codes or numbers and as scores in the classes' order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.domain import ColumnOutputs, Study
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.parse.labels.quantities import read_quantities
from shiftgauge.data.parse.labels.score_classes import Score, asked_scores, by_class, classes_in_names
from shiftgauge.data.parse.outputs import read_predictions, read_scores
from shiftgauge.data.parse.roles import Loaded
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.table import Table


class ModelColumns(NamedTuple):
    """One model's, as the user named them. A model that is called has none."""

    prediction: Any = None
    score: Score = None

    @property
    def names(self) -> tuple[Any, ...]:
        """All of them."""
        return tuple(each for each in (self.prediction, *asked_scores(self.score)[1]) if each is not None)


@dataclass(frozen=True, eq=False)
class WrittenOutputs:
    """One model's columns in each table, before the classes are settled.

    Attributes:
        predictions: each table with the prediction column as its labels.
        score_columns, score_classes: their names, and their classes if the user named those.
    """

    predictions: list[Table]
    scores: list[Array]
    score_columns: tuple[str, ...]
    score_classes: Sequence[Any]

    @classmethod
    def of(cls, columns: ModelColumns, loaded: Loaded, options: ReadOptions) -> "WrittenOutputs":
        """Refuses a cell that is empty."""
        header = Table(loaded.tables[0].where, dict.fromkeys(loaded.header, pd.Series()))
        classes, asked = asked_scores(columns.score)
        names = tuple(header.require(each, "--score") for each in asked)
        if len(set(names)) < len(names):
            raise InputError("--score names one column twice. Name one column for each class.")
        predictions = []
        if columns.prediction is not None:
            name = header.require(columns.prediction, "--prediction")
            predictions = [read_predictions(t, name, loaded.header, loaded.placeholder_classes) for t in loaded.tables]
        scores = [read_scores(t, names, loaded.header, spelling_of(t, options)) for t in loaded.tables if names]
        return cls(predictions, scores, names, classes)

    @property
    def named_classes(self) -> Sequence[Any]:
        """The classes that its columns name, where neither labels nor predictions do: p_cat and p_dog name two."""
        if self.score_classes or len(self.score_columns) < 2 or self.predictions:
            return self.score_classes
        return classes_in_names(self.score_columns, np.empty(0)) or ()

    def with_named_classes(self, classes: Array) -> "WrittenOutputs":
        """The same where no labels can show which class each score column is for, so that their names must."""
        if self.score_classes or len(self.score_columns) < 2:
            return self
        if (names := classes_in_names(self.score_columns, classes)) is None:
            raise InputError("Without a source, name each score column's class, as CLASS=COL or in Python as a dict.")
        return replace(self, score_classes=names)

    def by_class(self, classes: Array, first: Table) -> tuple[Array, list[int]]:
        """The classes, with any that only a score column names, and the position of each one's column."""
        if self.scores and not len(classes):
            raise InputError(
                "--score is for classes, and the label is a number. Name the predictions with --prediction."
            )
        if self.score_classes or len(self.score_columns) > 1:
            return by_class(self.scores[0], self.score_columns, self.score_classes, classes, first)
        return classes, list(range(len(self.score_columns)))

    def decoded(self, classes: Array, first: Table, options: ReadOptions) -> ColumnOutputs:
        """Once no more classes can be added."""
        order = self.by_class(classes, first)[1]
        return ColumnOutputs(
            [encoded_labels(classes, table, options, "prediction") for table in self.predictions],
            [each[:, order] for each in self.scores],
            tuple(self.score_columns[i] for i in order),
        )


def hidden(study: Study, columns: Sequence[ModelColumns]) -> Study:
    """The study without these in its raw rows. They are there at first, as one model may build on another's outputs."""
    header = Table("", dict.fromkeys(study.schema.header, pd.Series()))
    names = {header.find(name) for each in columns for name in each.names}

    def without(rows: Any) -> Any:
        return replace(rows, raw=rows.raw[[name for name in rows.raw if str(name) not in names]]) if names else rows

    return replace(study, sources=tuple(map(without, study.sources)), target=without(study.target))


def spelling_of(table: Table, options: ReadOptions) -> Spelling:
    """How one table writes its numbers."""
    return Spelling(lambda: [table], options.get("decimal"), None)


def encoded_labels(classes: Array, table: Table, options: ReadOptions, what: str = "label") -> Array:
    """A table's labels as class codes, or without classes as numbers."""
    assert table.labels is not None
    if not len(classes):
        return read_quantities(table, table.labels, options.get("decimal"), what)
    codes = class_codes(classes, table.labels)
    if codes.min() < 0:
        raise InputError(
            f"{table.where}, {table.place(int(codes.argmin()))}: {table.labels.iloc[codes.argmin()]!r} could be more "
            "than one class. Write it exactly as the source does."
        )
    return codes
