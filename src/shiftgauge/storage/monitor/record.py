"""A state's record of what it has said: the entries "incidents" and, for each window, "said"."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from shiftgauge.results.windows import IncidentKind, Statement
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.records.model import ESTIMATE
from shiftgauge.storage.records.record import Codec, Field, Record, tuple_of


@dataclass(frozen=True)
class Raised:
    """An incident as it last stood. Each window is the number of its deployment, and its own there."""

    id: int
    raised_at: pd.Timestamp
    kind: IncidentKind
    first: tuple[int, int]
    alert: tuple[int, int]
    last: tuple[int, int]
    message: str
    columns: tuple[str, ...]
    withdrawn: bool = False


_TIME, _WINDOW = Codec(pd.Timestamp.isoformat, pd.Timestamp), tuple[int, int]
RAISED = Record(
    Raised,
    {
        "id": "id",
        "raised_at": Field("raised_at", _TIME),
        "kind": "kind",
        "first": Field("first", _WINDOW),
        "alert": Field("alert", _WINDOW),
        "last": Field("last", _WINDOW),
        "message": "message",
        "columns": Field("columns", tuple[str, ...]),
        "withdrawn": "withdrawn",
    },
)
STATEMENT = Record(
    Statement,
    {
        "at": Field("at", _TIME),
        "verdict": "verdict",
        "metric": "metric",
        "estimate": Field("estimate", ESTIMATE),
        "rows": "rows",
        "labelled_rows": "labelled_rows",
    },
)


def read_incidents(database: Database) -> list[Raised]:
    """Every one that was ever raised, in that order."""
    return list(tuple_of(RAISED).load(database.read("incidents") or []))


def write_incidents(database: Database, incidents: Sequence[Raised]) -> None:
    """All of them."""
    database.write("incidents", tuple_of(RAISED).dump(incidents))


def read_statements(database: Database, window: int) -> tuple[Statement, ...]:
    """Oldest first."""
    return tuple(tuple_of(STATEMENT).load(database.read("said", window) or []))


def write_statements(database: Database, window: int, statements: Sequence[Statement]) -> None:
    """All of one window's."""
    database.write("said", tuple_of(STATEMENT).dump(statements), window)
