"""The Poisson bootstrap of groups: each group of rows counts Poisson(1) times, in place of a resample."""

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array


def bootstrap_weights(units: Array, replicates: int, rng: np.random.Generator, weights: Array | None = None) -> Array:
    """(replicates, rows): the weights times each group's count. A replicate without any weight keeps the rows' own.

    >>> bootstrap_weights(np.array([7, 7, 9]), 100, np.random.default_rng(0)).shape
    (100, 3)
    """
    unit, distinct = pd.factorize(units)
    weights = np.ones(len(units)) if weights is None else weights
    resampled = rng.poisson(size=(replicates, len(distinct)))[:, unit] * weights
    resampled[~resampled.any(axis=1)] = weights
    return resampled
