"""The file's inputs, and the features that ``data.encode`` would make of them."""

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.data.encode.schema import Column, Schema
from shiftgauge.data.notation.words import listed
from shiftgauge.storage.model.export.categories import one_hot
from shiftgauge.storage.model.export.dates import days
from shiftgauge.storage.model.export.graph import Graph, Tensor, joined

_LARGEST, _LARGEST_HALF = float(np.finfo(np.float32).max), 65_520.0


def features(graph: Graph, schema: Schema, with_encoder: bool) -> Tensor:
    """The features, of shape (rows, width), in float32. Sparse rows are dense here."""
    if schema.form == "table":
        return joined([_of_column(graph, column, with_encoder) for column in schema.columns])
    if schema.image_shape:
        scale = f"from 0 to {schema.pixel_max:g}" if schema.pixel_max else "on the source's scale"
        pixels = graph.input("pixels", np.float32, schema.image_shape, f"images, channels first, {scale}")
        return _finite(pixels.op("Flatten") / (schema.pixel_max or 1))
    half = schema.columns[0].half
    if schema.form == "sparse":
        rows = graph.input("features", np.float32, [schema.given_width], "sparse rows, with their zeros written out")
        rows = rows.take(list(schema.kept)) if schema.kept else rows
        return _finite(_to_half(rows) if half else rows).filled(0)
    rows = graph.input(
        "features", float, schema.window_shape or [schema.width], "rows of numbers; NaN for a missing value"
    )
    rows = _to_half(rows.op("Flatten")) if half else rows.op("Flatten")
    origins = np.array([column.origin for column in schema.columns])
    return _finite((rows - origins if origins.any() else rows).astype(np.float32))


def _of_column(graph: Graph, column: Column, with_encoder: bool) -> Tensor:
    name = column.name
    width = [column.span.stop - column.span.start]
    if not name:
        raise InputError("Cannot export a column without a name, as ONNX has no such input. Name it, and adapt again.")
    if column.kind == "image" and with_encoder:
        from shiftgauge.storage.model.export.encoders import embedded  # It brings in torch.

        return embedded(graph, column)
    if column.encoder is not None:
        what = "each image" if column.kind == "image" else "each text; zeros for a missing value"
        return graph.input(name, np.float32, width, f"the features that {column.encoder.name} gives {what}")
    if column.kind == "block":
        return _finite(
            graph.input(name, np.float32, width, "a flat vector; NaN for a missing value, and past a sequence's end")
        )
    if column.kind == "category":
        description = f"a category, such as {listed(column.levels[:-2][:3])}; the empty string for a missing value"
        return one_hot(column, graph.input(name, object, [], description))
    if column.kind == "date":
        values = days(
            graph.input(name, object, [], "an ISO 8601 date or time; the empty string for a missing value"), name
        )
    else:
        values = _finite(graph.input(name, float, [], "a number; NaN for a missing value"))
    values = _to_half(values) if column.half else values
    return (values - column.origin if column.origin else values).astype(np.float32).column()


def _finite(values: Tensor) -> Tensor:
    return (abs(values) > _LARGEST).where(np.nan, values)


def _to_half(values: Tensor) -> Tensor:
    return (abs(values) < _LARGEST_HALF).where(values.astype(np.float16).astype(values.dtype), values)
