"""The stored form of a schema, which saved models and monitor states both hold."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Column, Kind, Schema
from shiftgauge.data.encoders.frozen import Encoder
from shiftgauge.data.notation.words import text_array
from shiftgauge.storage.records.record import Codec, Field, Record

_VERSION = 3

ENCODER = Record(
    Encoder,
    {
        "name": Field("name", str),
        "revision": Field("revision", str),
        "width": Field("width", int),
        "kind": "kind",
        "version": Field("version", int),
    },
    not_stored=["module"],
)


def load_encoder(saved: Mapping[str, Any]) -> Encoder:
    """A stored encoder. One that names no version made its features in the first way."""
    return ENCODER.load({"version": 1, **saved})


COLUMN = Record(
    Column,
    {
        "name": Field("name", str),
        "kind": Field("kind", Kind),
        # Only the width is stored. A column starts where the one before it ends.
        "width": Field("span", Codec(lambda span: span.stop - span.start, slice)),
        "levels": Field("levels", tuple[str, ...]),
        "literals": Field("literals", tuple[str, ...]),
        "origin": Field("origin", float),
        "half": Field("half", bool),
        "encoder": Field("encoder", Codec(ENCODER.dump, load_encoder)),
    },
    omit_default=["levels", "literals", "origin", "half", "encoder"],
    not_stored=["lone"],
)


def _load_columns(entries: Sequence[Mapping[str, Any]]) -> tuple[Column, ...]:
    columns, start = [], 0
    for entry in entries:
        width = entry["width"]
        try:
            column = COLUMN.load(entry, span=slice(start, start + width))
            _check_column(column, width)
        except ValueError as error:
            raise ValueError(f"column {entry['name']}") from error
        columns.append(column)
        start += width
    return tuple(columns)


def _check_column(column: Column, width: Any) -> None:
    match column.kind:
        case "number" | "date":
            expected = 1
        case "category":
            expected = max(len(column.levels), 2)
        case "block":
            expected = width
        case _:
            expected = 0 if column.encoder is None else column.encoder.width
    if not (isinstance(width, int) and 0 < width == expected):
        raise ValueError("width")
    if not math.isfinite(column.origin):
        raise ValueError("origin")


def _load_classes(names: Any) -> Array:
    is_text = bool(names) and all(isinstance(name, str) for name in names)
    return text_array(names) if is_text else np.array(names)


SCHEMA = Record(
    Schema,
    {
        "classes": Field("classes", Codec(np.ndarray.tolist, _load_classes)),
        "label": Field("label", str | None),
        "columns": Field("columns", Codec(lambda columns: list(map(COLUMN.dump, columns)), _load_columns)),
        "image_shape": Field("image_shape", tuple[int, int, int] | None),
        "form": Field("form", Literal["table", "dense", "sparse"]),
        "pixel_max": "pixel_max",
        "index_base": "index_base",
        "header": Field("header", tuple[str, ...]),
        "identifier": Field("identifier", str | None),
        "decimal": Field("decimal", Literal[".", ","] | None),
        "dayfirst": "dayfirst",
        "window_shape": Field("window_shape", tuple[int, ...] | None),
        "kept": Field("kept", tuple[int, ...] | None),
        "time_format": Field("time_format", str | None),
    },
    optional=["window_shape", "kept", "time_format"],
)


def dump_schema(schema: Schema) -> dict[str, Any]:
    """A schema as JSON data."""
    return {"version": _VERSION, **SCHEMA.dump(schema)}


def load_schema(saved: Mapping[str, Any]) -> Schema:
    """The schema that ``dump_schema`` described, in this version or an earlier one."""
    try:
        if saved["version"] > _VERSION:
            raise InputError("These columns were saved by a newer shiftgauge. Upgrade it.")
        schema = SCHEMA.load(saved)
        _check_schema(schema)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"The saved description of the columns is damaged ({error!r}). Save the model again."
        ) from error
    return schema


def _check_schema(schema: Schema) -> None:
    """Check what the types in the table cannot express."""
    classes = schema.classes
    are_labels = classes.ndim == 1 and all(isinstance(name, str | int | float) for name in classes.tolist())
    sound = {
        "classes": are_labels and len(set(classes)) == len(classes) != 1,
        "columns": bool(schema.columns),
        "image_shape": schema.image_shape is None or math.prod(schema.image_shape) == schema.width,
        "pixel_max": schema.pixel_max in (None, 1, 255),
        "window_shape": math.prod(schema.shape) == len(schema.kept or range(schema.width)),
        "index_base": schema.index_base in (0, 1),
        "dayfirst": schema.dayfirst in (None, True, False),
    }
    if damaged := [key for key, is_sound in sound.items() if not is_sound]:
        raise ValueError(", ".join(damaged))
