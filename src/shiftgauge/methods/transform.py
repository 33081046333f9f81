"""A map that puts target rows back into the source's terms, column by column."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array


@dataclass(frozen=True, eq=False)
class ColumnTransform:
    """``gain * x + offset``; on the columns marked in ``rooted``, that is applied to the signed square root of x.

    Saved models hold these fields, so their meaning must not change.
    """

    gain: Array
    offset: Array
    rooted: Array

    @classmethod
    def identity(cls, width: int) -> "ColumnTransform":
        """The transform that changes nothing."""
        return cls(np.ones(width), np.zeros(width), np.zeros(width, bool))

    def __call__(self, X: Array) -> Array:
        values = X.astype(float)
        np.copysign(np.sqrt(np.abs(values)), values, out=values, where=self.rooted)
        values = values * self.gain + self.offset
        np.multiply(values, np.abs(values), out=values, where=self.rooted)
        return values.astype(np.float32)
