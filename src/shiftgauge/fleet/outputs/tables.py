"""A folder of Parquet files, each with the rows of every model."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from shiftgauge.core.outputs import atomic
from shiftgauge.fleet.status import Standing

_MARK = {b"written_by": b"shiftgauge run"}
_TIME = pa.timestamp("s")
_OF_MODELS = pa.schema(
    {
        **dict.fromkeys(("model", "verdict", "failure", "metric"), pa.string()),
        **dict.fromkeys(("source", "estimate", "low", "high"), pa.float64()),
        "open_incidents": pa.int64(),
        **dict.fromkeys(("newest_row", "succeeded_at", "run_at"), _TIME),
    }.items()
)


def write_tables(standings: Sequence[Standing], folder: Path, now: float) -> None:
    """In place of the folder."""
    parts = {"models": [pa.Table.from_pylist([_row(each, now) for each in standings], _OF_MODELS)]}
    for standing in sorted(standings, key=lambda each: each.model.name):
        for name, content in (standing.tables or {}).items():
            parts.setdefault(name, []).append(parquet.read_table(pa.BufferReader(content)))
    with atomic(folder) as new:
        new.mkdir()
        for name, own in parts.items():
            table = pa.concat_tables(own, promote_options="permissive")
            parquet.write_table(table.replace_schema_metadata(_MARK), new / f"{name}.parquet")


def is_table(path: Path) -> bool:
    """Whether a run wrote this file."""
    with suppress(pa.ArrowException, OSError):
        return bool(_MARK.items() <= (parquet.read_schema(path).metadata or {}).items())
    return False


def _row(standing: Standing, now: float) -> dict[str, object]:
    status = standing.status
    times = {"newest_row": status and status.newest_row, "succeeded_at": standing.succeeded_at, "run_at": now}
    row: dict[str, object] = {name: int(each) for name, each in times.items() if isinstance(each, float)}
    row |= {"model": standing.model.name, "verdict": standing.verdict}
    row["failure"] = standing.failure.message if standing.failure else None
    if status is not None:
        row |= {"metric": status.metric, "open_incidents": len(status.open_incidents)}
        if figures := status.metrics.get(status.metric):
            row |= {name: getattr(figures, name) for name in ("source", "estimate", "low", "high")}
    return row
