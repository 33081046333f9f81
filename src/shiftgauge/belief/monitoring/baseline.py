"""What every window is held against: a thinned reference, and the model's figures on the whole source."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from shiftgauge.belief.reference import Reference
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.predictions import Predictions

# For each effort: the rows of a window whose features are looked at. The reference keeps twice as many.
_SAMPLES = {"fast": 500, "standard": 1000, "thorough": 5000}


@dataclass(frozen=True, eq=False, kw_only=True)
class Baseline:
    """The source's side of every window. Figures are arrays with an entry for each metric. Each task has its own.

    Attributes:
        on_source: the model's answers for the reference's rows.
        one_model: False if cross-fitted copies of it answer, each for its own fold.
        measured: the metrics on the whole source, which has so many independent rows as ``units``.
        spread: a metric's standard error on n such rows, times the root of n.
        size_effects: see ``small_windows``.
    """

    reference: Reference
    on_source: Predictions
    one_model: bool
    metrics: Sequence[Metric]
    positive: int | None
    units: int
    measured: Array
    spread: Array
    size_effects: Array = field(default_factory=lambda: np.empty(0))

    @property
    def source_noise(self) -> Array:
        """The standard error of ``measured``."""
        return self.spread / np.sqrt(self.units)

    @property
    def source_luck(self) -> Array:
        """The scale of how far ``measured`` may flatter the model."""
        return self.source_noise

    @property
    def unit(self) -> float | None:
        """What the tolerance of a signed metric is a share of."""
        return None

    @cached_property
    def influence(self) -> Array:
        """About the most that one row among n can move each metric, times n."""
        raise NotImplementedError

    def spread_at(self, values: Array) -> Array:
        """``spread`` where the metrics have these values."""
        raise NotImplementedError


def sample_size(effort: str) -> int:
    """How many rows of a window have their features looked at."""
    return _SAMPLES[effort]
