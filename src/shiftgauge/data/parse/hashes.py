"""64 bits for each cell of a column, the same in whatever format it was saved. Monitor states hold these."""

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.parse.cells import Cells

_WHOLE = r"^[0-9]{1,18}(?:\.0*)?$"


def id_hashes(ids: pd.Series, where: str, place: object = None) -> Array:
    """Identifiers are text without its padding, except that 7, 7.0 and 007 are one number."""
    texts = ids if ids.dtype.kind in "iu" else ids.astype("string[pyarrow]").str.strip().replace("", None)
    if (blank := texts.isna().to_numpy()).any():
        row = int(blank.argmax())
        raise InputError(
            f"{where}, {place(row) if callable(place) else f'row {row + 1}'}: no identifier in {str(ids.name)!r}. "
            "Fill it in, or remove such rows."
        )
    if ids.dtype.kind in "iu" and ids.between(0, 10**18 - 1).all():
        return mixed(ids.to_numpy(np.uint64))
    texts = texts.astype("string[pyarrow]")
    whole, hashes = texts.str.contains(_WHOLE).to_numpy(bool), np.empty(len(ids), np.uint64)
    digits = texts[whole].str.replace(r"\.0*$", "", regex=True)
    hashes[whole] = mixed(digits.astype("int64[pyarrow]").to_numpy(np.uint64))
    hashes[~whole] = mixed(texts[~whole].to_numpy(object))
    return hashes


def category_hashes(cells: Cells) -> Array:
    """All spellings of a category share one, and it is 0 for a missing value."""
    keys = np.array(cells.keys, object)
    return (mixed(keys) * (keys != ""))[cells.codes]


def mixed(first: Array, *others: Array) -> Array:
    """One hash of each row's values, which are whole numbers or texts. It is spread evenly whatever they are."""
    hashes = pd.util.hash_array(first, categorize=False)
    for values in others:
        hashes = pd.util.hash_array(hashes * np.uint64(31) + values.astype(np.uint64))
    return np.asarray(hashes)
