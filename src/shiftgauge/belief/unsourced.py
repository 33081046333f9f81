"""The belief where there is no labelled source, from the models' agreement alone.

A model's weight w grows with its agreement, beyond chance, with the others, as in Dawid and Skene (1979). There is one
hypothesis for each model, with the prior chance w: that the labels follow that model more than they do the rest.

    votes = 0.6 * that model's + 0.4 * sum over models m of  w_m * m's

Agreement is weak evidence, since models share their mistakes. So the parameters are left wide, for labels to settle.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.committee import distances, independence_weights, with_model_terms
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.components import Component
from shiftgauge.belief.reference import Reference
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.methods.effort import Settings
from shiftgauge.metrics.counts import ratio
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.base import Task
from shiftgauge.tasks.label_model import Design, ExplainedRows, Hypothesis, ShiftStatistics
from shiftgauge.tasks.registry import task_of

_LEAD = 0.6
# This share of the weight takes no heed of agreement, so that labels can show a lone dissenter to be right.
_UNCONDITIONAL = 0.05
# The standard deviation of the parameters of ``committee``.
_DEPARTURES = 2.0
# So many votes count against an answer that is no class, such as a refusal.
_VETO = 4.0


class TargetAlone(Comparison):
    """A target whose reference is its own rows, under the labels of the models' consensus. Nothing is fitted to it."""

    has_source = False

    @cached_property
    def statistics(self) -> ShiftStatistics:
        """Nothing is known, as of domains that lie wholly apart."""
        return ShiftStatistics(separation=1.0, separation_error=0.0, distance=0.0)

    def basis(self, X: Matrix) -> Array:
        """Without learners there is no telling which rows are alike."""
        return np.empty((0, X.shape[0]), np.float32)


def agreement_weights(task: Task, models: Sequence[Predictions]) -> Array:
    """Each model's ``independence_weights``, times the square of its mean kappa with all of them."""
    apart = distances(task, models)
    kappa = 1 - ratio(apart, distances(task, models, by_chance=True))
    weights = alone = independence_weights(apart)
    for _ in range(2):
        weights = alone * np.maximum(kappa @ weights, 0.01) ** 2
        weights /= weights.sum()
    return (1 - _UNCONDITIONAL) * weights + _UNCONDITIONAL * alone


@dataclass(frozen=True, eq=False)
class _LedDesigns:
    """Each hypothesis is led by the model with its number."""

    comparison: Comparison
    models: Sequence[Predictions]
    consensus: Array
    hypotheses: Sequence[Hypothesis]

    def __call__(self, positions: Array, wanted: Sequence[int]) -> list[Design]:
        reference, found = self.comparison.reference, []
        for number in wanted:
            own = self.models[number].take(positions)
            votes = _LEAD * reference.task.votes(reference.schema, own) + (1 - _LEAD) * self.consensus[positions]
            rows = ExplainedRows(votes, own, lambda: np.empty((0, len(positions)), np.float32))
            found.append(self.hypotheses[number].design(rows))
        return found


def unsourced_prior(
    schema: Schema, target: Domain, models: Sequence[Predictions], real: Array, settings: Settings
) -> Belief:
    """From one model's predictions for the target, or several's. ``real`` has the codes that a label can have."""
    task, rows = task_of(schema), np.arange(len(target))
    weights = agreement_weights(task, models)
    consensus = np.asarray(sum(w * task.votes(schema, each) for w, each in zip(weights, models, strict=True)))
    consensus[:, np.setdiff1d(np.arange(len(schema.classes)), real)] -= _VETO / (1 - _LEAD)
    agreed = task.predictions_of(consensus)
    y = agreed.values.copy()
    y[: len(real)] = real[: len(y)]  # Every class counts, even if the consensus never has it.
    labelled, place = LabelledDomain(**vars(target), y=y), (rows + 0.5) / len(rows)
    reference = Reference(schema, settings, labelled, labelled, rows, 0 * rows, place)
    comparison = TargetAlone(reference, target, target, rows, place)
    hypothesis = task.unsourced_hypothesis(consensus)
    prior = [
        Component(number, *each._replace(weight=weight * each.weight))
        for number, weight in enumerate(weights.tolist())
        for each in hypothesis.priors
    ]
    designs = _LedDesigns(comparison, models, consensus, [hypothesis] * len(models))
    belief = Belief.of(comparison, target, models[0] if len(models) == 1 else agreed, None, designs, prior)
    return belief if len(models) == 1 else with_model_terms(belief, models, weights, np.full(len(models), _DEPARTURES))
