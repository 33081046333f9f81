"""``--repaired-out``: the target as a file, with its faults undone."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike, atomic
from shiftgauge.data.encode.repairs import Repair
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.parse.roles import split_domains
from shiftgauge.data.read.formats.objects import as_columns
from shiftgauge.data.read.inputs import named_sources
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.repairing import mended_columns, read_rows, typed, with_columns
from shiftgauge.storage.table import write_table


class Target(NamedTuple):
    """As ``assess`` was given them. With a ``domain`` column, the target is some of the source's rows."""

    source: Any
    target: Any
    domain: str | int | None


def require_table(schema: Schema) -> None:
    """Refuse to write rows that are no table."""
    if schema.form == "sparse" or len(schema.shape) > 1 or any(column.kind == "image" for column in schema.columns):
        raise InputError("--repaired-out writes a table, and these rows are none. Leave it out.")


def write_repaired(
    given: Target, schema: Schema, repairs: Sequence[Repair], reading: ReadOptions, path: PathLike
) -> None:
    """The rows are for a model. So a text file's other cells and its separator stay just as they are written."""
    if given.domain is None:
        table = as_columns(read_rows(given.target, schema, reading))
    else:
        (source,) = named_sources(given.source).values()
        whole = as_columns(read_rows(source, schema, reading))
        *_, table = split_domains(whole, whole.require(given.domain, "--domain"), given.target).values()
    if not repairs:
        notes.note(f"No fault has a repair, so {path} has the target's rows as they are.")
    table, suffix = with_columns(table, mended_columns(table, schema, repairs, reading)), Path(path).suffix.lower()
    if suffix == ".parquet":
        write_table(typed(table, schema, reading).rename(columns=str), path)
        return
    separator = "\t" if suffix == ".tsv" else table.separator if table.separator not in ("", "\t") else ","
    with atomic(path) as new:
        pd.DataFrame(table.columns | table.padded).to_csv(new, sep=separator, index=False, header=table.named)
