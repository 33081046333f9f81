"""The worst case for unfamiliar rows: each metric if the model knew nothing on them, where the belief has no grounds.

It widens the intervals on their bad side, and can forbid a verdict to keep the model.
"""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.draws import Draws
from shiftgauge.belief.estimate import with_drop
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.types import Array
from shiftgauge.diagnosis.novelty import Novelty
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.scorer import Scorer

# With more of the target than this in doubt, the model is not kept.
MOST_IN_DOUBT = 0.1
# Labels rule out a share of new rows that had less chance than this to escape them all.
_ESCAPE = 0.1


@dataclass(frozen=True)
class NoveltyBound:
    """A monitor's state holds these fields.

    Attributes:
        share: that of the unfamiliar rows in the target.
        in_doubt: the part of the target that they are, less what labels have cleared.
        moves: by name, how far each metric would move if the model knew nothing on that part.
    """

    share: float
    in_doubt: float
    moves: dict[str, float]

    @classmethod
    def of(cls, subject: Subject, novelty: Novelty) -> "NoveltyBound":
        """For each metric but a custom one."""
        if not novelty.unfamiliar.any():
            return NO_NOVELTY
        draws, scorer = subject.draws, subject.model.scorer
        scorer = scorer.only(*(each.name for each in scorer.metrics if not each.custom))
        part = in_doubt(subject, novelty)
        moves = worst_case_moves(subject, scorer, draws, part)
        return cls(
            novelty.share,
            float(np.average(part, weights=draws.weights)),
            dict(zip(scorer.names, moves.tolist(), strict=True)),
        )

    def widened(self, metric: Metric, found: MetricEstimate) -> MetricEstimate:
        """With an interval that reaches as far as the worst case, and the source's sampling error beyond."""
        target = reaching(
            metric, found.target, self.moves.get(metric.name, 0.0), (found.source.high - found.source.low) / 2
        )
        return found if target is found.target else with_drop(metric, found.source, target, found._unit)

    def objections(self, noun: str) -> list[str]:
        """A clause, if so many rows forbid a verdict to keep the model. They resemble no ``noun`` of the source."""
        if self.in_doubt <= MOST_IN_DOUBT:
            return []
        return [f"{self.share:.0%} of the target's rows resemble no {noun} of the source"]

    @property
    def labels_needed(self) -> int:
        """About how many random labels would clear enough of them, to a round ten."""
        if self.in_doubt <= MOST_IN_DOUBT:
            return 0
        among_them = np.log(_ESCAPE) / np.log(1 - MOST_IN_DOUBT / 3 / max(self.share, self.in_doubt))
        return 10 * int(np.ceil(among_them / self.share / 10))


NO_NOVELTY = NoveltyBound(0.0, 0.0, {})


def in_doubt(subject: Subject, novelty: Novelty) -> Array:
    """How much of each of the draws' rows is in doubt."""
    unfamiliar = novelty.unfamiliar
    labelled = subject.belief.evidence.labelled[: len(unfamiliar)]
    seen = int(np.sum(unfamiliar & labelled))
    return (unfamiliar & ~labelled)[subject.draws.positions] * (1 - _ESCAPE ** (1 / seen) if seen else 1.0)


def worst_case_moves(subject: Subject, scorer: Scorer, draws: Draws, part: Array) -> Array:
    """How far each metric moves if the model knows nothing of this part of each row."""
    reference = subject.comparison.reference
    before = draws.central(scorer)
    after = reference.task.without_skill(reference, before, draws.predictions, part)
    return np.median(
        scorer(draws.predictions, after, draws.weights) - scorer(draws.predictions, before, draws.weights), axis=0
    )


def reaching(metric: Metric, target: Estimate, move: float, margin: float = 0.0) -> Estimate:
    """The estimate with an interval that reaches a move for the worse.

    The intervals were fitted to targets that have a few such rows, so nothing is added where one is wide enough.
    """
    if target.kind == "exact" or not metric.worse(target.value + move, target.value) > 0:
        return target
    end = float(np.clip(target.value + np.sign(move) * np.hypot(move, margin), *metric.limits))
    return replace(target, low=min(target.low, end), high=max(target.high, end))
