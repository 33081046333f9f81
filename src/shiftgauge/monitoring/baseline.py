"""What every window is held against: the model on a reduced reference, and its scores on the whole source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.belief.reference import Reference
from shiftgauge.belief.source import ModelOnSource, measure_source
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain, weights_of
from shiftgauge.data.parse.periods import Every
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.monitoring.model_change import ModelCopy
from shiftgauge.monitoring.profiles import Profiler
from shiftgauge.monitoring.size_effects import measure_size_effects
from shiftgauge.monitoring.source_periods import SourcePeriods
from shiftgauge.monitoring.window import ByCells, concentration


@dataclass(frozen=True, eq=False)
class Baseline:
    """The source's side of every window. Figures are arrays with an entry for each metric.

    Attributes:
        influence: as ``Task.influence`` gives it.
        size_effects: see the module of that name.
        means: as in ``Evidence``, of every window.
        effective, heaviest: the ``concentration`` of the source's weight.
        by: the reference's cells in the columns that the user wants figures by, if those are no features.
    """

    model: ModelOnSource
    influence: Array
    size_effects: Array
    means: Array | None
    periods: SourcePeriods
    effective: float
    heaviest: float
    by: Mapping[str, ByCells]

    @classmethod
    def of(
        cls,
        reference: Reference,
        scorer: Scorer,
        on_held: Predictions,
        measured: tuple[LabelledDomain, Predictions],
        means: Array | None,
        calendar: tuple[Every, str | None],
        by: Mapping[str, ByCells],
        *,
        one_model: bool,
    ) -> "Baseline":
        """From the model's predictions for the reference's held-out rows, and for the rows that it is measured on.

        Args:
            calendar: the windows' length, and their time zone.
            by: for every source row.
        """
        reduced, kept = reference.reduced(2 * reference.budget.window_rows)
        rows, predictions = measured
        model = measure_source(reduced, scorer, on_held.take(kept), measured, one_model=one_model)
        scores, places = model.scores, reference.rows[reference.held_rows[kept]]
        return cls(
            model,
            reference.task.influence(scorer, predictions, rows.y, scores.measured, scores.deviation),
            measure_size_effects(model, rows, predictions),
            means,
            SourcePeriods.of(model, reference.whole, measured, *calendar),
            *concentration(rows.units, weights_of(rows)),
            {name: ByCells(cells.values[places], cells.texts[places]) for name, cells in by.items()},
        )

    @cached_property
    def profiler(self) -> Profiler:
        """What makes the profile of a window's inputs."""
        return Profiler.of(self.reference)

    @cached_property
    def model_copy(self) -> ModelCopy | None:
        """What makes the profile of its outputs."""
        return ModelCopy.of(self.model)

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

        A source that lacks the rare large errors, or a mistake on one of its heaviest rows, shows little sampling error
        too. So it is allowed one such.
        """
        scores = self.model.scores
        beyond_usual = self.heaviest - self.reference.task.has_bounded_errors / scores.units
        return scores.error + self.influence * max(beyond_usual, 0)

    def deviation_at(self, values: Array) -> Array:
        """``SourceScores.deviation`` where the metrics have these values."""
        scores = self.model.scores
        return scores.deviation * self.model.scorer.deviations_at(values, scores.measured, scores.units)

    def like_the_source(self, predictions: Predictions) -> Predictions:
        """Predictions of the source's kind: scores that should be probabilities are kept from 0 to 1."""
        if predictions.scores is None or not self.model.on_held.probabilities:
            return replace(predictions, probabilities=False)
        return Predictions(predictions.values, np.clip(predictions.scores, 0, 1), probabilities=True)
