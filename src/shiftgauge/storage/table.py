"""A table of figures as a file."""

from pathlib import Path

import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import PathLike, atomic, is_stream
from shiftgauge.storage.cells import inert

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_table_path(path: PathLike | None) -> None:
    """Refuse a name that says no format."""
    if path is not None and not is_stream(path) and Path(path).suffix.lower() not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"The table cannot be written as {Path(path).name}. End the name in .csv, .tsv or .parquet.")


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write the table whole or not at all. In a text file, no cell is a formula."""
    suffix = Path(path).suffix.lower()
    with atomic(path) as new:
        if suffix == ".parquet":
            mixed = [name for name in frame if pd.api.types.infer_dtype(frame[name]).startswith("mixed")]
            frame.astype(dict.fromkeys(mixed, "string")).to_parquet(new, index=False)
        else:
            texts = {name: frame[name].map(inert) for name in frame if frame[name].dtype.kind not in "biufM"}
            frame.assign(**texts).rename(columns=inert).to_csv(new, sep=_SEPARATORS.get(suffix, ","), index=False)
