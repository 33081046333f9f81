"""What a metric is, and how a change that was seen on some rows carries over to others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.counts import ratio

Needs = Literal["nothing", "predictions", "scores", "probabilities"]


@dataclass(frozen=True)
class Metric:
    """A function that gives one value for each labelling, and how to read that value.

    Attributes:
        of: takes ``SoftCounts`` for classes, and ``Residuals`` for a number.
        needs: the least that the model must give.
        is_loss: whether lower is better.
        in_points: whether a tolerance is in its own points, as for one that runs from 0 to 1.
        custom: whether it calls a function of real labels, which cannot take probabilities or negative weights.
        percent: whether a score in points reads as a percentage.
        ideal: for one that is worse on either side, the value at which it is best. "source" is the source's own.
        is_proportion: whether it is a share of the rows, and so has a binomial interval.
        needs_positive: whether it is about the positive class, and has no average over the classes.
        sampling_floor: for a loss that chance alone keeps above 0, the part of it that is due to the number of rows.
    """

    name: str
    title: str
    of: Callable[[Any], Array]
    needs: Needs = "predictions"
    is_loss: bool = False
    in_points: bool = True
    limits: tuple[float, float] = (0.0, 1.0)
    custom: bool = False
    percent: bool = True
    ideal: float | Literal["source"] | None = None
    is_proportion: bool = False
    needs_positive: bool = False
    sampling_floor: Callable[[Any], Array] | None = None

    @property
    def signed(self) -> bool:
        """Whether it is worse on either side of its ideal."""
        return self.ideal is not None

    def worse(self, values: Any, source: Any) -> Any:
        """How much worse these values are than the source's."""
        if self.signed:
            ideal = self._ideal_beside(source)
            return np.abs(values - ideal) - np.abs(source - ideal)
        return values - source if self.is_loss else source - values

    def worse_by_side(self, values: Array, source: float) -> Array:
        """(..., sides): ``worse`` is the greatest of these, each of which is linear in the values."""
        if not self.signed:
            return np.asarray(self.worse(values, source))[..., None]
        ideal = self._ideal_beside(source)
        return np.asarray(np.multiply.outer(values - ideal, [-1, 1]) - abs(source - ideal))

    def drop_range(self, low: Any, high: Any, source: Any) -> tuple[Any, Any]:
        """The least and the greatest drop from the source's value to any from ``low`` to ``high``, elementwise."""
        ends = self.worse(low, source), self.worse(high, source)
        if self.signed:
            return self.worse(np.clip(self._ideal_beside(source), low, high), source), np.maximum(*ends)
        return np.minimum(*ends), np.maximum(*ends)

    def _ideal_beside(self, source: Any) -> Any:
        return source if self.ideal == "source" else self.ideal

    @property
    def best(self) -> float:
        """The value of a perfect model, which is infinite if it is not known."""
        if self.ideal is not None:
            return np.inf if self.ideal == "source" else self.ideal
        return self.limits[0] if self.is_loss else self.limits[1]

    @property
    def is_multiplicative(self) -> bool:
        """Whether it is the size of an error, such as MAE or 1 - R2, which changes by factors and not by steps."""
        return bool(not self.signed and np.isfinite(self.best) and np.isinf(self.limits).any())

    def change(self, before: Any, after: Any) -> Array:
        """The change between two values on the scale where its noise is about symmetric: a step, or a log ratio."""
        if not self.is_multiplicative:
            return np.asarray(after - before)
        sizes = np.abs(before - self.best), np.abs(after - self.best)
        floor = 1e-3 * np.maximum(*sizes) + 1e-300
        return np.log((sizes[1] + floor) / (sizes[0] + floor))

    def moved(self, values: Any, before: Any, after: Any, share: Any = 1.0) -> Array:
        """These values, changed by a share of what took ``before`` to ``after``."""
        stepped = values + share * (after - before)
        if not self.is_multiplicative:
            return np.asarray(stepped)
        size = np.abs(before - self.best)
        factor = ratio(np.maximum(self.worse(after, self.best), 0), size)
        # A rise is shared by its logarithm, since one wild label can make it any size.
        factor = np.where(factor > 1, factor**share, 1 + share * (factor - 1))
        return np.where(size > 0, self.best + (values - self.best) * factor, stepped)
