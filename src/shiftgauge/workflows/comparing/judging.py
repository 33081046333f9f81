"""From a contest and any evidence to each model's gain, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.chosen_labels import warn_of_selection
from shiftgauge.belief.draws import Draws
from shiftgauge.belief.gains import carried_over, chances_of_best, drawn_values, gains_of, summarised
from shiftgauge.belief.selection import Selection
from shiftgauge.core.estimate import LEVEL, Estimate
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.measures.audit.gains import certain_gain
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.workflows.comparing.contest import Contest
from shiftgauge.workflows.comparing.verdict import verdict_of

_PRIOR_DRAWS = 128


@dataclass(frozen=True, eq=False)
class Judgement:
    """Sequences have an entry for each model.

    Attributes:
        values: (labellings, models): equally likely gains.
        certain: the least and the most that each gain can be whatever the other labels are, if the metric allows.
        guaranteed: from a sheet's draw.
        first_value: the first model's metric on the source, or without one as the belief has it.
    """

    draws: Draws
    values: Array
    certain: Sequence[tuple[float, float]] | None
    guaranteed: Sequence[Estimate] | None
    first_value: float

    @property
    def gains(self) -> list[Estimate]:
        """One that no label could change is exact."""
        found = [summarised(each) for each in self.values.T]
        ends = self.certain or [(0.0, float(bool(number))) for number in range(len(found))]
        is_exact = [not self.draws.unlabelled_share or np.isclose(*each, 0, 1e-12) for each in ends]
        return [_exactly(each.value) if exact else each for each, exact in zip(found, is_exact, strict=True)]

    @property
    def chance_best(self) -> Array:
        """Each model's."""
        return chances_of_best(self.values)

    def proof(self, allowed: float) -> Sequence[Estimate] | None:
        """Intervals that give a verdict and hold whatever the shift: the guaranteed ones, or the bounds."""
        gains = self.gains
        proofs = [self.guaranteed] if self.draws.unlabelled_share else [gains]
        if self.certain is not None:
            proofs.append([replace(g, low=low, high=high) for g, (low, high) in zip(gains, self.certain, strict=True)])
        return next((each for each in proofs if each and verdict_of(each, allowed) != "unclear"), None)


def _exactly(value: float) -> Estimate:
    return Estimate(value, value, value, LEVEL, "exact")


def judge(contest: Contest, evidence: Evidence, guaranteed: Sequence[Estimate] | None = None) -> Judgement:
    """The belief's gains, kept within all that is known without it."""
    scorer, rng = contest.scorer, generator(contest.reference.settings.seed, "comparison")
    belief = _posterior(contest.prior, evidence)
    if guaranteed is None:  # A sheet with skipped rows has its own warning.
        warn_of_selection(belief)
    draws = belief.sample(rng)
    metrics = drawn_values(scorer, contest.models, draws)
    values = gains_of(scorer, metrics)
    first_value = float(np.median(metrics[:, 0]) if contest.on_source is None else contest.on_source[0])
    if not draws.unlabelled_share:
        return Judgement(
            draws, values, None, guaranteed and [_exactly(each) for each in values[0].tolist()], first_value
        )

    if contest.on_source is not None and contest.carry_over:
        prior = values
        if not evidence.is_empty:
            prior = gains_of(scorer, drawn_values(scorer, contest.models, contest.prior.sample(rng, _PRIOR_DRAWS)))
        values = carried_over(values, prior, gains_of(scorer, contest.on_source), contest.carry_over, rng)
    if guaranteed is not None:  # Where the labels refute the belief, they take its place as the centre.
        value, low, high = np.array([(each.value, each.low, each.high) for each in guaranteed]).T
        mean = values.mean(axis=0)
        values = np.clip(values + np.where((low <= mean) & (mean <= high), 0, value - mean), low, high)
    certain = certain_gains(contest, evidence)
    return Judgement(
        draws, values if certain is None else np.clip(values, *np.transpose(certain)), certain, guaranteed, first_value
    )


def _posterior(prior: Belief, evidence: Evidence) -> Belief:
    """A draw depends on nothing but the outputs, which the belief is given. So its labels speak for every row."""
    belief = prior.update(evidence)
    return belief if evidence.chosen else replace(belief, selection=Selection.at_random(len(belief.rows)))


def certain_gains(contest: Contest, evidence: Evidence) -> list[tuple[float, float]] | None:
    """Each gain's bounds, if the metric has any. Without labels, those of accuracy and MAE are the PHD either way."""
    if not contest.forms(1):
        return None
    rows = np.flatnonzero(evidence.labelled)
    others = (contest.forms(number) for number in range(1, len(contest.models)))
    return [(0.0, 0.0), *(certain_gain(each, contest.shares, rows, evidence.y[rows]) for each in others)]
