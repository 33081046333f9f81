"""An explanation's way of reading target rows, folded into a predictor's scaler."""

from dataclasses import replace

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.scaling import moments

# A column that keeps less than this of its correlation with the given one was drawn afresh.
_REDRAWN = 0.5


def reading_as(predictor: Predictor, given: Array, read: Array) -> Predictor:
    """The predictor that makes of the ``given`` rows what this one makes of the ``read`` ones.

    That is exact for a new zero and scale. A column that was drawn afresh is taken as missing.
    """
    scaler = predictor.scaler
    assert scaler is not None
    given, read = (np.where(scaler.rooted, np.copysign(np.sqrt(np.abs(X)), X), X).astype(float) for X in (given, read))
    same = np.isclose(given, read, atol=0, equal_nan=True).all(axis=0)
    gaps = np.isnan(given + read)
    given[gaps] = read[gaps] = np.nan
    (mean, variance), (new_mean, new_variance) = moments(given), moments(read)
    together = moments((given - mean) * (read - new_mean))[0]
    kept = np.abs(together) > _REDRAWN * np.sqrt(variance * new_variance)
    stretch = np.where(kept, together, 1) / np.where(kept, variance, 1)
    centre = np.where(same, scaler.centre, mean + (scaler.centre - new_mean) / stretch)
    gain = scaler.gain * np.where(same, 1, stretch * kept)
    return replace(predictor, scaler=replace(scaler, centre=centre.astype(np.float32), gain=gain.astype(np.float32)))
