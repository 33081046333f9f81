"""Parquet and Feather files, and the Parquet parts of one table."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import warn
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.formats import delta
from shiftgauge.data.read.formats.arrow import INDEX, from_arrow
from shiftgauge.data.read.limits import check_table
from shiftgauge.data.read.table import Table, require_distinct

PARQUET = (".parquet", ".pq", ".parq")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_BATCH_CELLS = 200_000
# Table formats whose folders keep the files of deleted rows, by the files that mark their root.
VERSIONED = {"a Delta": delta.LOG, "an Iceberg": "metadata/*.metadata.json", "a Hudi": ".hoodie"}


def read_arrow_file(path: Path, where: str, kind: str, rows: int | None) -> Iterator[Table]:
    """One file, whose ``kind`` is "parquet" or "feather"."""
    from pyarrow import dataset

    forms = {"parquet": dataset.ParquetFileFormat(read_options=read_options()), "feather": "feather"}
    data = dataset.dataset([str(path.absolute())], format=forms[kind])
    require_distinct(data.schema.names, where)
    return read_dataset(data, where, rows)


def read_parts(folder: Path, parts: Mapping[Path, str], where: str, rows: int | None) -> Iterator[Table]:
    """Files under a folder, each with its name for messages. Subfolders may be named COLUMN=VALUE."""
    from pyarrow import dataset

    form = dataset.ParquetFileFormat(read_options=read_options())
    _refuse_versioned(where, list(parts))
    files = {str(part.absolute()): name for part, name in parts.items()}
    stored = _schemas(files, form)
    require_distinct((first := next(iter(stored.values()))).names, where)
    # polars keeps a partition column in the parts too, and there it has its true type.
    named = pa.schema([field for field in _partition_fields(folder, list(parts)) if field.name not in first.names])
    partitioning = dataset.partitioning(named, flavor="hive")
    data = dataset.dataset(
        list(files), format=form, partitioning=partitioning, partition_base_dir=str(folder.absolute())
    )
    return read_dataset(data.replace_schema(_one_schema(data.schema, stored, where)), where, rows, tuple(named.names))


def read_dataset(data: Any, where: str, rows: int | None, partitions: tuple[str, ...] = ()) -> Iterator[Table]:
    """An Arrow dataset, whole or about so many rows at a time."""
    names, length = data.schema.names, data.count_rows()
    check_table(where, length, len(names))
    if rows and length:
        # Arrow makes every batch of a row group even if only the first is wanted, so small ones are cut from larger.
        size = rows * max(1, _BATCH_CELLS // (rows * max(len(names), 1)))
        for batch in data.to_batches(batch_size=size, batch_readahead=0, fragment_readahead=0, use_threads=False):
            yield from (from_arrow(batch.slice(start, rows), where) for start in range(0, len(batch), rows))
        return
    # A few columns at a time, so that Arrow's copy and pandas' are never both whole.
    step = max(1, 4_000_000 // max(length, 1))
    parts = [from_arrow(data.to_table(names[i : i + step]), where) for i in range(0, len(names), step)]
    yield Table(where, {name: s for part in parts for name, s in part.columns.items()}, partitions=partitions)


def is_parquet(path: Path) -> bool:
    """Whether a file is Parquet: by its name or, since Hive's parts have no suffix, by its first bytes."""
    if path.suffix.lower() in PARQUET or not path.is_file():
        return path.suffix.lower() in PARQUET
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def read_options() -> Any:
    """Spark's INT96 times come as microseconds: as nanoseconds, the year 9999 would wrap round to 1816."""
    from pyarrow import dataset

    pa.array(pd.array([], "period[D]"))  # pandas teaches Arrow its periods only when it first hands one over.
    return dataset.ParquetReadOptions(coerce_int96_timestamp_unit="us")


def partitions_of(folder: Path, part: Path) -> dict[str, str | None]:
    """The values that the names of a part's subfolders give some columns."""
    levels = (level.partition("=") for level in part.relative_to(folder).parts[:-1] if "=" in level)
    return {unquote(name): None if value == _NO_PARTITION else unquote(value) for name, _, value in levels}


def _partition_fields(folder: Path, parts: list[Path]) -> list[pa.Field]:
    """The columns that subfolders name, typed by their values."""
    values: dict[str, set[str]] = {}
    for name, value in (each for part in parts for each in partitions_of(folder, part).items()):
        values.setdefault(name, set()).update([] if value is None else [value])

    def field(name: str, seen: set[str]) -> pa.Field:
        if seen and {value.lower() for value in seen} <= {"true", "false"}:
            return pa.field(name, pa.bool_())
        whole = seen and all(re.fullmatch(r"-?[0-9]{1,18}", value) for value in seen)
        return pa.field(name, pa.int64() if whole else pa.string())

    return [field(name, seen) for name, seen in values.items()]


def _refuse_versioned(where: str, parts: list[Path]) -> None:
    """Refuse parts that belong to a versioned table, since only its log says which of them still count."""
    for root in {above for parent in {part.parent for part in parts} for above in (parent, *parent.resolve().parents)}:
        for name, mark in VERSIONED.items():
            if any(root.glob(mark)):
                remedy = f"Pass the table's own folder, {root}" if mark == delta.LOG else "Export its rows as Parquet"
                raise InputError(f"{where} holds files of {name} table, and some may be of deleted rows. {remedy}.")


def _schemas(files: Mapping[str, str], form: Any) -> dict[str, Any]:
    """Each part's own, by its name."""
    from pyarrow import fs

    found = {}
    for file, name in files.items():
        try:
            found[name] = form.inspect(file, fs.LocalFileSystem())
        except (pa.ArrowException, OSError):
            raise InputError(f"Cannot read {name}. Check that it is whole, and a Parquet file.") from None
    return found


def _one_schema(schema: Any, parts: Mapping[str, Any], where: str) -> Any:
    """The columns of all parts. Otherwise the first part's columns and types would stand for all."""
    for part, own in parts.items():
        try:
            schema = pa.unify_schemas([schema, own], promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"{part} has other types than the parts before it: {error}. Save all alike.") from None
    stored = dict.fromkeys(name for own in parts.values() for name in own.names if not name.startswith(INDEX))
    for part, own in parts.items():
        if lacking := [name for name in stored if name not in own.names]:
            warn(f"Some parts of {where} lack columns, which are empty there: {part} has no {listed(lacking)}.")
            break
    return schema
