"""A model's figures on some rows, for many labellings of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.counts import AveragedClasses, SoftCounts
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.folds import count_units

_RESAMPLES, _MOST_CELLS = 80, 400_000
_MOST_FOREIGN = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Foreign:
    """Rows of a class that the source lacks. The model gets them all wrong.

    Attributes:
        weights: each one's part of them.
        share, error: their part of the target, and its standard error.
        native: the chance that each of the other scored rows is not such a row.
    """

    predictions: Predictions
    weights: Array
    share: float
    error: float
    native: Array | float = 1.0


@dataclass(frozen=True, eq=False)
class Scoring:
    """Some figures of a model's answers on some rows, for whatever labels those may have."""

    figures: Sequence[Metric]
    positive: int | None
    counted: AveragedClasses
    rows: Domain
    predictions: Predictions
    foreign: Foreign | None = None

    def of(self, labels: Array, times: Array | int = 1, draws: Array | None = None) -> dict[str, Array]:
        """Each figure with each row counted so many ``times``. One that draws labels is a mean over its ``draws``."""
        weights = np.atleast_2d(times * (np.ones(len(self.rows)) if self.rows.weights is None else self.rows.weights))
        counts = SoftCounts(self.predictions, labels, weights, self.positive, self.counted)
        whole = self._with_foreign(counts)

        def mean(figure: Metric, own: Array, count: int) -> float:
            return figure.of(replace(counts, labels=np.broadcast_to(own, (count, *own.shape)))).mean()

        return {
            figure.name: np.array([mean(figure, *each) for each in zip(labels, draws, strict=True)])
            if figure.simulated and draws is not None
            else figure.of(counts if figure.simulated else whole)
            for figure in self.figures
        }

    def _with_foreign(self, counts: SoftCounts) -> SoftCounts:
        if self.foreign is None:
            return counts
        share = np.clip(self.foreign.share, 0, _MOST_FOREIGN)
        native = counts.weights * self.foreign.native
        extra = native.sum(axis=1) * share / (1 - share)
        labels = np.pad(counts.labels, ((0, 0), (0, 0), (0, len(self.foreign.weights))))
        weights = np.hstack([native, np.outer(extra, self.foreign.weights)])
        return replace(counts, predictions=self._every_answer, labels=labels, weights=weights, foreign=extra)

    @cached_property
    def _every_answer(self) -> Predictions:
        return self.predictions if self.foreign is None else self.predictions.followed_by(self.foreign.predictions)

    def noise(
        self, labels: Array, class_order: Array, rng: np.random.Generator, *, resampled: bool, count: int = _RESAMPLES
    ) -> dict[str, Array]:
        """Each figure's spread over draws of the labels, a unit's together, and with ``resampled`` of the units too."""
        unit, units = pd.factorize(self.rows.units)[0], count_units(self.rows.units)
        above = np.cumsum(labels[class_order] / labels.sum(axis=0), axis=0)[:-1].astype(np.float32)
        step, parts = int(np.clip(_MOST_CELLS // labels.size, 1, count)), []
        for size in np.diff([*range(0, count, step), count]):
            times = rng.poisson(size=(size, units))[:, unit] if resampled else 1
            drawn = np.sum(rng.random((size, 1, units), np.float32)[:, :, unit] >= above, axis=1, keepdims=True)
            parts.append(self.of((drawn == class_order.argsort()[:, None]).astype(np.float32), times))
        found = {name: np.concatenate([part[name] for part in parts]).std(axis=0, ddof=1) for name in parts[0]}
        if (foreign := self.foreign) is not None:
            figures = [figure for figure in self.figures if not figure.simulated]
            ends = (replace(foreign, share=foreign.share + side * foreign.error) for side in (-1, 1))
            low, high = (replace(self, figures=figures, foreign=end).of(labels[None]) for end in ends)
            found |= {name: np.hypot(found[name], (high[name][0] - low[name][0]) / 2) for name in low}
        return found
