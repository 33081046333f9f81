"""Arrow data: tables, streams such as a database's answer, and Parquet and Feather files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import warn
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.folders import walk
from shiftgauge.data.read.limits import check_table
from shiftgauge.data.read.table import Table, from_frame, require_distinct

PARQUET, _INDEX = (".parquet", ".pq", ".parq"), "__index_level_"
# How a DuckDB connection and an ADBC cursor give the answer to their last query.
_FETCHES = ("to_arrow_table", "fetch_arrow_table")
_SECONDS_IN_A_MONTH = 30 * 86_400  # As databases count them when they compare intervals.


def is_stream(given: Any) -> bool:
    """Whether this offers Arrow rows, which it may give only once."""
    if isinstance(given, pd.DataFrame | pd.Series | pa.ChunkedArray) or type(given).__module__.startswith("polars"):
        return False
    return any(hasattr(type(given), name) for name in ("__arrow_c_stream__", *_FETCHES))


def fetched(given: Any) -> pa.Table:
    """All the rows of a stream."""
    try:
        fetch = next((getattr(given, name) for name in _FETCHES if hasattr(type(given), name)), None)
        table = pa.table(given) if hasattr(type(given), "__arrow_c_stream__") or fetch is None else fetch()
        if not table.num_rows and hasattr(given, "close"):
            raise ValueError("it has none, or none left")
        return table
    except Exception as error:  # Each database has errors of its own.
        raise InputError(
            f"Cannot read rows from the {type(given).__name__}: {error}. Check the query, and run it again: "
            "a cursor or a stream gives its rows only once."
        ) from error


def from_arrow(arrow: Any, where: str) -> Table:
    """An Arrow table or batch. An index that pandas stored in it is a column only if it has a name."""
    require_distinct(arrow.schema.names, where)
    names = [name for name in arrow.schema.names if not name.startswith(_INDEX)]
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
    """Whether these are whole numbers with gaps, such as identifiers, that pandas would round."""
    return pa.types.is_integer(column.type) and column.null_count > 0 and (pc.max(pc.abs(column)).as_py() or 0) > 2**53


def _plain(column: Any) -> Any:
    """A database's decimals and intervals as floats and durations."""
    if pa.types.is_decimal(column.type) and column.type.scale > 0:
        return column.cast(pa.string()).cast(pa.float64())  # Through text, which rounds as a CSV's reader does.
    if pa.types.is_interval(column.type):
        cells = column.to_pylist()
        seconds = [c and c.months * _SECONDS_IN_A_MONTH + c.days * 86_400 + c.nanoseconds / 1e9 for c in cells]
        return pa.array(pd.to_timedelta(pd.Series(seconds, dtype=float), unit="s"))
    return column


def _are_truths(values: Any) -> bool:
    return bool(values) and {str(value).lower() for value in values.to_pylist()} <= {"true", "false"}


def parquet_parts(folder: Path) -> list[Path]:
    """The Parquet files under a folder, with part 2 before part 10. Writers hide unfinished ones behind _ or a dot."""
    parts = filter(_is_parquet, walk(folder, lambda name: name[0] in "._"))
    # A part that a link leads to as well is read once, under its own path.
    found = {
        p.resolve(): p for p in sorted(parts, key=lambda p: p.resolve() == folder.resolve() / p.relative_to(folder))
    }
    return sorted(found.values(), key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _is_parquet(path: Path) -> bool:
    """By its name, or as Hive gives its parts none that tells, by its first bytes."""
    if path.suffix.lower() in PARQUET or not path.is_file():
        return path.suffix.lower() in PARQUET
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _one_schema(data: Any, where: Path) -> Any:
    """The columns of all parts. Otherwise the first part's columns and types would stand for all."""
    parts, schema = {part.path: part.physical_schema for part in data.get_fragments()}, data.schema
    for part, own in parts.items():
        try:
            schema = pa.unify_schemas([schema, own], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"{part} has other types than the parts before it: {error}. Save all alike.") from None
    stored = dict.fromkeys(name for own in parts.values() for name in own.names if not name.startswith(_INDEX))
    for part, own in parts.items():
        if lacking := [name for name in stored if name not in own.names]:
            warn(f"Some parts of {where} lack columns, which are empty there: {part} has no {listed(lacking)}.")
            break
    return schema


def read_arrow_files(path: Path, kind: str, rows: int | None) -> Iterator[Table]:
    """A file, or a folder of Parquet parts, whose subfolders may be named COLUMN=VALUE."""
    from pyarrow import dataset

    pa.array(pd.array([], "period[D]"))  # pandas teaches Arrow its periods only when it first hands one over.
    files = [str(part.absolute()) for part in (parquet_parts(path) or [path] if path.is_dir() else [path])]
    options: Any = {"partitioning": "hive", "partition_base_dir": str(path.absolute())} if path.is_dir() else {}
    data = dataset.dataset(files, format=kind, **options)
    require_distinct(data.schema.names, str(path))
    found = data.partitioning.schema.names if options and data.partitioning.schema.names != data.schema.names else []
    if found:  # Arrow takes true and false for words.
        values = zip(data.partitioning.schema, data.partitioning.dictionaries, strict=True)
        fields = [each.with_type(pa.bool_()) if _are_truths(seen) else each for each, seen in values]
        options["partitioning"] = dataset.partitioning(pa.schema(fields), flavor="hive")
        data = dataset.dataset(files, format=kind, **options)
    data = data.replace_schema(_one_schema(data, path)) if len(files) > 1 else data
    names, length = data.schema.names, data.count_rows()
    check_table(str(path), length, len(names))
    if rows and length:
        batches = data.to_batches(batch_size=rows, batch_readahead=0, fragment_readahead=0, use_threads=False)
        yield from (from_arrow(batch, str(path)) for batch in batches)
        return
    # A few columns at a time, so that Arrow's copy and pandas' are never both whole.
    step = max(1, 4_000_000 // max(length, 1))
    parts = [from_arrow(data.to_table(names[i : i + step]), str(path)) for i in range(0, len(names), step)]
    stored = next(data.get_fragments()).physical_schema.names
    partitions = tuple(name for name in found if name not in stored)
    yield Table(str(path), {name: s for part in parts for name, s in part.columns.items()}, partitions=partitions)
