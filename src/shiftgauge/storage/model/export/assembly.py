"""The whole ONNX model: inputs, features, predictions, and what it says of itself."""

import json
from typing import Any

import onnx

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import warn
from shiftgauge.data.encode.repairs import Rules
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encoders.framing import Framing
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.storage.model.export import of_classes, of_numbers, own_model
from shiftgauge.storage.model.export.graph import Graph, Tensor, described
from shiftgauge.storage.model.export.inputs import features
from shiftgauge.storage.model.export.predictors import Rows
from shiftgauge.storage.model.export.repairs import mended
from shiftgauge.storage.records.mixtures import Saved
from shiftgauge.storage.records.schema import ENCODER
from shiftgauge.tasks.classification.mixture import ClassMixture
from shiftgauge.tasks.regression.mixture import NumberMixture

# A tensor, the shape of one row of it, and its meaning.
Output = tuple[Tensor, list[int], str]


def assembled(
    schema: Schema, ensemble: Saved, start: BaseModel | None, rules: Rules, with_encoder: bool
) -> tuple[onnx.ModelProto, dict[str, Any]]:
    """The model, and its description, each of whose entries is in its metadata as JSON."""
    encoders = {column.name: ENCODER.dump(column.encoder) for column in schema.columns if column.encoder}
    if with_encoder and not any(column.kind == "image" for column in schema.columns):
        raise InputError(
            "Only an encoder of images can go into the file, and this model has none. Leave out --with-encoder."
        )
    graph = Graph()
    if start is not None and not start.in_columns and start.repairs:
        lines = "; ".join(each.pandas for each in start.repairs)
        warn(f"Give this file the rows as they come, and your own model the rows once they are repaired: {lines}")
    if ensemble.side is None:
        X = mended(features(graph, schema, with_encoder), schema, rules)
    else:
        from shiftgauge.storage.model.export.encoders import squares  # It brings in torch.

        X = squares(graph, schema.columns[0], Framing(ensemble.side, (), (), margin=1))
    outputs = _outputs(schema, ensemble, start, Rows(X, schema.form == "sparse"))
    model = graph.finished({_free(name, graph.input_names): output for name, output in outputs.items()})
    description = {
        "inputs": [described(each) for each in model.graph.input],
        "outputs": [described(each) for each in model.graph.output],
        "classes": schema.classes.tolist(),
        "encoders": encoders,
    }
    onnx.helper.set_model_props(model, {key: json.dumps(entry) for key, entry in description.items()})
    return model, description


def _outputs(schema: Schema, ensemble: Saved, start: BaseModel | None, rows: Rows) -> dict[str, Output]:
    if isinstance(ensemble, NumberMixture):
        value = of_numbers.value(ensemble, rows)
        value = value if start is None else own_model.on_line(start, value, float(ensemble.model.floor))
        return {"value": (value.op("Squeeze", [1]), [], "the predicted number")}
    given = [] if start is None else own_model.views(rows.X.graph, start, schema.classes)
    chances = utilities = of_classes.probabilities(ensemble, rows, given)
    if isinstance(ensemble, ClassMixture):
        utilities = given[0] if start is not None and start.keeps else chances @ ensemble.gains
    return {
        "label": (of_classes.label(utilities, schema.classes), [], "the predicted class"),
        "probabilities": (chances, [len(schema.classes)], "one column a class, in the order of the classes"),
    }


def _free(wanted: str, taken: list[str]) -> str:
    """An output's name. ONNX lets no input share it, and callers look inputs up by name more often than outputs."""
    name = wanted
    while name in taken:
        name = f"predicted_{name}"
    if name != wanted:
        warn(f"A column is named {wanted!r}, so the output of that name is {name!r} in this file.")
    return name
