"""Arrow data: tables, and streams such as a database's query result."""

from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftgauge.core.errors import InputError
from shiftgauge.data.notation.words import text_of_bytes
from shiftgauge.data.read.table import EmptyInput, Table, from_frame, require_distinct

# How the column of a pandas index without a name begins.
INDEX = "__index_level_"
# How a DuckDB connection and an ADBC cursor give the result of their last query.
_FETCHES = ("to_arrow_table", "fetch_arrow_table")
_AGAIN = "Check the query, and run it again: a cursor or a stream gives its rows only once."
_SECONDS_IN_A_MONTH = 30 * 86_400  # As databases count them when they compare intervals.


def is_stream(given: Any) -> bool:
    """Whether an object offers Arrow rows, which it may give only once."""
    if isinstance(given, pd.DataFrame | pd.Series | pa.ChunkedArray) or type(given).__module__.startswith("polars"):
        return False
    return any(hasattr(type(given), name) for name in ("__arrow_c_stream__", *_FETCHES))


def fetched(given: Any) -> pa.Table:
    """All the rows of a stream."""
    try:
        fetch = next((getattr(given, name) for name in _FETCHES if hasattr(type(given), name)), None)
        table = pa.table(given) if hasattr(type(given), "__arrow_c_stream__") or fetch is None else fetch()
    except Exception as error:  # Each database has errors of its own.
        raise InputError(f"Cannot read rows from the {type(given).__name__}: {error}. {_AGAIN}") from error
    if not table.num_rows and hasattr(given, "close"):
        raise EmptyInput(f"Cannot read rows from the {type(given).__name__}: it has none, or none left. {_AGAIN}")
    return table


def from_arrow(arrow: Any, where: str) -> Table:
    """An Arrow table or batch. An index that pandas stored in it is a column only if it has a name."""
    require_distinct(arrow.schema.names, where)
    names = [name for name in arrow.schema.names if not name.startswith(INDEX)]
    plain = pa.Table.from_arrays([_plain(arrow[name]) for name in names], names)
    try:
        frame = plain.to_pandas(split_blocks=True, date_as_object=False)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(
            f"{where} has a column of a type that pandas cannot hold ({error}). Cast it to text."
        ) from None
    for name in filter(lambda name: _too_long_for_floats(plain[name]), names):
        frame[name] = pd.array(plain[name].to_pylist())
    return replace(from_frame(frame, where), index=None)


def _too_long_for_floats(column: Any) -> bool:
    """Whether these are whole numbers with missing values, such as identifiers, that pandas would round."""
    return pa.types.is_integer(column.type) and column.null_count > 0 and (pc.max(pc.abs(column)).as_py() or 0) > 2**53


def _plain(column: Any) -> Any:
    """A database's decimals, intervals and UUIDs as floats, durations and text."""
    if pa.types.is_dictionary(column.type):
        chunks = getattr(column, "chunks", [column])
        if any(chunk.dictionary.null_count for chunk in chunks):  # pandas allows no null among its categories.
            return column.cast(column.type.value_type).dictionary_encode()
    if getattr(column.type, "storage_type", column.type) == pa.binary(16):
        cells = column.cast(pa.binary(16)).to_pylist()
        return pa.array([cell and text_of_bytes(cell) for cell in cells], pa.string())
    if pa.types.is_decimal(column.type) and column.type.scale > 0:
        return column.cast(pa.string()).cast(pa.float64())  # Through text, which rounds as a CSV's reader does.
    if pa.types.is_interval(column.type):
        cells = column.to_pylist()
        seconds = [c and c.months * _SECONDS_IN_A_MONTH + c.days * 86_400 + c.nanoseconds / 1e9 for c in cells]
        return pa.array(pd.to_timedelta(pd.Series(seconds, dtype=float), unit="s"))
    return column
