"""A classifier's own outputs as features beside our learners', in a logistic regression on held-out source rows.

A model never vouches for itself: its outputs count less as it agrees with the learners otherwise on the target.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from shiftgauge.core.types import Array, Matrix
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import Stack, fit_intercepts, fit_stack, normalised
from shiftgauge.tasks import constants
from shiftgauge.tasks.base import FittedSource
from shiftgauge.tasks.classification.design import Layout, LogitDesign
from shiftgauge.tasks.classification.ensemble import ClassEnsemble
from shiftgauge.tasks.classification.output_encoder import OutputEncoder
from shiftgauge.tasks.classification.prevalence import class_order, source_prevalence
from shiftgauge.tasks.classification.prior import ClassShift, hypothesis_weights, parameter_scales, priors
from shiftgauge.tasks.ensemble import StackedEnsemble
from shiftgauge.tasks.explanation import Explanation
from shiftgauge.tasks.label_model import ExplainedRows, Hypothesis, ShiftStatistics, Stacker, support_of

# Added to a probability before its logarithm, so that a model's overconfidence on a few rows cannot set its weight.
_SMOOTHING = 1e-4


@dataclass(frozen=True, eq=False)
class OutputStack:
    """What a model's outputs add to one ensemble's log-probabilities.

    Attributes:
        learners, on_source: the ensemble's log-probabilities and the model's outputs on the held-out source rows.
    """

    learners: Array
    on_source: Predictions
    encoder: OutputEncoder
    stack: Stack

    @classmethod
    def of(cls, learners: Array, on_source: Predictions, y: Array, weights: Array | None = None) -> "OutputStack":
        """Fitted to the source's labels. With ``weights``, its probabilities add up to the weighted prevalence."""
        encoder = OutputEncoder.of(on_source, learners.shape[1])
        features = [learners, *encoder(on_source, _SMOOTHING)]
        stack = fit_stack(features, y, np.eye(len(features))[0].tolist())
        if weights is not None and weights.any():
            stack = Stack(stack.weights, stack.intercepts + fit_intercepts(stack(features), y, weights))
        return cls(learners, on_source, encoder, stack)

    def __call__(self, learners: Array, predictions: Predictions) -> Array:
        """(rows, classes): the stacked log-probabilities."""
        return self.stack([learners, *self.encoder(predictions, _SMOOTHING)])

    def calibrated(self, predictions: Predictions) -> Array:
        """Expected labels from the predictions alone, for a stack that was fitted without any learners."""
        return np.exp(self(np.zeros((len(predictions), self.learners.shape[1])), predictions)).T[None]

    def lost_agreement(self, learners: Array, predictions: Predictions) -> float:
        """How much the agreement of model and learners has changed on these rows, beyond chance, as a share of it.

        A broken model follows the learners less. One that had memorised the source's labels follows them more.
        """
        before = self.encoder(self.on_source, _SMOOTHING)
        after = self.encoder(predictions, _SMOOTHING)
        if self.encoder.scores == "probabilities":
            before[1], after[1] = np.exp(before[1]), np.exp(after[1])
        pairs = zip(before, after, strict=True)
        return max(_lost(np.exp(self.learners), old, np.exp(learners), new) for old, new in pairs)


@dataclass(frozen=True, eq=False)
class ClassHypothesis(Hypothesis):
    """Its rows' features are the ensemble's log-probabilities."""

    layout: Layout
    stack: OutputStack
    shift: ClassShift

    @property
    def unshifted(self) -> Array:
        return np.where(self.layout.kinds == "refit", constants.REFIT_MEAN, 0.0)

    def design(self, rows: ExplainedRows) -> LogitDesign:
        logs = self.stack(rows.features, rows.predictions) if self.is_stacked else rows.features
        refit, scores = None, rows.predictions.scores
        if rows.copies is not None and scores is not None:
            refit = np.log((scores + _SMOOTHING) / (rows.copies + _SMOOTHING))
        logs = logs + self.explanation.log_prior_ratio
        return LogitDesign.of(self.layout, logs, rows.predictions.values, rows.basis, refit)


@dataclass(frozen=True, eq=False)
class ClassStacker(Stacker):
    """The stack onto the reference's ensemble is fitted once. An adapted learner gets its own for each target."""

    source: FittedSource
    stack: OutputStack
    layout: Layout = field(repr=False)

    @classmethod
    def of(cls, source: FittedSource, on_source: Predictions) -> "ClassStacker":
        """From the model's outputs on the held-out rows."""
        seen = class_order(source)
        layout = Layout.of(seen[np.argsort(-source_prevalence(source)[seen], kind="stable")])
        return cls(source, OutputStack.of(source.ensemble.on_source, on_source, source.held.y), layout)

    def features(self, ensemble: StackedEnsemble, X: Matrix, fold: Array, logits: Mapping[str, Array]) -> Array:
        return ensemble.combined(logits)

    def expected_on_source(self, rng: np.random.Generator) -> Array:
        ensemble = self.source.ensemble
        assert isinstance(ensemble, ClassEnsemble)
        return np.exp(normalised(self.stack(self.stack.learners, self.stack.on_source) + ensemble.reweighting)).T[None]

    def hypotheses(self, explained: Mapping[Explanation, ExplainedRows], shift: ShiftStatistics) -> list[Hypothesis]:
        stacks = {each: self._stack_onto(each.ensemble) for each in explained}
        statistics = self._statistics(explained, shift, stacks)
        weights = hypothesis_weights(statistics, constants.FITTED)
        centre, slope, offset = map(float, parameter_scales(statistics, constants.FITTED))
        return [
            ClassHypothesis(
                explanation,
                is_stacked,
                priors(self.layout, float(weights[number, int(is_stacked)]), centre, slope, offset),
                self.layout,
                stacks[explanation],
                statistics,
            )
            for number, explanation in enumerate(explained)
            for is_stacked in (False, True)
        ]

    def _statistics(
        self,
        explained: Mapping[Explanation, ExplainedRows],
        shift: ShiftStatistics,
        stacks: Mapping[Explanation, OutputStack],
    ) -> ClassShift:
        """All that the prior depends on."""
        plain = next(iter(explained.values())).features
        ensemble = self.source.ensemble
        rises = [
            _total_variation(rows.features, plain) - _total_variation(each.ensemble.on_source, ensemble.on_source)
            for each, rows in explained.items()
            if each.ensemble is not ensemble
        ]
        lost = [stacks[each].lost_agreement(rows.features, rows.predictions) for each, rows in explained.items()]
        return ClassShift(
            support=support_of(list(explained)),
            lost=np.array(lost),
            separation=shift.separation,
            separation_error=shift.separation_error,
            distance=shift.distance,
            is_table=float(shift.is_table),
            moved=np.abs(np.exp(plain).mean(axis=0) - source_prevalence(self.source)).sum() / 2,
            disagreement=max([0.0, *rises]),
        )

    def _stack_onto(self, ensemble: StackedEnsemble) -> OutputStack:
        if ensemble is self.source.ensemble:
            return self.stack
        return OutputStack.of(ensemble.on_source, self.stack.on_source, self.source.held.y)


def _total_variation(first: Array, second: Array) -> float:
    """The mean total variation between two sets of log-probabilities."""
    return float(np.abs(np.exp(first) - np.exp(second)).sum(axis=1).mean() / 2)


def _lost(learners: Array, output: Array, new_learners: Array, new_output: Array) -> float:
    """Both are standardised on the source. Their mean squared gap is then 2 if they are unrelated, and 0 if alike."""
    if not (learners.std(axis=0).any() and output.std(axis=0).any()):
        return 0.0

    def standardised(values: Array, like: Array) -> Array:
        return (values - like.mean(axis=0)) / np.sqrt(like.var(axis=0).sum())

    old_gaps = np.sum((standardised(learners, learners) - standardised(output, output)) ** 2, axis=1)
    u, v = standardised(new_learners, learners), standardised(new_output, output)
    new_gaps = np.sum((u - v) ** 2, axis=1)
    unrelated = u.var(axis=0).sum() + v.var(axis=0).sum() + np.sum((u.mean(axis=0) - v.mean(axis=0)) ** 2)
    before, after = old_gaps.mean(), new_gaps.mean()
    noise = np.sqrt(old_gaps.var() / len(old_gaps) + new_gaps.var() / len(new_gaps))
    # Rows that vary more widen every gap, and rows that vary less narrow it. Neither is a change of behaviour.
    looser = after * 2 / max(unrelated, 2) - before
    tighter = before - after * 2 / np.clip(unrelated, 1e-9, 2)
    return float(np.clip((max(looser, tighter) - noise) / max(2 - before, noise, 1e-9), 0, 1))
