"""Delta tables, whose log says which Parquet files hold the current version."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra

LOG = "_delta_log"
_REWRITES = {"DELETE", "UPDATE", "MERGE", "OPTIMIZE"}


def current_files(folder: Path, where: str) -> dict[str, str | None]:
    """Oldest first, each with its size and the time at which it was written. Only the log need be in the folder."""
    with _opened(folder, where) as table:
        added = pa.table(table.get_add_actions()).select(["path", "modification_time", "size_bytes"]).to_pylist()
    added.sort(key=lambda each: (each["modification_time"], each["path"]))
    return {unquote(each["path"]): f"{each['size_bytes']} {each['modification_time']}" for each in added}


def dataset_of(folder: Path, where: str, files: Sequence[str], options: Any) -> Any:
    """An Arrow dataset of some of those files, in their order."""
    from pyarrow import dataset, fs

    local = fs.SubTreeFileSystem(folder.resolve().as_posix(), fs.LocalFileSystem())
    with _opened(folder, where) as table:
        data = table.to_pyarrow_dataset(filesystem=local, parquet_read_options=options)
    parts = {part.path: part for part in data.get_fragments()}
    if not parts.keys() >= {*files}:
        raise InputError(f"The Delta table {where} was rewritten while it was read. Run this again.")
    return dataset.FileSystemDataset([parts[name] for name in files], data.schema, data.format, data.filesystem)


def has_row_order(folder: Path, where: str) -> bool:
    """False once its files have been rewritten, so that older rows may stand after newer ones."""
    with _opened(folder, where) as table:
        return _REWRITES.isdisjoint(each.get("operation") for each in table.history())


@contextmanager
def _opened(folder: Path, where: str) -> Iterator[Any]:
    require_extra(f"The Delta table {where}", "delta", "deltalake")
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    try:
        yield DeltaTable(folder.resolve())
    except DeltaError as error:
        reason = str(error).partition("\n")[0].partition(". ")[0][:200]
        raise InputError(f"Cannot read the Delta table {where}: {reason}. Export its rows as Parquet.") from error
