"""A target's columns that cannot be read as the source's are, where no model is to read them: they count as empty."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.notes import warn
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.kinds import Part, kind_of
from shiftgauge.data.parse.roles import Loaded
from shiftgauge.data.parse.spelling import Spelling
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.data.read.table import Table

# The kinds of column that can have a fault.
KINDS = "number", "date", "category"


def with_unread_as_empty(loaded: Loaded, reading: ReadOptions) -> Loaded:
    """The tables, and what became of each column that the target lacks, or has as words in place of numbers."""
    roles, tables, count = loaded.roles, loaded.tables, loaded.sources
    sources, target = tables[:count], tables[count]
    forced = {tables[0].find(name) for name in reading.get("types") or {}}
    names = [
        n for n in tables[0].columns if n not in (*roles.apart, *roles.drop) and all(n in t.columns for t in sources)
    ]
    if target.array is not None or not any(name in target.columns for name in names):
        return loaded
    spellings = [
        Spelling(lambda own=table: [own], reading.get("decimal"), reading.get("dayfirst"), reading.get("time_format"))  # type: ignore[misc]
        for table in tables
    ]
    unread = {}
    for name in names:
        parts = [Part(table, name, spelling) for table, spelling in zip(sources, spellings, strict=False)]
        if name not in target.columns:
            if kind_of(parts) in KINDS:
                unread[name] = "is missing from the target"
                warn_of_absent(target, name, loaded.header)
        elif name not in forced and parts[0].looks in ("number", "date"):
            own = Part(target, name, spellings[count])
            if own.looks == "word" and _is_refused([*parts, own]) and not _is_refused(parts):
                unread[name] = f"has words in place of {parts[0].looks}s, such as {listed(own.probe[:1])}"
    tables = [*sources, with_empty(target, list(unread)), *tables[count + 1 :]]
    return replace(loaded, tables=tables, unread=unread)


def warn_of_absent(table: Table, name: str, header: Sequence[str]) -> None:
    """Of a column that is taken as empty."""
    spare = [each for each in table.columns if each not in header]
    warn(f"{table.where} has no column {name!r}, which is taken as empty.{did_you_mean(name, spare)}")


def with_empty(table: Table, names: Sequence[str]) -> Table:
    """The table with nothing in these columns."""
    empty = {name: pd.Series(np.full(len(table), np.nan), name=name) for name in names}
    return replace(table, columns=table.columns | empty, padded=table.without(*names).padded) if names else table


def _is_refused(parts: Sequence[Part]) -> bool:
    try:
        kind_of(parts)
    except InputError:
        return True
    return False
