"""The entry "remedies": the last backtest of retraining, kept until what it rests on changes."""

from collections.abc import Sequence

from shiftgauge.monitoring.retraining import Remedy
from shiftgauge.storage.monitor.database import Database
from shiftgauge.storage.records.model import ESTIMATE
from shiftgauge.storage.records.record import Field, Record, tuple_of

REMEDY = Record(
    Remedy,
    {
        "kind": "kind",
        "windows": "windows",
        "tested": "tested",
        "gain": Field("gain", ESTIMATE),
        "threshold": "threshold",
    },
)


def read_remedies(database: Database, basis: str) -> Sequence[Remedy] | None:
    """Those that were found on this basis, if any were."""
    saved = database.read("remedies")
    return tuple(tuple_of(REMEDY).load(saved["found"])) if saved and saved["basis"] == basis else None


def write_remedies(database: Database, basis: str, found: Sequence[Remedy]) -> None:
    """In place of any earlier ones."""
    database.write("remedies", {"basis": basis, "found": tuple_of(REMEDY).dump(found)})
