"""A segment's share of the target and its metric, beside the source's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.ranges import LEVEL
from shiftgauge.belief.rows.believed import Believed
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Ruler

Kind = Literal["worst", "lost", "by"]
_FEWEST_SOURCE_ROWS, _RESAMPLES, _Z = 10, 24, ndtri((1 + LEVEL) / 2)
# So many labels in a segment can overrule the belief, if they lie so many standard errors from it.
_FEWEST_LABELS, _SURPRISE = 5, 2.0


@dataclass(frozen=True)
class Segment:
    """Some of the target's rows, and the verdict's metric there. A figure is None where too few rows have it.

    Attributes:
        examples: for a cluster, the positions of some typical rows.
    """

    rule: str
    kind: Kind
    share: float
    metric: Estimate | None
    source_share: float
    source_metric: float | None
    examples: tuple[int, ...] = ()
    _rows: Array | None = field(default=None, repr=False, compare=False)

    @property
    def rows(self) -> Array | None:
        """The positions of all its rows in the target. A monitor keeps none."""
        return None if self._rows is None else np.flatnonzero(np.unpackbits(self._rows))

    def of_rows(self, rows: Array, whole: Domain) -> "Segment":
        """The same, given its mask in the whole target."""
        return replace(self, share=float(np.average(rows, weights=weights_of(whole))), _rows=np.packbits(rows))


@dataclass(frozen=True, eq=False)
class Meter:
    """Reads the metric on any part of both domains.

    Attributes:
        source, on_source: labelled rows, and the model's answers there.
        is_whole: whether the believed rows are all of the target's.
        feared: the believed rows' labels if the model knows nothing of the unfamiliar ones, where there are any.
    """

    ruler: Ruler
    believed: Believed
    source: LabelledDomain
    on_source: Predictions
    is_whole: bool
    seed: int
    feared: Array | None = None

    def segment(self, rule: str, kind: Kind, ours: Array, theirs: Array, measured: Array | None = None) -> Segment:
        """From masks of its source rows and its believed rows, of which only the ``measured`` give its metric."""
        share, source_share = (
            np.average(theirs, weights=self._weights),
            np.average(ours, weights=weights_of(self.source)),
        )
        source, noise = self._on_source(np.flatnonzero(ours))
        rows = np.flatnonzero(theirs if measured is None else theirs & measured)
        found = self._on_target(rows, noise, sampled=measured is not None or not self.is_whole)
        return Segment(rule, kind, float(share), found, float(source_share), source)

    @cached_property
    def whole(self) -> float:
        """The metric on all the believed rows."""
        believed = self.believed
        labels = believed.worlds if self.ruler.metric.simulated else believed.expected
        return float(np.median(self.ruler.of(believed.predictions, labels, self._weights)))

    @cached_property
    def _weights(self) -> Array:
        return weights_of(self.believed.rows)

    def _on_source(self, rows: Array) -> tuple[float | None, float | None]:
        """The metric, and its standard error."""
        predictions, y, weights = (
            self.on_source.take(rows),
            self.ruler.known(self.source.y[rows]),
            weights_of(self.source)[rows],
        )
        if len(rows) < _FEWEST_SOURCE_ROWS or not self.ruler.is_defined(predictions, y, weights):
            return None, None
        return float(self.ruler.of(predictions, y, weights)[0]), self._luck(predictions, y, weights)

    def _luck(self, predictions: Predictions, labels: Array, weights: Array) -> float:
        times = generator(self.seed, "segment").poisson(size=(_RESAMPLES, len(weights))) * weights
        times += weights * (times.sum(axis=1, keepdims=True) == 0)
        metric = self.ruler.metric  # Rows without one mistake show no spread, and are no proof that there are none.
        return max(
            float(self.ruler.of(predictions, labels, times).std()), (metric.in_points and metric.percent) / len(weights)
        )

    def _on_target(self, rows: Array, source_noise: float | None, *, sampled: bool) -> Estimate | None:
        """The belief knows a segment no better than its source rows show it, so their luck widens the range."""
        ruler, believed = self.ruler, self.believed
        predictions, weights, expected = (
            believed.predictions.take(rows),
            self._weights[rows],
            believed.expected[..., rows],
        )
        if not weights.any() or not ruler.is_defined(predictions, expected, weights):
            return None
        unknown, labels = float(np.average(~believed.known[rows], weights=weights)), believed.worlds[..., rows]
        worlds = ruler.of(predictions, labels if unknown else labels[:1], weights)
        value = float(
            np.median(worlds if ruler.metric.simulated or not unknown else ruler.of(predictions, expected, weights))
        )
        luck = unknown * (worlds.std() if source_noise is None else source_noise)
        if sampled and unknown < 1:
            luck = np.hypot(luck, np.sqrt(1 - unknown) * self._luck(predictions, labels[:1], weights))
        arms = np.maximum([-1, 1] * (np.quantile(worlds, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]) - value), 0)
        arms, (step, error) = np.hypot(arms, _Z * luck), self._surprise(rows)
        if self.feared is not None and not ruler.metric.simulated:
            worst = float(np.median(ruler.of(predictions, self.feared[..., rows], weights))) - value
            arms = np.maximum(arms, [-worst, worst]) if ruler.metric.worse(value + worst, value) > 0 else arms
        figures = value + unknown * step + np.r_[0, [-1, 1] * np.hypot(arms, unknown * _Z * error)]
        value, low, high = np.clip(figures, *ruler.metric.limits).tolist()
        kind = "empirical" if unknown else "approximate" if sampled else "exact"
        return Estimate(value, low, high, LEVEL, kind)  # type: ignore[arg-type]

    def _surprise(self, rows: Array) -> tuple[float, float]:
        """What the labels of these rows add for the others, beyond what the belief took from them, and its error.

        The belief spreads each label's news widely, and so misses a change that ends at a segment's edge.
        """
        own, whole = self._overlooked(rows), self._overlooked_in_all
        if own is None or whole is None:
            return 0.0, 0.0
        gap = own[0] - whole[0]
        say = max(1 - (_SURPRISE * own[1]) ** 2 / (gap**2 + 1e-300), 0.0)
        return np.sqrt(say) * gap, own[1] * min(abs(gap) / (_SURPRISE * own[1] + 1e-300), 1.0)

    @cached_property
    def _overlooked_in_all(self) -> tuple[float, float] | None:
        return self._overlooked(np.arange(len(self.believed.rows)))

    def _overlooked(self, rows: Array) -> tuple[float, float] | None:
        """How much further labels move the metric on their own rows than on the others, and its standard error."""
        believed, moves = self.believed, []
        for own in (rows[~believed.known[rows]], rows[believed.known[rows]]):
            predictions, labels, weights = (
                believed.predictions.take(own),
                believed.expected[..., own],
                self._weights[own],
            )
            if (
                len(own) < _FEWEST_LABELS
                or not weights.any()
                or not self.ruler.is_defined(predictions, labels, weights)
            ):
                return None
            after, before = (self.ruler.of(predictions, each, weights) for each in (labels, believed.unseen[..., own]))
            moves.append(float(np.median(after) - np.median(before)))
        return moves[1] - moves[0], self._luck(predictions, labels[:1], weights)


def tied(segments: Sequence[Segment], metric: Metric, whole: float, overall: MetricEstimate) -> tuple[Segment, ...]:
    """Segments moved with the whole, from its value in their worlds to its estimate, which rests on more.

    An error is moved in proportion. A segment whose rows all have labels stays.
    """
    best, gap = np.inf if metric.signed else metric.limits[not metric.is_loss], overall.target.value - whole

    def moved(own: Estimate | None) -> Estimate | None:
        if own is None or own.kind != "empirical" or not np.isfinite(gap):
            return own
        step = gap * ((own.value - best) / (whole - best) if np.isfinite(best) and whole != best else 1)
        value, low, high = np.clip(np.array([own.value, own.low, own.high]) + step, *metric.limits).tolist()
        return replace(own, value=value, low=low, high=high)

    return tuple(replace(each, metric=moved(each.metric)) for each in segments)


def weights_of(rows: Domain) -> Array:
    """How much each row counts."""
    return np.ones(len(rows)) if rows.weights is None else rows.weights.astype(float)
