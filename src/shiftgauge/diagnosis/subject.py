"""What a diagnosis is of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shiftgauge.belief.belief import Belief
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.draws import Draws
from shiftgauge.belief.source import ModelOnSource
from shiftgauge.core.estimate import ClassEstimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Subject:
    """A model, a metric and the belief about a target, for one assessment or one window.

    Attributes:
        on_target: the model's outputs for the compared target rows.
        respond: its predictions for raw rows, if it came fitted and can be called.
        written: whether the outputs came as columns, so that something else than the rows may have changed them.
        reads_cells: False if the model is a learner of ours, which reads features.
    """

    model: ModelOnSource
    metric: str
    belief: Belief
    draws: Draws
    on_target: Predictions
    respond: Callable[[Domain], Predictions] | None
    written: bool
    shift_p_value: float
    reads_cells: bool = True

    @property
    def comparison(self) -> Comparison:
        """The target beside its reference."""
        return self.belief.comparison

    @property
    def on_source(self) -> Predictions:
        """The model's outputs for the reference's held-out rows."""
        return self.model.on_held

    @cached_property
    def scorer(self) -> Scorer:
        """The scorer of the one metric."""
        return self.model.scorer.only(self.metric)

    @property
    def labelled(self) -> tuple[Array, Array] | None:
        """The positions of the rows that have features and a label, and those labels, if there are any."""
        evidence = self.belief.evidence
        rows = evidence.positions[evidence.positions < len(self.comparison.whole)]
        return (rows, evidence.y[rows]) if len(rows) else None

    @property
    def unseen_share(self) -> float:
        """The share of the labels that are of a class that the source lacks."""
        evidence = self.belief.evidence
        return float(evidence.unseen.sum() / max(evidence.labelled.sum(), 1))

    @cached_property
    def classes(self) -> tuple[ClassEstimate, ...]:
        """Each class's prevalence and recall on both domains, if there are classes."""
        model, scorer = self.model, self.model.scorer
        predictions = self.draws.predictions
        weights = self.draws.weights
        expected = self.draws.central(scorer)
        if self.belief.is_complete:
            predictions, weights = self.belief.predictions, self.belief.weights
            expected = scorer.as_expected(self.belief.evidence.y)
        return self.belief.task.class_estimates(scorer, model.class_figures, predictions, expected, weights)

    @property
    def shares(self) -> Array | None:
        """The classes' prevalence on the target, if evidence has set it."""
        is_set = self.belief.evidence.means is not None and self.classes
        return np.array([each.target_share for each in self.classes]) if is_set else None

    def collapsed_recalls(self) -> list[str]:
        """A clause for each class whose recall has collapsed."""
        belief, draws = self.belief, self.draws
        target = draws.predictions, draws.labels[::4], draws.weights
        if belief.is_complete:
            target = belief.predictions, belief.evidence.y[None], belief.weights
        return belief.task.collapsed_recalls(self.model.scorer, self.model.class_figures[1], *target)
