"""The outputs of the user's model as inputs of the file. The model itself is not in it."""

import numpy as np

from shiftgauge.belief.saved.hearing import LEAST_SCORE, MOST_DEVIATIONS
from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import ABSENT, OTHER, Column
from shiftgauge.data.notation.words import spelling_key, value_key
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.storage.model.export.categories import one_hot
from shiftgauge.storage.model.export.graph import Graph, Tensor, joined, weighted

# The inputs' names, where the outputs came from a model and not from columns.
_SCORES, _PREDICTION = "model_scores", "model_prediction"


def on_line(start: BaseModel, believed: Tensor, floor: float) -> Tensor:
    """(rows, 1), as ``BaseModel.on_line``."""
    theirs = _input(
        believed.graph, start.prediction or _PREDICTION, float, [], f"the number that {_whose(start)} gives"
    )
    if start.keeps:
        return theirs.column()
    return (weighted(start.line[:2], [believed, theirs.column()]) + start.line[2]).at_least(floor)


def views(graph: Graph, start: BaseModel, classes: Array) -> list[Tensor]:
    """Each (rows, classes), as a ``Hearing`` gives them."""
    hearing = start.hearing
    assert hearing is not None
    if hearing.scores == "none":
        return [_answer(graph, start, classes)]
    scores = _scores(graph, start, len(classes))
    if not start.follows:
        said = _answer(graph, start, classes)
        if start.confidence:  # As ``from_confidence``.
            scores = said * scores + (said * -1 + 1) * (scores * -1 + 1) / (len(classes) - 1)
    else:
        if start.threshold is None or start.positive is None:
            codes = scores.op("ArgMax", dtype=np.int64, axis=1)
        else:
            own = scores.take([start.positive]).astype(np.dtype(start.precision).type)
            above = (own.astype(float) > float(np.array(start.threshold, start.precision))).astype(np.int64)
            codes = above if start.positive else above * -1 + 1
        said = codes.op("Equal", np.arange(len(classes)), dtype=bool).astype(float)
    if hearing.scores == "probabilities":
        return [said, scores.at_least(LEAST_SCORE).op("Log")]
    standard = (scores - np.array(hearing.centre)) / hearing.spread
    return [said, (standard.at_least(-MOST_DEVIATIONS) * -1).at_least(-MOST_DEVIATIONS) * -1]


def _scores(graph: Graph, start: BaseModel, classes: int) -> Tensor:
    if not start.in_columns:
        return _input(graph, _SCORES, float, [classes], f"the scores of {_whose(start)}, in the order of the classes")
    columns = [_input(graph, name, float, [], "your model's score").column() for name in start.scores]
    if len(columns) > 1 or start.confidence:
        return joined(columns)
    return joined([columns[0] * -1 + 1, columns[0]][:: 1 if start.positive else -1])


def _answer(graph: Graph, start: BaseModel, classes: Array) -> Tensor:
    name, meaning = start.prediction or _PREDICTION, f"the class that {_whose(start)} answers"
    if classes.dtype.kind in "biuf":
        given = _input(graph, name, float, [], meaning).column()
        return given.op("Equal", classes.astype(float), dtype=bool).astype(float)
    keys = [value_key(each) for each in classes]
    literals = tuple(
        spelling_key(c) for c, key in zip(classes, keys, strict=True) if keys.count(key) > 1 and spelling_key(c) != key
    )
    column = Column(name, "category", slice(len(classes) + 2), (*classes.tolist(), OTHER, ABSENT), literals=literals)
    return one_hot(column, _input(graph, name, object, [], meaning)).take(list(range(len(classes)))).astype(float)


def _input(graph: Graph, name: str, dtype: type, shape: list[int], meaning: str) -> Tensor:
    if name in graph.input_names:
        raise InputError(f"Cannot export: the column {name!r} has the name that your model's outputs need. Rename it.")
    return graph.input(name, dtype, shape, meaning)


def _whose(start: BaseModel) -> str:
    return "your model" if start.in_columns else f"your model, {start.name},"
