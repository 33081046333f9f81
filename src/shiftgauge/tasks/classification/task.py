"""The task whose label is one of some classes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import softmax

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.estimate import ClassEstimate, Estimate, MetricEstimate, proportion
from shiftgauge.core.task import CLASSIFICATION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.parse.labels.shares import share_bounds
from shiftgauge.methods.predictors import Ensemble, Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.registry import UNADAPTED, ZERO_SHOT, learner_class
from shiftgauge.metrics import custom
from shiftgauge.metrics.classification import METRICS, class_recall, cost_metric
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.metrics.metric import Metric
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Scorer
from shiftgauge.models.user import mismatch
from shiftgauge.stats import collapse
from shiftgauge.stats.cross_fit import CrossFit, cross_fit
from shiftgauge.stats.domain_test import disagreement_test
from shiftgauge.stats.folds import count_units
from shiftgauge.stats.leaks import find_leak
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
from shiftgauge.tasks.classification import checks, committee, prevalence, recalls, sampling, scores
from shiftgauge.tasks.classification.ensemble import ClassEnsemble
from shiftgauge.tasks.classification.label_bias import selected_by_class
from shiftgauge.tasks.classification.output_encoder import OutputEncoder
from shiftgauge.tasks.classification.output_stack import OutputStack, skill_of
from shiftgauge.tasks.classification.scorer import ClassScorer
from shiftgauge.tasks.classification.source_flags import source_flags
from shiftgauge.tasks.classification.stacker import ClassStacker
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.label_model import DrawnLabels, Hypothesis, Posterior, RowsToDraw
from shiftgauge.tasks.labels import UNSEEN_CLASS, labelled

# With fewer rows than this outside the commonest class, one fold is too few to calibrate on, however large it is.
_ENOUGH_OF_RARER_CLASSES = 3000
# A prevalence that is fitted to the columns' means keeps this much of the source's, so that no class is ruled out.
_KEPT_PREVALENCE = 0.05
# Learners that explain this share of the labels' entropy half identify a new prevalence.
_SLIGHT_SKILL = 0.03
_WORST_LOG_LOSS = 9.0  # Of a class that was given one chance in 8,000.
_MOST_BANDS = 10


class Classification(Task):
    """See ``Task`` for what each method gives."""

    name = CLASSIFICATION
    options = "positive", "threshold", "cost", "target_share", "fine_tune", "last_stage"
    always_scored = "accuracy", "balanced_accuracy"
    familiar_noun = "class"
    has_bounded_errors = True
    judging_distance = 2.0

    def is_scarce(self, schema: Schema, y: Array) -> bool:
        return schema.image_shape is None and len(y) - np.bincount(y).max() < _ENOUGH_OF_RARER_CLASSES

    def find_leak(self, values: Array, y: Array) -> float | None:
        return find_leak(values, y)

    def fit_ensemble(self, source: FittedSource, fits: Fits | None) -> ClassEnsemble:
        """Boosted trees and a linear model, for pixels a network, and for images whose classes have names zero-shot."""
        if fits is not None:
            return ClassEnsemble({name: CrossFit(own, own, source.held) for name, own in fits.items()})
        names = [name for name in UNADAPTED if name != "network" or source.schema.image_shape is not None]
        names += [] if source.problems[0].names is None else [ZERO_SHOT]
        learners = {name: source.learners(learner_class(name), name, {}) for name in names}
        return ClassEnsemble(cross_fit(learners, source.problems, source.held))

    def fit_stacker(self, source: FittedSource, on_source: Predictions) -> ClassStacker:
        return ClassStacker.of(source, on_source)

    def fit_calibrator(self, source: FittedSource, on_source: Predictions) -> Calibrator:
        no_learners = np.zeros((len(on_source), len(source.schema.classes)))
        return OutputStack.of(no_learners, on_source, source.held.y, source.held.weights).calibrated

    def output_encoder(self, schema: Schema, on_source: Predictions) -> OutputEncoder:
        return OutputEncoder.of(on_source, len(schema.classes))

    def predictions_of(self, logits: Array) -> Predictions:
        return Predictions(logits.argmax(axis=1), softmax(logits, axis=1), probabilities=True)

    def as_outputs(self, predicted: Array, width: int) -> Array:
        return (predicted[:, None] == np.arange(width)).astype(float)

    def lone_model(self, source: FittedSource, name: str, fit: CrossFit, predictor: Predictor) -> Ensemble:
        return Ensemble((predictor,), (1.0,))

    def groups(self, y: Array) -> Array:
        return np.unique(y, return_inverse=True)[1]

    def source_prior_ratio(self, source: FittedSource) -> Array | float:
        assert isinstance(source.ensemble, ClassEnsemble)
        return source.ensemble.reweighting

    def label_shift(self, source: FittedSource, problem: Problem) -> tuple[Array, float]:
        """The columns' means suggest a prevalence. The source's moves towards it as far as that is borne out.

        It must account for their move, and the learners must have some skill. Where the classes' rows are much alike,
        any move along their slight difference looks like a huge change of prevalence.
        """
        old, means = prevalence.source_prevalence(source), problem.shares
        skill = max(skill_of(source.ensemble.on_source, source.held.y), 0)
        support = means.accounted * skill / (skill + _SLIGHT_SKILL)
        new = old + (1 - _KEPT_PREVALENCE) * support**0.5 * (means.closest - old)
        return np.log(np.divide(new, old, out=np.ones(len(old)), where=old > 0)), support

    def self_trained(self, fit: Callable[[str, Mapping[str, Any]], CrossFit], pixels: bool) -> ClassEnsemble:
        name, scaling = ("infomax", "per_domain") if pixels else ("self_training", "shares")
        return ClassEnsemble({name: fit(name, {"scaling": scaling})})

    def share_at_modes(self, separation: float) -> float:
        """All the way: a good model of text or images often holds up in a domain that lies wholly apart."""
        return 1.0

    def unlabelled_means(self, evidence: Evidence, predictions: Predictions, weights: Array, sample: Array) -> Array:
        return checks.unlabelled_prevalence(evidence, weights)

    def draw_labels(
        self, source: FittedSource, posteriors: Sequence[Posterior], rows: RowsToDraw, rng: np.random.Generator
    ) -> DrawnLabels:
        return sampling.draw_labels(posteriors, prevalence.class_order(source), rows, rng)

    def with_unseen_classes(
        self, drawn: DrawnLabels, predictions: Predictions, y: Array, weights: Array, rng: np.random.Generator
    ) -> DrawnLabels:
        return sampling.with_unseen_classes(drawn, predictions, y, weights, rng)

    def at_source_prevalence(self, source: FittedSource, expected: Array, weights: Array) -> Array:
        shares = np.bincount(source.source.y, source.source.weights, len(source.schema.classes))
        return prevalence.within_prevalence(expected, np.tile(shares / shares.sum(), (2, 1)), weights)

    def describe_rows(self, posteriors: Sequence[Posterior]) -> Array:
        parts = [each.weights.sum() * each.design.probabilities(each.mean[None])[0] for each in posteriors]
        return np.array(parts, np.float32).sum(axis=0).T

    def expected_losses(self, described: Array, predicted: Array) -> Array:
        return np.where(predicted < 0, 1, 1 - described[np.arange(len(predicted)), predicted.clip(0)])

    def row_errors(
        self, posteriors: Sequence[Posterior], predictions: Predictions, y: Array, source_losses: Array
    ) -> dict[str, Array]:
        probabilities = self.describe_rows(posteriors)
        codes = predictions.values
        wrong = np.where(labelled(y), codes != y, self.expected_losses(probabilities, codes))
        return {"chance_wrong": np.where(codes < 0, 1, wrong.clip(0, 1)), "confidence": probabilities.max(axis=1)}

    def without_skill(self, source: FittedSource, expected: Array, predictions: Predictions, part: Array) -> Array:
        return expected * (1 - part).astype(expected.dtype)

    def metrics(self, costs: Array | None = None) -> dict[str, Metric]:
        return METRICS | ({} if costs is None else {"cost": cost_metric(costs)})

    def custom_metric(self, function: custom.Function, settings: ScorerSettings) -> Metric:
        return custom.class_metric(function, settings.classes, settings.positive, weighted=settings.weighted)

    def is_loss(self, function: custom.Function, scorer: Scorer, y: Array, predictions: Predictions) -> bool:
        labels = scorer.as_expected(y)[0].T.astype(float)
        right = Predictions(y, 0.9 * labels + 0.1 / labels.shape[1], probabilities=True)
        return custom.is_a_loss(function, lambda rows: float(scorer(right.take(rows), y[None])[0, 0]), len(y))

    def averaged_classes(self, source: LabelledDomain, predictions: Predictions, classes: int) -> AveragedClasses:
        return AveragedClasses.among(source.y, predictions.values, source.weights, classes)

    def scorer(self, metrics: Sequence[Metric], settings: ScorerSettings) -> ClassScorer:
        assert settings.averaged is not None
        return ClassScorer(
            metrics, settings.positive, classes=settings.classes, averaged=settings.averaged, costs=settings.costs
        )

    def influence(self, scorer: Scorer, predictions: Predictions, y: Array, values: Array, deviations: Array) -> Array:
        """Within a rare class, one row moves a lot."""
        assert isinstance(scorer, ClassScorer)
        counts = np.bincount(y[y >= 0], minlength=len(scorer.classes))[scorer.averaged.labelled]
        rare = len(y) / (max(counts.min(), 1) * (len(counts) if scorer.positive is None else 1))
        known = {"accuracy": 1.0, "brier": 1.0, "log_loss": _WORST_LOG_LOSS}
        known |= {"calibration_error": 1.0, "label_rate": 1.0}
        known |= {} if scorer.costs is None else {"cost": float(np.ptp(scorer.costs))}
        pairs = zip(scorer.names, np.maximum(np.abs(values), 1), strict=True)
        return np.array([known.get(name, rare * size) for name, size in pairs])

    def with_class_recalls(self, scorer: Scorer) -> Scorer:
        assert isinstance(scorer, ClassScorer)
        return replace(scorer, metrics=[*scorer.metrics, *map(class_recall, range(len(scorer.classes)))])

    def class_figures(self, scorer: Scorer, predictions: Predictions, y: Array, weights: Array) -> Array:
        assert isinstance(scorer, ClassScorer)
        return recalls.class_figures(scorer, predictions, y[None], weights)[:, 0]

    def class_estimates(
        self, scorer: Scorer, source: Array, predictions: Predictions, expected: Array, weights: Array
    ) -> tuple[ClassEstimate, ...]:
        assert isinstance(scorer, ClassScorer)
        return recalls.class_estimates(scorer, source, predictions, expected, weights)

    def collapsed_recalls(
        self, scorer: Scorer, before: Array, predictions: Predictions, labels: Array, weights: Array
    ) -> list[str]:
        assert isinstance(scorer, ClassScorer)
        return recalls.collapsed_recalls(scorer, before, predictions, labels, weights)

    def losses(self, first: Array, second: Array) -> Array:
        return first != second

    def mean_loss(self, losses: Array, units: Array, *, one_model: bool) -> Estimate:
        count = count_units(units)
        is_exact = one_model and count == len(units)
        return proportion(float(losses.mean()), count, kind="exact" if is_exact else "approximate")

    def loss_test(self, on_source: Array, on_target: Array) -> float:
        return disagreement_test(on_source, on_target)

    def prediction_strata(self, predictions: Predictions, labelled: Array) -> Array:
        """The predicted class, and bands of the model's confidence in it."""
        strata = (predictions.values.astype(int) + 1) * _MOST_BANDS
        if predictions.scores is not None:
            confidence = predictions.scores[np.arange(len(predictions)), predictions.values]
            for code in np.unique(predictions.values):
                own = predictions.values == code
                bands = int(np.clip((labelled & own).sum() // 10, 1, _MOST_BANDS))
                edges = np.quantile(confidence[own], np.arange(1, bands) / bands)
                strata[own] += np.searchsorted(edges, confidence[own])
        return strata

    def stack_models(self, schema: Schema, on_source: Sequence[Predictions], y: Array) -> Combiner:
        return committee.stack_models(on_source, y, len(schema.classes))

    def output_views(self, schema: Schema, predictions: Predictions, rows: Array) -> Array:
        return committee.output_views(predictions, rows, len(schema.classes))

    def votes(self, schema: Schema, predictions: Predictions) -> Array:
        return committee.votes(predictions, len(schema.classes))

    def unsourced_hypothesis(self, consensus: Array) -> Hypothesis:
        return committee.VoteHypothesis.of(consensus)

    def skill(self, source: FittedSource) -> float:
        return collapse.skill(source.ensemble.on_source, source.held.y)

    def source_flags(self, own: ComparedSource, others: Sequence[ComparedSource]) -> list[SourceFlag]:
        return list(source_flags(own, others))

    def source_figures(self, rows: LabelledDomain, loss: Estimate) -> dict[str, Any]:
        return {
            "source_accuracy": replace(loss, value=1 - loss.value, low=1 - loss.high, high=1 - loss.low),
            "majority_accuracy": float(np.bincount(rows.y).max() / len(rows)),
        }

    def positive_class(
        self, positive: Any, threshold: float | None, schema: Schema, source: LabelledDomain, model: Any
    ) -> int | None:
        return scores.positive_class(positive, threshold, schema.classes, source, model)

    def check_columns(self, schema: Schema, source: LabelledDomain, positive: int | None) -> int | None:
        is_lone = source.scores is not None and source.scores.shape[1] == 1
        scored = scores.scored_class(source, schema.classes, positive) if is_lone else None
        if source.predictions is not None:
            mismatch(source.predictions, source.y, schema.classes, "prediction column")
        return scored

    def encode_labels(self, schema: Schema, labels: Sequence[Any]) -> Array:
        codes = class_codes(schema.classes, list(labels))
        return np.where(codes < 0, UNSEEN_CLASS, codes)

    def check_means(self, schema: Schema, evidence: Evidence, weights: Array) -> None:
        checks.check_prevalence(evidence, weights, schema.classes)

    def known_means(
        self, schema: Schema, shares: Mapping[Any, tuple[float, float]], mean: float | None
    ) -> Array | None:
        return share_bounds(shares, schema.classes)

    def check_partner(self, partner: Any, schema: Schema) -> None:
        if isinstance(partner, str) and partner == "pnu" and len(schema.classes) != 2:
            raise InputError(
                f"The PNU partner is for two classes, and there are {len(schema.classes)}. Use --partner vat."
            )

    def check_evidence(self, context: EvidenceContext, metric: str, positive: int | None) -> str | None:
        return checks.check_evidence(context, metric, positive)

    def selected_by_label(
        self, predictions: Predictions, y: Array, known: Array, expected: Array, separation: float = 1.0
    ) -> Array:
        strata = self.prediction_strata(predictions, known)
        return selected_by_class(predictions, y, known, expected, strata, separation)

    def lists_every_row(self, evidence: Evidence, rows: Array, weights: Array) -> bool:
        return checks.lists_every_row(evidence, rows, weights)

    def inflation_warning(self, source: FittedSource, loss: Estimate) -> str | None:
        least = min(np.mean(fit.on_source.argmax(axis=1) != source.held.y) for fit in source.ensemble.members.values())
        if loss.high < least - 0.02 and loss.value < 0.7 * least:
            return (
                f"The model's source accuracy of {1 - loss.value:.1%} looks inflated: models cross-validated on these "
                f"{len(source.source):,} rows reach {1 - least:.1%}. If it was trained on them, pass source rows that "
                "it has not seen. If not, ignore this: a model that learned from more data can be that much better."
            )
        return None

    def warn_of_no_skill(self, source: LabelledDomain, metrics: Mapping[str, MetricEstimate], named: bool) -> None:
        accuracy = metrics["accuracy"].source
        majority = np.bincount(source.y).max() / len(source)
        if not named and accuracy.low <= majority:
            notes.warn(
                f"On the source, the model ({accuracy.value:.1%}) does no better, beyond chance, than always "
                f"predicting the most common class ({majority:.1%}). Try --metric balanced_accuracy, f1 or roc_auc."
            )
