"""The Box-Cox power at which a column is most nearly normal. Amounts are often so in their logarithm or cube root."""

from typing import NamedTuple

import numpy as np
from scipy.special import boxcox, inv_boxcox, ndtri

from shiftgauge.core.types import Array

_POWERS = 1.0, 1 / 3, 0.0


class NormalScale(NamedTuple):
    """A scale for one column.

    Attributes:
        misfit: the share of the variance that the source's normal scores leave unexplained, beyond chance.
    """

    power: float
    misfit: float

    @classmethod
    def of(cls, source: Array, target: Array) -> "NormalScale":
        """The best for the source's values, of those that the target's allow too. Neither has missing values."""
        values, normal = np.sort(source), ndtri((np.arange(len(source)) + 0.5) / len(source))

        def fitted(power: float) -> NormalScale:
            unexplained = 1 - np.corrcoef(cls(power, 0.0)(values), normal)[0, 1] ** 2
            return cls(power, max(float(unexplained) - 5 / len(values), 0.0))

        powers = _POWERS if min(values[0], target.min()) > 0 else _POWERS[:1]
        return min(map(fitted, powers), key=lambda each: each.misfit)

    def __call__(self, values: Array) -> Array:
        """The values on this scale. Under a root or a logarithm, those below 0 count as 0."""
        return values if self.power == 1 else np.asarray(boxcox(np.maximum(values, 0), self.power))

    def inverse(self, scaled: Array) -> Array:
        """The values that these stand for."""
        return scaled if self.power == 1 else np.nan_to_num(inv_boxcox(scaled, self.power))
