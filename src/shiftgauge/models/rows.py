"""The user's raw rows in each form that a model may take: which columns, and in what container."""

import sys
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.parse.vectors import vector, vector_shape
from shiftgauge.data.read.formats.grid import is_unnamed

Converter = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class Layout:
    """How the user's rows are laid out, going by the source.

    Attributes:
        transform: the function that turns one image into a model's input.
    """

    schema: Schema
    source: Domain
    transform: Callable[[Any], Any] | None = None

    def of_kind(self, *kinds: str) -> list[Hashable]:
        """The raw columns that are features of these kinds, or of any."""
        names = {column.name for column in self.schema.columns if column.kind in kinds or not kinds}
        return [name for name in getattr(self.source.raw, "columns", ()) if str(name) in names]

    def choices(self) -> list[Converter]:
        """The columns to give a model that names none: those not set apart, then the features alone, then all."""
        if self.of_kind("image"):
            return [self._images]
        if not isinstance(self.source.raw, pd.DataFrame):
            return [unchanged]
        every, apart = tuple(self.source.raw.columns), self.source.given.apart
        kept = tuple(name for name in every if str(name) not in apart and not is_unnamed(str(name)))
        sets = dict.fromkeys((kept, tuple(self.of_kind()), every))
        return [partial(_among, names) for names in sets if names]

    def require_transform(self) -> None:
        """Refuse images for a model of numbers, unless the user says how. A guess would score it wrongly."""
        if self.of_kind("image") and self.transform is None and not self._arrays(self.source.raw[:1]):
            raise InputError(
                "The model takes arrays, and these are images. Pass transform= (--transform MODULE:NAME), the "
                "function that made a tensor of each PIL image when the model was trained."
            )

    def as_given(self, rows: Any) -> Any:
        """Rows in the container that the source came in."""
        container = self.source.given.container
        frame = isinstance(rows, pd.DataFrame)
        if container == "tensor":
            import torch

            return torch.as_tensor(matrix(rows))
        if container == "polars":
            import polars

            return polars.from_pandas(rows)
        if container.endswith("records"):
            return records(rows, keep_missing=container == "records")
        if container == "dict":
            return by_name(rows)
        if container in ("series", "list", "array") and frame and rows.shape[1] == 1:
            column = one_column(rows)
            if container == "series":
                return column
            return list(column) if container == "list" else column.to_numpy()
        if container == "list":
            return matrix(rows).tolist()
        return matrix(rows) if container == "array" else rows

    def containers(self) -> list[Converter]:
        """The containers to try for a model that says nothing of its input."""
        if self.of_kind("image"):
            return [unchanged, matrix]
        others: list[Converter] = [pa.Table.from_pandas] if self.source.given.container == "arrow" else []
        return [self.as_given, unchanged, *others, listed_column, one_column, matrix, dense, single_precision, records]

    def opened_images(self, rows: pd.DataFrame) -> list[Any]:
        """The rows' images, as PIL's."""
        return [image.open() for image in rows[self.of_kind("image")[0]]]

    def _arrays(self, rows: pd.DataFrame) -> list[Array]:
        """Those of the rows' images that came as arrays."""
        given = (getattr(image, "given", None) for image in rows[self.of_kind("image")[0]])
        return [each for each in given if isinstance(each, np.ndarray)]

    def _images(self, rows: pd.DataFrame) -> Any:
        if self.transform is None and (like := self._arrays(self.source.raw[:1])):  # The model gets them as they came.
            arrays = [each for each in self._arrays(rows) if each.shape == like[0].shape]
            if len(arrays) < len(rows):
                raise InputError("The model takes arrays like the source's. Pass every image so, or pass transform=.")
            return np.stack(arrays)
        images = self.opened_images(rows)
        if self.transform is None:
            return images
        try:
            tensors = [self.transform(image) for image in images]
            if not hasattr(tensors[0], "shape"):
                raise TypeError(f"it gave a {type(tensors[0]).__name__}")
            return sys.modules["torch"].stack(tensors) if hasattr(tensors[0], "detach") else np.stack(tensors)
        except Exception as error:  # The user's own code runs here.
            raise InputError(
                f"The transform must make a tensor or an array of one shape of each image: {error}"
            ) from error


def unchanged(rows: Any) -> Any:
    """The rows as they are."""
    return rows


def only(names: tuple[Hashable, ...], rows: pd.DataFrame) -> pd.DataFrame:
    """The columns ``names`` of the rows, in that order."""
    return rows[list(names)]


def _among(names: tuple[Hashable, ...], rows: pd.DataFrame) -> pd.DataFrame:
    return rows[[name for name in rows.columns if name in names]]


def one_column(rows: pd.DataFrame) -> pd.Series:
    """A frame's only column."""
    (name,) = rows.columns
    return rows[name]


def listed_column(rows: pd.DataFrame) -> list[Any]:
    """A frame's only column as a list, which is how texts are mostly taken."""
    return list(one_column(rows))


def cells(column: pd.Series) -> Array:
    """A column as an array, with more axes if its cells are vectors."""
    if column.dtype.kind == "O" and not isinstance(column.iloc[0], str) and (shape := vector_shape(column)):
        return np.stack([np.full(shape, np.nan) if each is None else each for each in map(vector, column)])
    if column.dtype.kind in "biuf" and column.hasnans:
        return column.to_numpy(float, na_value=np.nan)
    return column.to_numpy()


def by_name(rows: pd.DataFrame) -> dict[str, Array]:
    """Each column as an array."""
    return {str(name): cells(column) for name, column in rows.items()}


def records(rows: pd.DataFrame, keep_missing: bool = True) -> list[dict[Any, Any]]:
    """A dict a row. Without ``keep_missing``, an empty cell has no key."""
    found = rows.to_dict("records")
    return found if keep_missing else [{k: v for k, v in row.items() if pd.isna(v) is not True} for row in found]


def matrix(rows: Any) -> Any:
    """Rows as one array. A column of vectors is spread out, and keeps its shape if it is the only one."""
    if not isinstance(rows, pd.DataFrame):
        return rows if sparse.issparse(rows) else np.asarray(rows)
    parts = list(by_name(rows).values())
    if len(parts) == 1 and parts[0].ndim > 1:
        return parts[0]
    if any(part.dtype.kind in "mM" for part in parts):
        return rows.to_numpy()
    return np.hstack([part.reshape(len(rows), -1) for part in parts])


def dense(rows: Any) -> Array:
    """Rows as one dense array."""
    return rows.toarray() if sparse.issparse(rows) else matrix(rows)


def single_precision(rows: Any) -> Any:
    """Rows as float32, which wrappers of networks insist on."""
    return matrix(rows).astype(np.float32)
