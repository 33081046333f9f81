"""From a target's rows and a model's outputs to the belief about its labels, before any evidence.

Each set of faults that the inputs allow is undone in turn, and every explanation is then weighed on the mended rows.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from shiftgauge.belief import broken
from shiftgauge.belief.belief import Belief
from shiftgauge.belief.broken import FaultSet, fault_sets, one_number
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.components import Component
from shiftgauge.belief.explanations import covariate_shift
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.domain import Domain
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.faults.search import Suspect
from shiftgauge.stats.faults.undoing import Undoing
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.explanation import Explanation
from shiftgauge.tasks.label_model import Design, ExplainedRows, Hypothesis, Stacker

# With so many labels and such a p-value, the model errs more than on the source.
_FEWEST_LABELS, _ERRS_MORE = 50, 0.01


@dataclass(frozen=True, eq=False)
class TargetOutputs:
    """A model's outputs on the target.

    Attributes:
        predictions: for every target row. In a monitor's window, only the first few of those have features.
        compared: for the comparison's rows. If the model is cross-fitted, each is from the copy without its fold.
        on_source: for the reference's held-out rows.
        weights: of every row, if there are more than the comparison knows.
        copies: if the model is a learner of ours, its cross-fitted copies' probabilities for any rows and their folds.
    """

    predictions: Predictions
    compared: Predictions
    on_source: Predictions
    weights: Array | None = None
    copies: Callable[[Domain, Array], Array] | None = None


def infer(comparison: Comparison, stacker: Stacker, outputs: TargetOutputs, hidden: Sequence[Suspect] = ()) -> Belief:
    """The prior: each explanation that applies, weighed by what the inputs and the model's outputs show."""
    explained: dict[Explanation, ExplainedRows] = {}
    sets: dict[Explanation, FaultSet] = {}
    hypotheses: list[Hypothesis] = []
    components = []
    for each in fault_sets(comparison, outputs.on_source, outputs.compared, hidden):
        is_light = each.weight < broken.LEAST_WEIGHT
        explanations = [covariate_shift.explain(each.comparison)] if is_light else explanations_of(each.comparison)
        lost = (each.undoing, comparison.target.X) if each.undoing.imputers else None
        rows, own = hypotheses_about(each.comparison, stacker, outputs.compared, explanations, lost, each.followed)
        for number, hypothesis in enumerate(own, len(hypotheses)):
            components += [
                Component(number, *prior._replace(weight=float(each.weight * prior.weight)))
                for prior in hypothesis.priors
            ]
        explained |= rows
        sets |= dict.fromkeys(rows, each)
        hypotheses += own
    designs = CrossFittedDesigns(comparison, stacker, outputs, explained, sets, hypotheses)
    return Belief.of(comparison, comparison.whole, outputs.predictions, outputs.weights, designs, components)


def informed(prior: Belief, evidence: Evidence) -> Belief:
    """The posterior. If the labels show that the model errs more than it did, it allows for hidden faults too.

    A column that goes with no other can be detached unseen, and labels would then be taken for concept drift.
    """
    designs, comparison = prior.designs, prior.comparison
    assert isinstance(designs, CrossFittedDesigns)
    if _errs_more(prior, evidence, designs.outputs.on_source) and (hidden := broken.hidden_faults(comparison)):
        prior = infer(comparison, designs.stacker, designs.outputs, hidden)
    return prior.update(evidence)


def once_mended(belief: Belief) -> Comparison:
    """The comparison in which the faults of the belief's weightiest component are undone."""
    assert isinstance(belief.designs, CrossFittedDesigns)
    likeliest = max(belief.components, key=lambda each: each.weight)
    return belief.designs.sets[belief.hypotheses[likeliest.hypothesis].explanation].comparison


def _errs_more(belief: Belief, evidence: Evidence, on_source: Predictions) -> bool:
    rows = evidence.positions[evidence.positions < len(belief.target)]
    if len(rows) < _FEWEST_LABELS:
        return False
    now = belief.task.losses(belief.predictions.values[rows], evidence.y[rows])
    return (
        belief.task.loss_test(belief.task.losses(on_source.values, belief.comparison.reference.held.y), now)
        < _ERRS_MORE
    )


def hypotheses_about(
    comparison: Comparison,
    stacker: Stacker,
    predictions: Predictions,
    explanations: Sequence[Explanation] = (),
    lost: tuple[Undoing, Array] | None = None,
    followed: float = 0.0,
) -> tuple[dict[Explanation, ExplainedRows], list[Hypothesis]]:
    """The compared rows under each explanation, and the hypotheses. By default, every explanation that applies.

    Args:
        lost: if values were lost, what imputes them, and the rows as they came.
        followed: as in ``ShiftStatistics``.
    """
    basis = cache(lambda: comparison.basis(comparison.target.X))
    explained = {}
    for each in explanations or explanations_of(comparison):
        if lost is None:
            X = each.apply(comparison.target.X)
            features = stacker.features(each.ensemble, X, comparison.fold, comparison.logits_under(each))
        else:
            features = _features(stacker, each, *lost, comparison.fold, predictions)
        explained[replace(each, faults=comparison.undone)] = ExplainedRows(features, predictions, basis)
    return explained, stacker.hypotheses(explained, replace(comparison.statistics, followed=followed))


def _features(
    stacker: Stacker, explanation: Explanation, undoing: Undoing, X: Matrix, fold: Array, predictions: Predictions
) -> Any:
    """For rows as they came. Where values were lost, the features are pooled over several imputations."""
    ensemble, found = explanation.ensemble, []
    for own in undoing.imputations(X, one_number(predictions)) if undoing.imputers else [undoing.repaired(X)]:
        rows = explanation.apply(own)
        found.append(stacker.features(ensemble, rows, fold, ensemble.logits(rows, fold)))
    return found[0] if len(found) == 1 else stacker.pooled(found)


@dataclass(frozen=True, eq=False)
class CrossFittedDesigns:
    """Each hypothesis's design for any target rows, from the learners' fits that left out each row's fold."""

    comparison: Comparison
    stacker: Stacker
    outputs: TargetOutputs
    explained: Mapping[Explanation, ExplainedRows]
    sets: Mapping[Explanation, FaultSet]
    hypotheses: Sequence[Hypothesis]

    def __call__(self, positions: Array, wanted: Sequence[int]) -> list[Design]:
        comparison = self.comparison
        rows = self.comparison.whole.take(positions)
        fold = comparison.fold_of_every_row[positions]
        predictions = self.outputs.predictions.take(positions)
        copies = None if self.outputs.copies is None else self.outputs.copies(rows, fold)
        places = np.searchsorted(comparison.rows, positions).clip(max=len(comparison.rows) - 1)
        are_compared = np.array_equal(comparison.rows[places], positions)

        @cache
        def basis(faults: FaultSet) -> Array:
            return faults.comparison.basis(faults.undoing.repaired(rows.X))

        @cache
        def explained(explanation: Explanation) -> ExplainedRows:
            faults, known = self.sets[explanation], self.explained[explanation]
            if are_compared:
                return ExplainedRows(known.features[places], predictions, lambda: known.basis()[:, places], copies)
            features = _features(self.stacker, explanation, faults.undoing, rows.X, fold, predictions)
            return ExplainedRows(features, predictions, lambda: basis(faults), copies)

        return [self.hypotheses[each].design(explained(self.hypotheses[each].explanation)) for each in wanted]
