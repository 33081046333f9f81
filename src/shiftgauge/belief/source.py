"""The model's metrics on the source, their sampling error, and what the belief makes of them there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.reference import Reference
from shiftgauge.core.estimate import Estimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain, weights_of
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.stats.bootstrap import bootstrap_weights
from shiftgauge.stats.folds import count_units
from shiftgauge.tasks.base import Calibrator
from shiftgauge.tasks.label_model import Stacker

_REPLICATES = 128


@dataclass(frozen=True, eq=False)
class SourceScores:
    """Arrays have an entry for each of the ``names``.

    Attributes:
        measured: on the labelled source, which has so many independent rows as ``units``.
        deviation: the standard error of that, times the root of ``units``.
        expected: what the belief gives for the same rows without their labels.
        calibrator: gives labels from the model's predictions alone.
        worth_in_labels: how many target labels count as much as all that the source shows.
        unit: what the tolerance of a signed metric is a share of.
    """

    names: Sequence[str]
    measured: Array
    deviation: Array
    expected: Array
    units: int
    calibrator: Calibrator
    worth_in_labels: float
    unit: float | None

    @classmethod
    def of(
        cls, reference: Reference, on_held: Predictions, names: Sequence[str], figures: Sequence[Array], units: int
    ) -> "SourceScores":
        """From ``measured``, ``deviation`` and ``expected``, and the model's predictions for the held-out rows."""
        task, (measured, deviation, expected) = reference.task, figures
        unit = None if task.unit_metric is None else float(measured[list(names).index(task.unit_metric)])
        calibrator = task.fit_calibrator(reference, on_held)
        return cls(names, measured, deviation, expected, units, calibrator, min(task.worth_in_labels, units), unit)

    @property
    def error(self) -> Array:
        """The standard error of what was measured."""
        return self.deviation / np.sqrt(self.units)

    def only(self, names: Sequence[str]) -> "SourceScores":
        """The figures of these metrics."""
        own = [self.names.index(name) for name in names]
        return replace(
            self, names=names, measured=self.measured[own], deviation=self.deviation[own], expected=self.expected[own]
        )

    def interval(self, metric: Metric) -> Estimate:
        """One metric's measured value, with a normal 95% interval."""
        own = self.names.index(metric.name)
        measured = float(self.measured[own])
        half_width = ndtri(0.975) * self.error[own]
        low, high = np.clip([measured - half_width, measured + half_width], *metric.limits).tolist()
        return Estimate(measured, low, high, 0.95, "approximate")


@dataclass(frozen=True, eq=False)
class ModelOnSource:
    """All that the source shows of one model. It serves any number of targets.

    Attributes:
        on_held: the model's outputs for the reference's held-out rows.
        one_model: False if cross-fitted copies of it predict, each for its own fold.
        class_figures: as ``Task.class_figures`` gives them.
    """

    reference: Reference
    on_held: Predictions
    one_model: bool
    stacker: Stacker
    scorer: Scorer
    scores: SourceScores
    class_figures: Array

    @cached_property
    def expected_on_held(self) -> Array:
        """The labels that the belief expects of the held-out rows."""
        return self.stacker.expected_on_source(generator(self.reference.settings.seed, "source"))


def measure_source(
    reference: Reference,
    scorer: Scorer,
    on_held: Predictions,
    measured: tuple[LabelledDomain, Predictions],
    *,
    one_model: bool,
) -> ModelOnSource:
    """Stack the model onto our learners, and score it on the ``measured`` rows, which hold the held-out ones."""
    stacker = reference.task.fit_stacker(reference, on_held)
    rows, predictions = measured
    scores = _scores(reference, stacker, scorer, on_held, rows, predictions)
    by_class = reference.task.class_figures(scorer, predictions, rows.y, weights_of(rows))
    return ModelOnSource(reference, on_held, one_model, stacker, scorer, scores, by_class)


def _scores(
    reference: Reference,
    stacker: Stacker,
    scorer: Scorer,
    on_held: Predictions,
    rows: LabelledDomain,
    predictions: Predictions,
) -> SourceScores:
    """Where the held-out rows are a sample, the calibrated predictions carry their ``expected`` over to all."""
    rng = generator(reference.settings.seed, "source")
    weights = weights_of(rows)
    measured = scorer(predictions, rows.y[None], weights)[0]
    units = count_units(rows.units)
    most = 2 * reference.budget.most_rows(len(reference.schema.classes))
    some = np.flatnonzero(
        np.isin(rows.units, rng.permutation(np.unique(rows.units))[: max(most * units // len(rows), 50)])
    )
    error = standard_errors(scorer, predictions.take(some), rows.y[some], weights[some], rows.units[some], rng)
    error *= np.sqrt(count_units(rows.units[some]) / units)
    # A sample without one mistake shows no spread. By the rule of three, up to 3 in so many rows could be wrong.
    least = [
        3 / ndtri(0.95) / units if metric.in_points and metric.limits[0] == 0 else 0.0 for metric in scorer.metrics
    ]
    error = np.maximum(np.maximum(error, least), 1e-9 * (np.abs(measured) + rows.y.std()) / np.sqrt(units))

    expected = scorer.under(on_held, stacker.expected_on_source(rng), reference.held.weights)
    scores = SourceScores.of(reference, on_held, scorer.names, (measured, error * np.sqrt(units), expected), units)
    if len(on_held) == len(rows):
        return scores
    in_sample = scorer.under(on_held, scores.calibrator(on_held), reference.held.weights)
    in_whole = scorer.under(predictions, scores.calibrator(predictions), weights)
    return replace(scores, expected=scorer.moved(expected, in_sample, in_whole))


def standard_errors(
    scorer: Scorer,
    predictions: Predictions,
    y: Array,
    weights: Array,
    units: Array,
    rng: np.random.Generator,
    replicates: int = _REPLICATES,
) -> Array:
    """Each metric's standard error on some labelled rows, by a bootstrap of their units."""
    return scorer(predictions, y[None], bootstrap_weights(units, replicates, rng, weights)).std(axis=0, ddof=1)
