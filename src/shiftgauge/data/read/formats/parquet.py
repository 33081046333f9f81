"""Parquet and Feather files, folders of Parquet parts, and Delta tables."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra
from shiftgauge.core.notes import warn
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.folders import walk
from shiftgauge.data.read.formats.arrow import INDEX, from_arrow
from shiftgauge.data.read.limits import check_table
from shiftgauge.data.read.table import Table, require_distinct

PARQUET = (".parquet", ".pq", ".parq")
_DELTA_LOG, _NO_PARTITION = "_delta_log", "__HIVE_DEFAULT_PARTITION__"
_BATCH_CELLS = 200_000
# Table formats whose folders keep the files of deleted rows, by the files that mark their root.
_VERSIONED = {"a Delta": _DELTA_LOG, "an Iceberg": "metadata/*.metadata.json", "a Hudi": ".hoodie"}


def read_arrow_files(path: Path, kind: str, rows: int | None) -> Iterator[Table]:
    """A file, a Delta table, or a folder of Parquet parts, whose subfolders may be named COLUMN=VALUE."""
    pa.array(pd.array([], "period[D]"))  # pandas teaches Arrow its periods only when it first hands one over.
    data, partitions = (_delta_table(path), ()) if is_delta_table(path) else _parts(path, kind)
    names, length = data.schema.names, data.count_rows()
    check_table(str(path), length, len(names))
    if rows and length:
        # Arrow makes every batch of a row group even if only the first is wanted, so small ones are cut from larger.
        size = rows * max(1, _BATCH_CELLS // (rows * max(len(names), 1)))
        for batch in data.to_batches(batch_size=size, batch_readahead=0, fragment_readahead=0, use_threads=False):
            yield from (from_arrow(batch.slice(start, rows), str(path)) for start in range(0, len(batch), rows))
        return
    # A few columns at a time, so that Arrow's copy and pandas' are never both whole.
    step = max(1, 4_000_000 // max(length, 1))
    parts = [from_arrow(data.to_table(names[i : i + step]), str(path)) for i in range(0, len(names), step)]
    yield Table(str(path), {name: s for part in parts for name, s in part.columns.items()}, partitions=partitions)


def is_delta_table(path: Path) -> bool:
    """Whether the path is the root of a Delta table."""
    return (path / _DELTA_LOG).is_dir()


def has_row_order(path: Path) -> bool:
    """False for a Delta table whose files have been rewritten, so that older rows may stand after newer ones."""
    if not is_delta_table(path):
        return True
    from deltalake import DeltaTable

    return not {"DELETE", "UPDATE", "MERGE", "OPTIMIZE"} & {
        each.get("operation") for each in DeltaTable(path.resolve()).history()
    }


def parquet_parts(folder: Path) -> list[Path]:
    """The Parquet files under a folder, with part 2 before part 10. Writers hide unfinished ones behind _ or a dot."""
    parts = filter(_is_parquet, walk(folder, lambda name: name[0] in "._"))
    # A part that a link leads to as well is read once, under its own path.
    found = {
        p.resolve(): p for p in sorted(parts, key=lambda p: p.resolve() == folder.resolve() / p.relative_to(folder))
    }
    return sorted(found.values(), key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _is_parquet(path: Path) -> bool:
    """Whether a file is Parquet: by its name or, since Hive's parts have no suffix, by its first bytes."""
    if path.suffix.lower() in PARQUET or not path.is_file():
        return path.suffix.lower() in PARQUET
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


def _parquet_options() -> Any:
    """Spark's INT96 times come as microseconds: as nanoseconds, the year 9999 would wrap round to 1816."""
    from pyarrow import dataset

    return dataset.ParquetReadOptions(coerce_int96_timestamp_unit="us")


def _delta_table(path: Path) -> Any:
    """The files of a Delta table's current version, oldest first."""
    require_extra(f"The Delta table {path}", "delta", "deltalake")
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError
    from pyarrow import dataset, fs

    files = fs.SubTreeFileSystem(path.resolve().as_posix(), fs.LocalFileSystem())
    try:
        data = DeltaTable(path.resolve()).to_pyarrow_dataset(filesystem=files, parquet_read_options=_parquet_options())
    except DeltaError as error:
        reason = str(error).partition("\n")[0].partition(". ")[0][:200]
        raise InputError(f"Cannot read the Delta table {path}: {reason}. Export its rows as Parquet.") from error
    parts = sorted(data.get_fragments(), key=lambda part: (files.get_file_info(part.path).mtime_ns, part.path))
    return dataset.FileSystemDataset(parts, data.schema, data.format, data.filesystem)


def _parts(path: Path, kind: str) -> tuple[Any, tuple[str, ...]]:
    """The dataset, and those of its columns that only the folders' names hold."""
    from pyarrow import dataset

    form = dataset.ParquetFileFormat(read_options=_parquet_options()) if kind == "parquet" else kind
    if not path.is_dir():
        data = dataset.dataset([str(path.absolute())], format=form)
        require_distinct(data.schema.names, str(path))
        return data, ()
    parts = parquet_parts(path) or [path]
    _refuse_versioned(path, parts)
    files = [str(part.absolute()) for part in parts]
    base = str(path.absolute())
    stored = dataset.dataset(files[:1], format=form).schema
    require_distinct(stored.names, str(path))
    # polars keeps a partition column in the parts too, and there it has its true type.
    named = pa.schema([field for field in _partition_fields(path, parts) if field.name not in stored.names])
    data = dataset.dataset(
        files, format=form, partitioning=dataset.partitioning(named, flavor="hive"), partition_base_dir=base
    )
    data = data.replace_schema(_one_schema(data, path)) if len(files) > 1 else data
    return data, tuple(named.names)


def _partition_fields(folder: Path, parts: list[Path]) -> list[pa.Field]:
    """The columns that subfolders name, typed by their values."""
    values: dict[str, set[str]] = {}
    for level in (level for part in parts for level in part.relative_to(folder).parts[:-1] if "=" in level):
        name, _, value = map(unquote, level.partition("="))
        values.setdefault(name, set()).update({value} - {_NO_PARTITION})

    def field(name: str, seen: set[str]) -> pa.Field:
        if seen and {value.lower() for value in seen} <= {"true", "false"}:
            return pa.field(name, pa.bool_())
        whole = seen and all(re.fullmatch(r"-?[0-9]{1,18}", value) for value in seen)
        return pa.field(name, pa.int64() if whole else pa.string())

    return [field(name, seen) for name, seen in values.items()]


def _refuse_versioned(folder: Path, parts: list[Path]) -> None:
    """Refuse parts that belong to a versioned table, since only its log says which of them still count."""
    for root in {above for parent in {part.parent for part in parts} for above in (parent, *parent.resolve().parents)}:
        for name, mark in _VERSIONED.items():
            if any(root.glob(mark)):
                remedy = f"Pass the table's own folder, {root}" if mark == _DELTA_LOG else "Export its rows as Parquet"
                raise InputError(f"{folder} holds files of {name} table, and some may be of deleted rows. {remedy}.")


def _one_schema(data: Any, where: Path) -> Any:
    """The columns of all parts. Otherwise the first part's columns and types would stand for all."""
    parts = {part.path: part.physical_schema for part in data.get_fragments()}
    schema = data.schema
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
