"""What unfamiliar rows do to the ranges and the verdict. The belief has no grounds there, so they may all be wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.ranges import with_drop
from shiftgauge.belief.rows.believed import Believed
from shiftgauge.belief.rows.unfamiliar import Familiarity
from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import Metric
from shiftgauge.metrics.scorer import Ruler

# With more of the target than this in doubt, the model is not kept.
MOST_FEARED = 0.1
# Labels rule out a share of new rows that had less chance than this to escape them all.
_ESCAPE = 0.1


@dataclass(frozen=True)
class Fear:
    """A monitor's state holds these fields.

    Attributes:
        share: that of the unfamiliar rows in the target.
        feared: the part of the target that they are, less what labels have cleared.
        moves: by name, how far each metric would move if the model knew nothing on that part.
    """

    share: float
    feared: float
    moves: dict[str, float]

    @classmethod
    def of(
        cls, believed: Believed, familiarity: Familiarity, labelled: Array, ruler: Ruler, metrics: Sequence[Metric]
    ) -> "Fear":
        """``labelled`` marks rows of the whole target."""
        part, after = feared(believed, familiarity, labelled)
        predictions, before = believed.predictions, believed.expected
        weights = np.ones(len(believed.rows)) if believed.rows.weights is None else believed.rows.weights
        rulers = {metric.name: replace(ruler, metric=metric) for metric in metrics if not metric.simulated}
        moves = {
            name: float(np.median(r.of(predictions, after, weights) - r.of(predictions, before, weights)))
            for name, r in rulers.items()
        }
        return cls(familiarity.share, float(np.average(part, weights=weights)), moves)

    def widened(self, metric: Metric, found: MetricEstimate) -> MetricEstimate:
        """With a range that reaches as far as that, and the source's own luck beyond.

        The ranges were fitted to targets that have a few such rows, so nothing is added where one is wide enough.
        """
        move, target = self.moves.get(metric.name, 0.0), found.target
        if target.kind == "exact" or not metric.worse(target.value + move, target.value) > 0:
            return found
        side = "high" if move > 0 else "low"
        reach = np.hypot(move, (found.source.high - found.source.low) / 2)
        end = target.value + np.sign(move) * max(abs(getattr(target, side) - target.value), reach)
        wider = replace(target, **{side: float(np.clip(end, *metric.limits))})  # type: ignore[arg-type]
        return with_drop(metric, found.source, wider, found._unit)

    def objections(self, *, classes: bool) -> list[str]:
        """A clause, if so many rows forbid a verdict to keep the model."""
        clause = f"{self.share:.0%} of the target's rows resemble no {'class' if classes else 'row'} of the source"
        return [clause] * (self.feared > MOST_FEARED)

    @property
    def labels_needed(self) -> int:
        """About how many random labels would clear enough of them."""
        if self.feared <= MOST_FEARED:
            return 0
        return 10 * int(
            np.ceil(np.log(_ESCAPE) / np.log(1 - MOST_FEARED / 3 / max(self.share, self.feared)) / self.share / 10)
        )


NO_FEAR = Fear(0.0, 0.0, {})


def feared(believed: Believed, familiarity: Familiarity, labelled: Array) -> tuple[Array, Array]:
    """How much of each believed row is in doubt, and the labels to expect if the model knows nothing of that part."""
    unfamiliar, y, before = familiarity.unfamiliar, familiarity.comparison.reference.source.y, believed.expected
    seen = int(np.sum(unfamiliar & labelled))
    part = (unfamiliar & ~labelled)[believed.positions] * (1 - _ESCAPE ** (1 / seen) if seen else 1.0)
    if y.dtype.kind != "f":
        return part, before * (1 - part).astype(before.dtype)
    luck = np.arange(before.size).reshape(before.shape)  # It is as far off as the source's mean is from its labels.
    return part, np.where(
        luck * 0.618034 % 1 < part, believed.predictions.codes + (y - y.mean())[luck % len(y)], before
    )
