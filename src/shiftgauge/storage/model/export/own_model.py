"""The outputs of the user's model as inputs of the file. The model itself is not in it."""

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import ABSENT, OTHER, Column
from shiftgauge.data.notation.words import spelling_key, value_key
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.storage.model.export.categories import one_hot
from shiftgauge.storage.model.export.graph import Graph, Tensor, joined, weighted
from shiftgauge.tasks.classification.output_encoder import LEAST_SCORE, MOST_DEVIATIONS

# The inputs' names, where the outputs came from a model and not from columns.
_SCORES, _PREDICTION = "model_scores", "model_prediction"


def on_line(base: BaseModel, estimated: Tensor, floor: float) -> Tensor:
    """The blend of the belief's prediction and the user's model's, as in ``BaseModel.on_line``; shape (rows, 1)."""
    predicted = _input(
        estimated.graph, base.prediction or _PREDICTION, float, [], f"the number that {_model_name(base)} gives"
    )
    if base.keeps:
        return predicted.column()
    return (weighted(base.line[:2], [estimated, predicted.column()]) + base.line[2]).at_least(floor)


def views(graph: Graph, base: BaseModel, classes: Array) -> list[Tensor]:
    """The stacking features of the user's model, as its output encoder gives them; each of shape (rows, classes)."""
    encoder = base.output_encoder
    assert encoder is not None
    if encoder.scores == "none":
        return [_predicted_class(graph, base, classes)]
    scores = _scores(graph, base, len(classes))
    if not base.follows:
        one_hot_class = _predicted_class(graph, base, classes)
        if base.confidence:  # As ``from_confidence``.
            scores = one_hot_class * scores + (one_hot_class * -1 + 1) * (scores * -1 + 1) / (len(classes) - 1)
    else:
        if base.threshold is None or base.positive is None:
            codes = scores.op("ArgMax", dtype=np.int64, axis=1)
        else:
            own = scores.take([base.positive]).astype(np.dtype(base.precision).type)
            above = (own.astype(float) > float(np.array(base.threshold, base.precision))).astype(np.int64)
            codes = above if base.positive else above * -1 + 1
        one_hot_class = codes.op("Equal", np.arange(len(classes)), dtype=bool).astype(float)
    if encoder.scores == "probabilities":
        return [one_hot_class, scores.at_least(LEAST_SCORE).op("Log")]
    standard = (scores - np.array(encoder.centre)) / encoder.spread
    return [one_hot_class, (standard.at_least(-MOST_DEVIATIONS) * -1).at_least(-MOST_DEVIATIONS) * -1]


def _scores(graph: Graph, base: BaseModel, classes: int) -> Tensor:
    if not base.in_columns:
        return _input(
            graph, _SCORES, float, [classes], f"the scores of {_model_name(base)}, in the order of the classes"
        )
    columns = [_input(graph, name, float, [], "your model's score").column() for name in base.scores]
    if len(columns) > 1 or base.confidence:
        return joined(columns)
    positive = columns[0]
    negative = positive * -1 + 1
    return joined([negative, positive] if base.positive else [positive, negative])


def _predicted_class(graph: Graph, base: BaseModel, classes: Array) -> Tensor:
    name = base.prediction or _PREDICTION
    description = f"the class that {_model_name(base)} predicts"
    if classes.dtype.kind in "biuf":
        given = _input(graph, name, float, [], description).column()
        return given.op("Equal", classes.astype(float), dtype=bool).astype(float)
    keys = [value_key(each) for each in classes]
    literals = tuple(
        spelling_key(c) for c, key in zip(classes, keys, strict=True) if keys.count(key) > 1 and spelling_key(c) != key
    )
    column = Column(name, "category", slice(len(classes) + 2), (*classes.tolist(), OTHER, ABSENT), literals=literals)
    return one_hot(column, _input(graph, name, object, [], description)).take(list(range(len(classes)))).astype(float)


def _input(graph: Graph, name: str, dtype: type, shape: list[int], description: str) -> Tensor:
    if name in graph.input_names:
        raise InputError(f"Cannot export: the column {name!r} has the name that your model's outputs need. Rename it.")
    return graph.input(name, dtype, shape, description)


def _model_name(base: BaseModel) -> str:
    return "your model" if base.in_columns else f"your model ({base.name})"
