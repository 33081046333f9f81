"""Labels for a folder of images from the table in it, as Hugging Face's image folders have one."""

import unicodedata
from pathlib import Path
from typing import Any

import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.data.read.table import Table

METADATA, FILE_NAME = "metadata.csv", "file_name"


def labels_in_table(table: Table, label: Any, folder: Path, images: pd.Series) -> pd.Series:
    """The cell of each image's row, which is empty if it has none."""
    written = table.columns[table.require(FILE_NAME, "a folder of images")]
    labels = table.columns[name := table.require(label, "--label")].set_axis(written.map(_key, na_action="ignore"))
    labels = labels[labels.index.notna()]
    if labels.index.has_duplicates:
        raise InputError(f"{table.where} lists {listed(labels.index[labels.index.duplicated()])} twice. Remove one.")
    keys = [_key(Path(image.file).relative_to(folder.absolute())) for image in images]
    if len(absent := labels.index.difference(keys)) == len(labels):
        raise InputError(f"{table.where} names none of the images. Write {FILE_NAME} from its folder, as {keys[0]}.")
    if len(absent):
        notes.warn(f"{table.where} lists {counted(len(absent), 'image')} that cannot be read: {listed(absent, 3)}.")
    return labels.reindex(keys).reset_index(drop=True).rename(name)


def _key(name: object) -> str:
    return unicodedata.normalize("NFC", str(name).strip().replace("\\", "/").removeprefix("./"))
