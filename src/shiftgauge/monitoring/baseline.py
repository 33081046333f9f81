"""What every window is held against: the model on a reduced reference, and its scores on the whole source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.reference import Reference
from shiftgauge.belief.source import ModelOnSource, measure_source
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.monitoring.size_effects import measure_size_effects


@dataclass(frozen=True, eq=False)
class Baseline:
    """The source's side of every window. Figures are arrays with an entry for each metric.

    Attributes:
        influence: as ``Task.influence`` gives it.
        size_effects: see the module of that name.
        means: as in ``Evidence``, of every window.
    """

    model: ModelOnSource
    influence: Array
    size_effects: Array
    means: Array | None

    @classmethod
    def of(
        cls,
        reference: Reference,
        scorer: Scorer,
        on_held: Predictions,
        measured: tuple[LabelledDomain, Predictions],
        means: Array | None,
        *,
        one_model: bool,
    ) -> "Baseline":
        """From the model's predictions for the reference's held-out rows, and for the rows that it is measured on."""
        reduced, kept = reference.reduced(2 * reference.budget.window_rows)
        rows, predictions = measured
        model = measure_source(reduced, scorer, on_held.take(kept), measured, one_model=one_model)
        scores = model.scores
        influence = reference.task.influence(scorer, predictions, rows.y, scores.measured, scores.deviation)
        return cls(model, influence, measure_size_effects(model, rows, predictions), means)

    @property
    def reference(self) -> Reference:
        """The reduced reference, all of whose rows are held out."""
        return self.model.reference

    @property
    def metrics(self) -> Sequence[Metric]:
        """The metrics that every window has."""
        return self.model.scorer.metrics

    @property
    def flattery(self) -> Array:
        """The scale of how far the source's values may flatter the model.

        A source that lacks the rare large errors shows little sampling error too, so it is allowed one of its worst.
        """
        scores = self.model.scores
        return scores.error + (0 if self.reference.task.has_bounded_errors else self.influence / scores.units)

    def deviation_at(self, values: Array) -> Array:
        """``SourceScores.deviation`` where the metrics have these values."""
        scores = self.model.scores
        return scores.deviation * self.model.scorer.deviations_at(values, scores.measured, scores.units)

    def like_the_source(self, predictions: Predictions) -> Predictions:
        """Predictions of the source's kind: scores that should be probabilities are kept from 0 to 1."""
        if predictions.scores is None or not self.model.on_held.probabilities:
            return replace(predictions, probabilities=False)
        return Predictions(predictions.values, np.clip(predictions.scores, 0, 1), probabilities=True)
