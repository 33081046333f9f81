"""64 bits for each cell of a column, the same in whatever format it was saved. Monitor states hold these."""

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array
from shiftgauge.data.parse.cells import Cells


def category_hashes(cells: Cells) -> Array:
    """A hash of each row's category, which all its spellings share. It is 0 for a missing value."""
    keys = np.array(cells.keys, object)
    return np.where(keys != "", mixed(keys), np.uint64(0))[cells.codes]


def mixed(first: Array, *others: Array) -> Array:
    """One hash of each row's values, which are whole numbers or texts. It is spread evenly whatever they are."""
    hashes = pd.util.hash_array(first, categorize=False)
    for values in others:
        hashes = pd.util.hash_array(hashes * np.uint64(31) + values.astype(np.uint64))
    return np.asarray(hashes)
