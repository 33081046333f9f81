"""The file of predictions: a row for each input row, written a chunk at a time."""

import csv
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike, atomic, is_stream
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.stream import Chunk
from shiftgauge.storage.cells import inert

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}
_PLAIN = "[0-9A-Za-z](?:[ -~]{0,200}[!-~])?"


def write_predictions(path: PathLike, schema: Schema, scored: Iterable[tuple[Chunk, Array, Array]]) -> int:
    """Write the file whole or not at all, and return the number of rows."""
    suffix = Path(path).suffix.lower()
    suffix = "" if is_stream(path) and suffix not in (*_SEPARATORS, ".parquet") else suffix
    if suffix not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"Predictions cannot be written as {suffix}. End the name in .csv, .tsv or .parquet.")
    frames = (_frame(schema, *each) for each in scored)
    first = next(frames, None)
    if first is None:
        raise InputError("The data has no rows to predict.")
    with atomic(path) as new:
        if suffix == ".parquet":
            return sum(_to_parquet(new, chain([first], frames)))
        return sum(_to_text(new, chain([first], frames), _SEPARATORS[suffix]))


def _frame(schema: Schema, chunk: Chunk, codes: Array, scored: Array) -> pd.DataFrame:
    if schema.task == REGRESSION:
        predictions = dict(zip(("prediction", "low", "high"), scored.T, strict=True))
    else:
        predictions = {"prediction": schema.classes[codes]}
        predictions |= {f"probability_{name}": np.round(p, 6) for name, p in zip(schema.classes, scored.T, strict=True)}
    keys = {} if chunk.names is None else {"file": chunk.names}
    if chunk.ids is not None:
        name = f"input_{schema.identifier}" if schema.identifier in predictions else str(schema.identifier)
        # Beside a missing value, 12 may have become 12.0.
        # pandas 2.2 fails to convert Arrow's text, which has no need of it.
        ids = chunk.ids if chunk.ids.dtype.kind == "U" else chunk.ids.convert_dtypes()
        keys[name] = ids.astype("string").tolist()
    return pd.DataFrame(keys | predictions)


def _to_text(path: Path, frames: Iterable[pd.DataFrame], separator: str) -> Iterator[int]:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator=os.linesep)
        for number, frame in enumerate(frames):
            if not number:
                writer.writerow(map(inert, frame.columns))
            writer.writerows(zip(*(_cells(column) for _, column in frame.items()), strict=True))
            yield len(frame)


def _cells(column: pd.Series) -> list[Any]:
    """Numbers, and text made inert. Most text is so already, and labels come again and again."""
    cells = column.to_numpy(str if column.dtype in (np.float16, np.float32) else object, copy=True).astype(object)
    odd = column.isna().to_numpy()
    if column.dtype.kind not in "biuf":
        odd = ~column.astype("string[pyarrow]").str.fullmatch(_PLAIN).fillna(False).to_numpy(bool)
    codes, distinct = pd.factorize(column[odd])
    cells[odd] = np.array([*map(inert, distinct), None], object)[codes]
    return cells.tolist()


def _to_parquet(path: Path, frames: Iterator[pd.DataFrame]) -> Iterator[int]:
    import pyarrow as pa
    from pyarrow import parquet

    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
            yield len(table)
