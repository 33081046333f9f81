"""The file of predictions: a row for each input row, written a chunk at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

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


def write_predictions(path: PathLike, schema: Schema, scored: Iterable[tuple[Chunk, Array]]) -> int:
    """Write the file whole or not at all, and return the number of rows."""
    suffix = Path(path).suffix.lower()
    suffix = "" if is_stream(path) and suffix not in (*_SEPARATORS, ".parquet") else suffix
    if suffix not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"Predictions cannot be written as {suffix}. End the name in .csv, .tsv or .parquet.")
    frames = (_frame(schema, chunk, part) for chunk, part in scored)
    first = next(frames, None)
    if first is None:
        raise InputError("The data has no rows to predict.")
    with atomic(path) as new:
        if suffix == ".parquet":
            return sum(_to_parquet(new, chain([first], frames)))
        return sum(_to_text(new, chain([first], frames), _SEPARATORS[suffix]))


def _frame(schema: Schema, chunk: Chunk, scored: Array) -> pd.DataFrame:
    if schema.task == REGRESSION:
        answers = dict(zip(("prediction", "low", "high"), scored.T, strict=True))
    else:
        answers = {"prediction": schema.classes[scored.argmax(axis=1)]}
        answers |= {f"probability_{name}": np.round(p, 6) for name, p in zip(schema.classes, scored.T, strict=True)}
    keys = {} if chunk.names is None else {"file": chunk.names}
    if chunk.ids is not None:
        name = f"input_{schema.identifier}" if schema.identifier in answers else str(schema.identifier)
        # Beside a gap, 12 may have become 12.0. pandas 2.2 fails to convert Arrow's text, which has no need of it.
        ids = chunk.ids if chunk.ids.dtype.kind == "U" else chunk.ids.convert_dtypes()
        keys[name] = ids.astype("string").tolist()
    return pd.DataFrame(keys | answers)


def _to_text(path: Path, frames: Iterable[pd.DataFrame], separator: str) -> Iterator[int]:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, frame in enumerate(frames):
            texts = {name: frame[name].map(inert) for name in frame if frame[name].dtype.kind not in "biuf"}
            frame.assign(**texts).rename(columns=inert).to_csv(file, sep=separator, index=False, header=number == 0)
            yield len(frame)


def _to_parquet(path: Path, frames: Iterator[pd.DataFrame]) -> Iterator[int]:
    import pyarrow as pa
    from pyarrow import parquet

    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))
            yield len(table)
