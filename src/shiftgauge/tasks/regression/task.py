"""The task whose label is a number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import erf, ndtri

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.notation.words import counted, number
from shiftgauge.methods.base import Learner
from shiftgauge.methods.predictors import Predictor
from shiftgauge.metrics import custom
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.regression import ERROR_METRICS
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.stats.cross_fit import CrossFit
from shiftgauge.stats.domain_test import gap_test
from shiftgauge.stats.leaks import find_copy
from shiftgauge.tasks.base import (
    Calibrator,
    Combiner,
    ComparedSource,
    EvidenceContext,
    Fits,
    FittedSource,
    ScorerSettings,
    SourceFlag,
    Task,
)
from shiftgauge.tasks.constants import WORTH_IN_LABELS
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.label_model import DrawnLabels, Hypothesis, Posterior, RowsToDraw
from shiftgauge.tasks.regression import checks, committee, sampling
from shiftgauge.tasks.regression.ensemble import SPREAD, NumberEnsemble
from shiftgauge.tasks.regression.mixture import NumberMixture
from shiftgauge.tasks.regression.scorer import NumberScorer
from shiftgauge.tasks.regression.source_flags import source_flags
from shiftgauge.tasks.regression.stacker import NumberStacker

_MOST_STRATA = 5


class Regression(Task):
    """See ``Task`` for what each method gives."""

    name = REGRESSION
    options = "target_mean", "bias_cutoff"
    named_functions: ClassVar[Mapping[str, custom.Function]] = {custom.MAPE: custom.mape}
    unit_metric = "mae"
    familiar_noun = "row"
    has_bounded_errors = False
    worth_in_labels = WORTH_IN_LABELS
    judging_distance = 0.5

    def find_leak(self, values: Array, y: Array) -> float | None:
        return find_copy(values, y)

    def fit_ensemble(self, source: FittedSource, fits: Fits | None) -> NumberEnsemble:
        """Boosted trees and a linear model."""
        if fits is None:
            return NumberEnsemble.fitted(source, {"trees": {}, "linear": {}}).with_spread(source)
        members = {name: CrossFit(own, own, source.held) for name, own in fits.items()}
        spread = members.pop(SPREAD)
        return NumberEnsemble(members, spread)

    def fit_stacker(self, source: FittedSource, on_source: Predictions) -> NumberStacker:
        return NumberStacker.of(source, on_source)

    def fit_calibrator(self, source: FittedSource, on_source: Predictions) -> Calibrator:
        return sampling.ErrorCalibrator.of(on_source.values, source.held.y)

    def predictions_of(self, logits: Array) -> Predictions:
        return Predictions(logits[:, 0])

    def as_outputs(self, predicted: Array, width: int) -> Array:
        return predicted[:, None]

    def lone_model(self, source: FittedSource, name: str, fit: CrossFit, predictor: Predictor) -> NumberMixture:
        return NumberMixture.of(NumberStacker.of(source, None, NumberEnsemble({name: fit})), {name: predictor})

    def groups(self, y: Array) -> Array:
        return np.zeros(len(y), int)

    def unlabelled_means(self, evidence: Evidence, predictions: Predictions, weights: Array, sample: Array) -> Array:
        """A sample's own mean is off as far as that of its predictions is."""
        assert evidence.means is not None
        others = weights * ~evidence.labelled
        known = evidence.y[evidence.positions] @ weights[evidence.positions]
        in_sample = np.average(predictions.values[sample], weights=weights[sample])
        return (evidence.means * weights.sum() - known - predictions.values @ others) / others.sum() + in_sample

    def draw_labels(
        self, source: FittedSource, posteriors: Sequence[Posterior], rows: RowsToDraw, rng: np.random.Generator
    ) -> DrawnLabels:
        return sampling.draw_labels(posteriors, rows, rng)

    def describe_rows(self, posteriors: Sequence[Posterior]) -> Array:
        """By the heaviest hypothesis, as a mean of those that lie far apart would suit none."""
        design = max(posteriors, key=lambda each: each.weights.sum()).design
        return np.column_stack([design.centre, design.spread * design.shapes.std()])

    def expected_losses(self, described: Array, predicted: Array) -> Array:
        """The label is taken to be normal, so this is the mean of a folded normal."""
        gap, deviation = described[:, 0] - predicted, np.maximum(described[:, 1], 1e-30)
        z = gap / deviation
        return gap * erf(z / np.sqrt(2)) + deviation * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2)

    def row_errors(
        self, posteriors: Sequence[Posterior], predictions: Predictions, y: Array, source_losses: Array
    ) -> dict[str, Array]:
        return sampling.row_errors(posteriors, predictions, y, source_losses)

    def without_skill(self, source: FittedSource, expected: Array, predictions: Predictions, part: Array) -> Array:
        """There the model is as far off as the source's mean is from its labels."""
        y = source.source.y
        cells = np.arange(expected.size).reshape(expected.shape)
        wild = predictions.values + (y - y.mean())[cells % len(y)]
        return np.where(cells * sampling.GOLDEN_RATIO % 1 < part, wild, expected)

    def metrics(self, costs: Array | None = None) -> dict[str, Metric]:
        return dict(ERROR_METRICS)

    def custom_metric(self, function: custom.Function, settings: ScorerSettings) -> Metric:
        return custom.number_metric(function, weighted=settings.weighted)

    def is_loss(self, function: custom.Function, scorer: Scorer, y: Array, predictions: Predictions) -> bool:
        """It also refuses a function that labels near 0 swamp."""
        if (zero := custom.near_zero(y)).any():
            if function is custom.mape:
                notes.warn(
                    f"MAPE leaves out the rows whose label is within {custom.NEAR_ZERO:.0%} of the labels' mean size "
                    f"from 0: {counted(int(zero.sum()), 'row')} of the source."
                )
            elif (
                abs(scorer(predictions, y[None]).item())
                > 1e6 * abs(scorer(predictions, y[None], 1.0 * ~zero).item())
                > 0
            ):
                raise InputError(
                    f"The metric {custom.name_of(function)} is swamped by {counted(int(zero.sum()), 'source row')} "
                    "with a label at or near 0. Leave those out in the function, as metric='mape' does."
                )
        return custom.is_a_loss(function, lambda rows: scorer(Predictions(y[rows]), y[None]).item(), len(y))

    def oriented(self, metric: Metric, is_loss: bool) -> Metric:
        """A loss is in the label's unit, so its tolerance is a share of the source's value."""
        return replace(metric, is_loss=is_loss, in_points=not is_loss)

    def scorer(self, metrics: Sequence[Metric], settings: ScorerSettings) -> NumberScorer:
        return NumberScorer(metrics)

    def known_limits(self, means: Array, predictions: Predictions, weights: Array) -> dict[str, tuple[float, float]]:
        mean = float(means[0, 0])
        bias = float(np.average(predictions.values, weights=weights) - mean)
        return {
            "label_mean": (mean, mean),
            "bias": (bias, bias),
            "mae": (abs(bias), np.inf),
            "rmse": (abs(bias), np.inf),
        }

    def influence(self, scorer: Scorer, predictions: Predictions, y: Array, values: Array, deviations: Array) -> Array:
        """An error has no bound, so the largest of these rows stands in for one."""
        worst = float(np.abs(predictions.values - y).max())
        source = dict(zip(scorer.names, values, strict=True))
        rmse = source["rmse"] or 1.0
        known = {"mae": worst, "bias": worst, "rmse": worst**2 / (2 * rmse)}
        known["r2"] = (worst / rmse) ** 2 * (1 - source["r2"])
        pairs = zip(scorer.names, deviations, strict=True)
        return np.array([known.get(name, deviation * worst / rmse) for name, deviation in pairs])

    def losses(self, first: Array, second: Array) -> Array:
        return np.abs(first - second)

    def slight_loss(self, y: Array) -> float:
        return float(y.std()) / 10

    def mean_loss(self, losses: Array, units: Array, *, one_model: bool) -> Estimate:
        mean, unit = float(losses.mean()), pd.factorize(units)[0]
        half_width = float(ndtri(0.975) * np.linalg.norm(np.bincount(unit, losses - mean)) / len(losses))
        return Estimate(mean, max(mean - half_width, 0.0), mean + half_width, 0.95, "approximate")

    def loss_test(self, on_source: Array, on_target: Array) -> float:
        return gap_test(on_source, on_target)

    def prediction_strata(self, predictions: Predictions, labelled: Array) -> Array:
        count = int(np.clip(labelled.sum() // 10, 1, _MOST_STRATA))
        return np.searchsorted(np.quantile(predictions.values, np.arange(1, count) / count), predictions.values)

    def stack_models(self, schema: Schema, on_source: Sequence[Predictions], y: Array) -> Combiner:
        return committee.stack_models(on_source, y)

    def output_views(self, schema: Schema, predictions: Predictions, rows: Array) -> Array:
        return committee.output_views(predictions, rows)

    def votes(self, schema: Schema, predictions: Predictions) -> Array:
        return predictions.values[:, None]

    def unsourced_hypothesis(self, consensus: Array) -> Hypothesis:
        return committee.MeanHypothesis.of(consensus)

    def skill(self, source: FittedSource) -> float:
        y = source.held.y
        constant = np.abs(y - y.mean()).mean()
        return float(1 - np.abs(source.ensemble.on_source[:, 0] - y).mean() / constant) if constant else 0.0

    def source_flags(self, own: ComparedSource, others: Sequence[ComparedSource]) -> list[SourceFlag]:
        return list(source_flags(own, others))

    def source_figures(self, rows: LabelledDomain, loss: Estimate) -> dict[str, Any]:
        of_classes = dict.fromkeys(["source_accuracy", "majority_accuracy"])
        return {**of_classes, "source_mae": loss, "_constant_error": self.constant_error(rows)}

    def encode_labels(self, schema: Schema, labels: Sequence[Any]) -> Array:
        return np.array(labels, float)

    def known_means(
        self, schema: Schema, shares: Mapping[Any, tuple[float, float]], mean: float | None
    ) -> Array | None:
        return None if mean is None else np.full((2, 1), float(mean))

    def check_partner(self, partner: Any, schema: Schema) -> None:
        if isinstance(partner, Learner):
            raise InputError(
                "The partner is a classifier, and the label is a number. Pass a model of numbers, or none."
            )
        if isinstance(partner, str) and partner != "auto":
            raise InputError(f"The {partner} partner is for classes. Leave --partner out, or pass a model of numbers.")

    def check_evidence(self, context: EvidenceContext, metric: str, positive: int | None) -> str | None:
        return checks.check_evidence(context, metric)

    def inflation_warning(self, source: FittedSource, loss: Estimate) -> str | None:
        least = min(-source.ensemble.log_likelihoods(name).mean() for name in source.ensemble.members)
        if loss.high < 0.7 * least:
            return (
                f"The model's source MAE of {number(loss.value)} looks too good: models cross-validated on these "
                f"{len(source.source):,} rows reach {number(least)}. If it was trained on them, pass source rows "
                "that it has not seen. If not, ignore this: a model that learned from more data can be far better."
            )
        return None

    def warn_of_no_skill(self, source: LabelledDomain, metrics: Mapping[str, MetricEstimate], named: bool) -> None:
        r2 = metrics["r2"].source.value
        if r2 <= 0 and metrics["mae"].source.value >= self.constant_error(source):
            notes.warn(
                f"On the source, the model (R2 {r2:.2f}) does no better than always predicting the mean. If it "
                "predicts in another unit, or a logarithm, turn its predictions back into the label's."
            )

    def constant_error(self, source: LabelledDomain) -> float:
        mean = np.average(source.y, weights=source.weights)
        return float(np.average(np.abs(source.y - mean), weights=source.weights))
