"""From a target's rows and a model's outputs to the belief about its labels, before any evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.components import Component
from shiftgauge.belief.explanations.registry import explanations_of
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.explanation import Explanation
from shiftgauge.tasks.label_model import Design, ExplainedRows, Hypothesis, Stacker


@dataclass(frozen=True, eq=False)
class TargetOutputs:
    """A model's outputs on the target.

    Attributes:
        predictions: for every target row. In a monitor's window, only the first few of those have features.
        compared: for the comparison's rows. If the model is cross-fitted, each is from the copy without its fold.
        weights: of every row, if there are more than the comparison knows.
        copies: if the model is a learner of ours, its cross-fitted copies' probabilities for any rows and their folds.
    """

    predictions: Predictions
    compared: Predictions
    weights: Array | None = None
    copies: Callable[[Domain, Array], Array] | None = None


def infer(comparison: Comparison, stacker: Stacker, outputs: TargetOutputs) -> Belief:
    """The prior: each explanation that applies, weighed by what the inputs and the model's outputs show."""
    explained, hypotheses = hypotheses_about(comparison, stacker, outputs.compared)
    components = [Component(number, *prior) for number, each in enumerate(hypotheses) for prior in each.priors]
    designs = CrossFittedDesigns(comparison, stacker, outputs, explained, hypotheses)
    return Belief.of(comparison, comparison.whole, outputs.predictions, outputs.weights, designs, components)


def hypotheses_about(
    comparison: Comparison, stacker: Stacker, predictions: Predictions, explanations: Sequence[Explanation] = ()
) -> tuple[dict[Explanation, ExplainedRows], list[Hypothesis]]:
    """The compared rows under each explanation, and the hypotheses. By default, every explanation that applies."""
    X = comparison.target.X
    basis = cache(lambda: comparison.basis(comparison.target.X))
    explained = {
        each: ExplainedRows(
            stacker.features(each.ensemble, each.apply(X), comparison.fold, comparison.logits_under(each)),
            predictions,
            basis,
        )
        for each in explanations or explanations_of(comparison)
    }
    return explained, stacker.hypotheses(explained, comparison.statistics)


@dataclass(frozen=True, eq=False)
class CrossFittedDesigns:
    """Each hypothesis's design for any target rows, from the learners' fits that left out each row's fold."""

    comparison: Comparison
    stacker: Stacker
    outputs: TargetOutputs
    explained: Mapping[Explanation, ExplainedRows]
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
        def basis() -> Array:
            return next(iter(self.explained.values())).basis()[:, places] if are_compared else comparison.basis(rows.X)

        @cache
        def explained(explanation: Explanation) -> ExplainedRows:
            if are_compared:
                return ExplainedRows(self.explained[explanation].features[places], predictions, basis, copies)
            X, ensemble = explanation.apply(rows.X), explanation.ensemble
            features = self.stacker.features(ensemble, X, fold, ensemble.logits(X, fold))
            return ExplainedRows(features, predictions, basis, copies)

        return [self.hypotheses[each].design(explained(self.hypotheses[each].explanation)) for each in wanted]
