"""How raw rows become features. It is decided once, saved with a model, and applied to new rows."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, Self, get_args

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.task import CLASSIFICATION, REGRESSION, TaskName
from shiftgauge.core.types import Array
from shiftgauge.data.encoders.frozen import Encoder
from shiftgauge.data.notation.words import text_array

Kind = Literal["number", "category", "date", "text", "image", "block"]
OTHER, ABSENT = "(other)", "(missing)"
_VERSION = 3


@dataclass(frozen=True)
class Column:
    """One raw column and the features that it becomes.

    Attributes:
        span: its features' place in ``X``.
        levels: for a category, the name of each one-hot feature; the last two are for the other categories and for
            missing values.
        literals: the spellings, such as "na" or "1.10", that are categories of their own.
        lone: the places of the levels that only one row has. It is not saved.
        origin: what is subtracted from a number, or from a date's days since 1970, to fit float32.
        half: whether values are rounded to float16, because one domain had no more precision than that.
        encoder: what embeds a text or a picture.
    """

    name: str
    kind: Kind
    span: slice
    levels: tuple[str, ...] = ()
    origin: float = 0.0
    half: bool = False
    encoder: Encoder | None = None
    literals: tuple[str, ...] = ()
    lone: tuple[int, ...] = field(default=(), compare=False)


@dataclass(frozen=True, eq=False)
class Schema:
    """The classes and the columns of a study.

    Attributes:
        classes: the user's labels, sorted; none if the label is a number.
        image_shape: (channels, height, width) if the features are pixels.
        form: what the features were read from.
        window_shape: one row's shape, if it has several axes and is no picture.
        pixel_max: the source's white: 255 or 1, or None if its pixels are on a scale of their own.
        kept: of very wide sparse rows, the features that occur. The last of them is the rows' own last.
        index_base: the index that the first feature has in svmlight files.
        header: every column of the source, in order, to match rows that have no column names.
        identifier: a column left out as a row identifier, which predictions carry along.
        decimal: how the study's files wrote numbers, for new rows that leave it open.
        dayfirst, time_format: how the user said that dates are written.
    """

    classes: Array
    label: str | None
    columns: tuple[Column, ...]
    image_shape: tuple[int, int, int] | None = None
    form: Literal["table", "dense", "sparse"] = "table"
    pixel_max: float | None = 1.0
    index_base: int = 0
    header: tuple[str, ...] = ()
    identifier: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    window_shape: tuple[int, ...] | None = None
    kept: tuple[int, ...] | None = None
    time_format: str | None = None

    @property
    def task(self) -> TaskName:
        """Whether the label is a class or a number."""
        return CLASSIFICATION if len(self.classes) else REGRESSION

    def labels(self, y: Array) -> Array:
        """The user's own labels for class codes. Numbers are their own."""
        return self.classes[y] if len(self.classes) else y

    @property
    def width(self) -> int:
        """The number of features."""
        return int(self.columns[-1].span.stop)

    @property
    def given_width(self) -> int:
        """The width of the arrays that the features are read from."""
        return self.kept[-1] + 1 if self.kept else self.width

    @property
    def shape(self) -> tuple[int, ...]:
        """One row of features, as a network takes it."""
        return self.image_shape or self.window_shape or (self.width,)

    def without_lone_levels(self) -> Self:
        """The same without the name of any category that only one row has, which is that row's own cell."""

        def unnamed(column: Column) -> Column:
            levels = tuple(f"(rare {i})" if i in column.lone else name for i, name in enumerate(column.levels))
            return replace(column, levels=levels, lone=())

        return replace(self, columns=tuple(unnamed(column) if column.lone else column for column in self.columns))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and self.to_dict() == other.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data."""
        return {
            "version": _VERSION,
            **{name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()},
            "classes": self.classes.tolist(),
            "columns": [_column_to_dict(column) for column in self.columns],
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The schema that ``to_dict`` gave, in this version or an earlier one."""
        try:
            if saved["version"] > _VERSION:
                raise InputError("These columns were saved by a newer shiftgauge. Upgrade it.")
            columns: list[Column] = []
            for entry in saved["columns"]:
                columns.append(_column_from_dict(entry, columns[-1].span.stop if columns else 0))
            given = {"window_shape": None, "kept": None, "time_format": None, **saved}  # Earlier versions lack these.
            plain: Any = {f.name: tuple(v) if isinstance(v := given[f.name], list) else v for f in fields(cls)}
            names = saved["classes"]
            classes = text_array(names) if names and all(isinstance(n, str) for n in names) else np.array(names)
            schema = cls(**plain | {"classes": classes, "columns": tuple(columns)})
            _check(schema)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"The saved description of the columns is damaged ({error!r}). Save the model again."
            ) from error
        return schema


def _column_to_dict(column: Column) -> dict[str, Any]:
    optional = {
        "levels": list(column.levels),
        "literals": list(column.literals),
        "origin": column.origin,
        "half": column.half,
        "encoder": column.encoder and asdict(column.encoder),
    }
    width = column.span.stop - column.span.start
    return {"name": column.name, "kind": column.kind, "width": width} | {
        key: value for key, value in optional.items() if value
    }


def _column_from_dict(entry: Mapping[str, Any], start: int) -> Column:
    kind, width, encoder = entry["kind"], entry["width"], None
    levels, origin = tuple(map(str, entry.get("levels", ()))), float(entry.get("origin", 0))
    widths = {"number": 1, "date": 1, "category": max(len(levels), 2), "block": width}
    if kind in ("text", "image"):
        encoder = Encoder.from_dict(entry["encoder"])
        widths[kind] = encoder.width
    sound = kind in get_args(Kind) and isinstance(width, int) and 0 < width == widths[kind]
    if not (sound and isinstance(entry["name"], str) and math.isfinite(origin)):
        raise ValueError(f"column {entry['name']}")
    span, literals = slice(start, start + width), tuple(map(str, entry.get("literals", ())))
    return Column(entry["name"], kind, span, levels, origin, bool(entry.get("half")), encoder, literals)


def _check(schema: Schema) -> None:
    classes, shape = schema.classes, schema.image_shape
    sound = {
        "classes": classes.ndim == 1
        and all(isinstance(n, str | int | float) for n in classes.tolist())
        and len(set(classes)) == len(classes) != 1,
        "columns": bool(schema.columns),
        "form": schema.form in ("table", "dense", "sparse"),
        "image_shape": shape is None or (len(shape) == 3 and math.prod(shape) == schema.width),
        "pixel_max": schema.pixel_max in (None, 1, 255),
        "window_shape": math.prod(schema.shape) == len(schema.kept or range(schema.width)),
        "index_base": schema.index_base in (0, 1),
        "header": all(isinstance(name, str) for name in schema.header),
        "label": isinstance(schema.label, str | None),
        "identifier": isinstance(schema.identifier, str | None),
        "decimal": schema.decimal in (None, ".", ","),
        "time_format": isinstance(schema.time_format, str | None),
        "dayfirst": schema.dayfirst in (None, True, False),
    }
    if damaged := [name for name, good in sound.items() if not good]:
        raise ValueError(", ".join(damaged))
