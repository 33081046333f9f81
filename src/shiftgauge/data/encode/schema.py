"""How raw rows become features. It is decided once, saved with a model, and applied to new rows."""

from dataclasses import dataclass, field, fields, replace
from typing import Literal, Self

from shiftgauge.core.task import CLASSIFICATION, REGRESSION, TaskName
from shiftgauge.core.types import Array
from shiftgauge.data.encoders.frozen import Encoder

Kind = Literal["number", "category", "date", "text", "image", "block"]
OTHER, ABSENT = "(other)", "(missing)"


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
        encoder: what embeds a text or an image.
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

    @property
    def plural(self) -> str:
        """What to call the cells of a column that has several features and is no category."""
        if self.kind in ("text", "image"):
            return f"{self.kind}s"
        return "images" if self.name in ("image", "pixels") else "vectors"


@dataclass(frozen=True, eq=False)
class Schema:
    """The classes and the columns of a study.

    Attributes:
        classes: the user's labels, sorted; none if the label is a number.
        image_shape: (channels, height, width) if the features are pixels.
        form: what the features were read from.
        window_shape: one row's shape, if it has several axes and is no image.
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
        return int(self.columns[-1].span.stop) if self.columns else 0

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

    def with_module_of(self, own: Encoder) -> Self:
        """The same with the user's torch module in each encoder that stands for it."""

        def given(column: Column) -> Column:
            if column.encoder is None or column.encoder.revision != own.revision:
                return column
            return replace(column, encoder=replace(column.encoder, module=own.module))

        return replace(self, columns=tuple(map(given, self.columns)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Schema) or self.classes.tolist() != other.classes.tolist():
            return False
        return all(getattr(self, f.name) == getattr(other, f.name) for f in fields(self) if f.name != "classes")
