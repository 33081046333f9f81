"""Tables from Python objects: frames of any library, arrays, tensors and lists."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core.errors import InputError
from shiftgauge.data.read.formats.arrow import fetched, from_arrow, is_stream
from shiftgauge.data.read.limits import check_matrix
from shiftgauge.data.read.table import Table, from_frame


def from_object(given: Any, where: str) -> Table:
    """Rows without separate labels."""
    library = type(given).__module__.partition(".")[0]
    if library == "polars" and hasattr(given, "lazy"):
        return replace(from_arrow(given.lazy().collect().to_arrow(), where), container="polars")
    if is_stream(given):
        return replace(from_arrow(fetched(given), where), container="arrow")
    if isinstance(given, pd.Series):
        return replace(from_frame(given.to_frame(), where), container="series")
    if isinstance(given, Mapping):
        try:
            frame = pd.DataFrame({name: _column(part, where) for name, part in given.items()})
        except ValueError as error:
            if any(map(np.ndim, given.values())):
                raise InputError(f"{where} is a dict but not a table ({error}). Pass a DataFrame.") from None
            frame = pd.DataFrame([given])
        return replace(from_frame(frame, where), container="dict")
    if isinstance(given, list) and given and all(isinstance(row, Mapping) for row in given):
        ragged = any(row.keys() != given[0].keys() for row in given)
        return replace(from_frame(pd.DataFrame(given), where), container="ragged records" if ragged else "records")
    if not isinstance(given, pd.DataFrame):
        return from_array(given, where)
    if given.shape[1] > 2000 and all(getattr(dtype, "fill_value", None) == 0 for dtype in given.dtypes):
        return from_array(given.sparse.to_coo(), where)
    return replace(from_frame(given, where), container="frame")


def _column(part: Any, where: str) -> Any:
    """One of several arrays as a column, with a vector in each cell if it has more than one axis."""
    part = _as_array(part, where) if hasattr(part, "detach") else part
    return list(part) if isinstance(part, np.ndarray) and part.ndim > 1 else part


def from_array(given: Any, where: str) -> Table:
    """A dense or sparse array of numbers; an array of anything else becomes columns without names."""
    array = _as_array(given, where)
    container = "tensor" if hasattr(given, "detach") else "list" if isinstance(given, list | tuple) else "array"
    if array.dtype.names:
        return from_frame(pd.DataFrame(array.ravel()), where)
    if not array.ndim or 0 in array.shape[1:]:
        raise InputError(
            f"{where} is not a table or an array of rows: got {type(given).__name__} of shape {array.shape}. "
            "Pass a DataFrame, a path, or an array shaped (rows, features) or (rows, steps, sensors)."
        )
    if array.dtype.kind == "c":
        raise InputError(f"{where} holds complex numbers. Pass their real and imaginary parts as columns.")
    if array.dtype.kind not in "biuf":
        if array.ndim > 2:
            raise InputError(f"{where} has {array.ndim} dimensions and is not numeric. Pass numbers.")
        return replace(from_frame(pd.DataFrame(array).infer_objects(), where), container=container)
    check_matrix(where, array.shape[0], int(np.prod(array.shape[1:])), dense=not sparse.issparse(array))
    return Table(where, array=array, container=container)


def as_columns(table: Table) -> Table:
    """An array as columns without names, to be matched with a table's."""
    if table.array is None:
        return table
    if sparse.issparse(table.array) or table.array.ndim > 2:
        raise InputError(
            f"{table.where} is sparse or has over two axes, and the other data is a table. Pass both in one form."
        )
    columns = from_frame(pd.DataFrame(table.array, copy=False), table.where).columns
    return replace(table, columns=columns, array=None, named=False)


def label_series(given: Any, rows: int, where: str) -> pd.Series:
    """Labels given beside their rows, as one value for each."""
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if not isinstance(given, pd.Series):
        array = _as_array(given, where)
        array = array.toarray() if sparse.issparse(array) else array
        if array.ndim == 2 and 1 in array.shape:
            array = array.ravel()
        if array.ndim != 1:
            raise InputError(
                f"{where} has labels of shape {array.shape}. Pass one class or number for each row; "
                "for one-hot labels that is y.argmax(axis=1)."
            )
        given = pd.Series(array)
    if len(given) != rows:
        raise InputError(f"{where} has {rows:,} rows and {len(given):,} labels. Pass one label for each row.")
    return given.reset_index(drop=True)


def _as_array(given: Any, where: str) -> Any:
    if sparse.issparse(given):
        return given.tocsr()
    if hasattr(given, "detach"):  # A torch tensor.
        given = given.detach().cpu()
        if "sparse" in str(given.layout):
            coo = given.to_sparse_coo().coalesce()
            return sparse.csr_matrix((coo.values().float().numpy(), tuple(coo.indices().numpy())), coo.shape)
        return (given.float() if "bfloat" in str(given.dtype) else given).numpy()
    if isinstance(given, np.ma.MaskedArray):
        return np.ma.filled(given.astype(float), np.nan)
    try:
        # NumPy would make text of the numbers among words, and give each cell the room of the longest.
        words = isinstance(given, list | tuple) and any(isinstance(cell, str) for cell in given)
        array = np.asarray(given, dtype=object if words else None)
    except ValueError:
        raise InputError(f"{where} has rows of unequal length. Give every row the same columns.") from None
    if array.dtype.kind == "U" and isinstance(given, list | tuple):
        return np.asarray(given, dtype=object)  # Keeps the numbers among the words as numbers.
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
