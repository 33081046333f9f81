"""The hypotheses about a target's classes: each explanation's learners, with and without the model stacked on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from shiftgauge.core.types import Array, Matrix
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.stacking import normalised
from shiftgauge.tasks import constants
from shiftgauge.tasks.base import FittedSource
from shiftgauge.tasks.classification.design import Layout, LogitDesign
from shiftgauge.tasks.classification.ensemble import ClassEnsemble
from shiftgauge.tasks.classification.output_stack import SMOOTHING, OutputStack, skill_of
from shiftgauge.tasks.classification.prevalence import class_order, source_prevalence
from shiftgauge.tasks.classification.prior import (
    ClassShift,
    excused_share,
    hypothesis_weights,
    parameter_scales,
    priors,
)
from shiftgauge.tasks.ensemble import StackedEnsemble
from shiftgauge.tasks.explanation import Explanation
from shiftgauge.tasks.label_model import ExplainedRows, Hypothesis, ShiftStatistics, Stacker, support_of

# The chance that a model's predictions of a class which the source lacks are all wrong.
_NEW_CLASS_DOUBT = 0.1


@dataclass(frozen=True, eq=False)
class ClassHypothesis(Hypothesis):
    """Its rows' features are the ensemble's log-probabilities.

    Attributes:
        excused: how far the stack gives way to the ``calibration``, which is the model's outputs alone.
        new_class_precision: for each class that the source lacks, the chance that a prediction of it is right.
        moved: how far each class's log-prevalence has moved, under covariate shift.
    """

    layout: Layout
    stack: OutputStack
    calibration: OutputStack
    excused: float
    shift: ClassShift
    new_class_precision: Array
    moved: Array

    def design(self, rows: ExplainedRows) -> LogitDesign:
        logs = rows.features
        if self.is_stacked:
            logs = self.stack(logs, rows.predictions)
            logs += self.excused * (self.calibration.alone(rows.predictions) - logs)
        refit, scores = None, rows.predictions.scores
        if rows.copies is not None and scores is not None:
            refit = np.log((scores + SMOOTHING) / (rows.copies + SMOOTHING))
        logs = logs + self.explanation.log_prior_ratio
        if self.is_stacked and self.new_class_precision.any():
            right = self.new_class_precision * (rows.predictions.values[:, None] == np.arange(logs.shape[1]))
            logs = np.log(right + (1 - right.sum(axis=1, keepdims=True)) * np.exp(normalised(logs)) + 1e-12)
        return LogitDesign.of(self.layout, logs, rows.predictions.values, rows.basis, refit)


@dataclass(frozen=True, eq=False)
class ClassStacker(Stacker):
    """The stack onto the reference's ensemble is fitted once. An adapted learner gets its own for each target.

    Attributes:
        calibration: the model's outputs stacked onto no learner.
    """

    source: FittedSource
    stack: OutputStack
    calibration: OutputStack
    layout: Layout = field(repr=False)

    @classmethod
    def of(cls, source: FittedSource, on_source: Predictions) -> "ClassStacker":
        """From the model's outputs on the held-out rows."""
        seen, prevalence, learners = class_order(source), source_prevalence(source), source.ensemble.on_source
        layout = Layout.of(seen[np.argsort(-prevalence[seen], kind="stable")], prevalence)
        stack, calibration = (OutputStack.of(each, on_source, source.held.y) for each in (learners, 0 * learners))
        return cls(source, stack, calibration, layout)

    def features(self, ensemble: StackedEnsemble, X: Matrix, fold: Array, logits: Mapping[str, Array]) -> Array:
        return ensemble.combined(logits)

    def pooled(self, features: Sequence[Array]) -> Array:
        return np.asarray(np.logaddexp.reduce(features) - np.log(len(features)), features[0].dtype)

    def expected_on_source(self, rng: np.random.Generator) -> Array:
        ensemble = self.source.ensemble
        assert isinstance(ensemble, ClassEnsemble)
        return np.exp(normalised(self.stack(self.stack.learners, self.stack.on_source) + ensemble.reweighting)).T[None]

    def hypotheses(self, explained: Mapping[Explanation, ExplainedRows], shift: ShiftStatistics) -> list[Hypothesis]:
        stacks = {each: self._stack_onto(each.ensemble) for each in explained}
        plain = next(iter(explained.values()))
        precision = self._new_class_precision(plain.predictions)
        # The learners can say nothing of the rows on which the model predicts a class that they never saw.
        judged = np.flatnonzero(precision[plain.predictions.values] == 0)
        judged = judged if len(judged) else np.arange(len(plain.predictions))
        predictions = plain.predictions.take(judged)
        before, after = (
            self.stack(self.stack.learners, self.stack.on_source),
            self.stack(plain.features[judged], predictions),
        )
        calibrated = self.calibration.alone(self.stack.on_source)
        certainty_change = abs(_entropy(self.calibration.alone(predictions)) - _entropy(calibrated))
        changes = [
            stacks[each].agreement_change(rows.features[judged], predictions) for each, rows in explained.items()
        ]
        statistics = ClassShift(
            support=support_of(list(explained)),
            lost=np.array([each.lost for each in changes]),
            gained=np.array([each.gained for each in changes]),
            deficit=np.array([stack.deficit(calibrated, certainty_change) for stack in stacks.values()]),
            has_bad_inputs=np.array([each.changes_rows or bool(self.source.leaks) for each in explained], float),
            follows_target=np.array([each.ensemble is not self.source.ensemble for each in explained], float),
            separation=shift.separation,
            separation_error=shift.separation_error,
            distance=shift.distance,
            skill=skill_of(before, self.stack.y),
            change=abs(_expected_accuracy(after, predictions) - _expected_accuracy(before, self.stack.on_source)),
            certainty_change=certainty_change,
        )
        moved = np.log((np.exp(after).mean(axis=0) + 1e-3) / (np.exp(before).mean(axis=0) + 1e-3))
        weights, scales = (
            hypothesis_weights(statistics, constants.FITTED),
            parameter_scales(statistics, constants.FITTED),
        )
        excused = excused_share(statistics, constants.FITTED)
        kept = (1 - shift.followed) * (1 - _NEW_CLASS_DOUBT * precision.any())
        weights = weights @ np.array([[1, 0], [1 - kept, kept]])
        return [
            ClassHypothesis(
                explanation,
                is_stacked,
                priors(self.layout, float(weights[number, int(is_stacked)]), scales, moved),
                self.layout,
                stacks[explanation],
                self.calibration,
                float(excused[number]),
                statistics,
                precision,
                moved,
            )
            for number, explanation in enumerate(explained)
            for is_stacked in (False, True)
        ]

    def _new_class_precision(self, on_target: Predictions) -> Array:
        """The model is taken to be as often right as on the source, less the share that it predicts there in vain."""
        on_source, classes = self.stack.on_source, np.arange(len(self.layout.prevalence))
        before, after = ((each.values[:, None] == classes).mean(axis=0) for each in (on_source, on_target))
        is_new = np.bincount(self.source.source.y, minlength=len(classes)) == 0
        surplus = np.maximum(after - before, 0) / np.maximum(after, 1e-9)
        return np.asarray(is_new * surplus * np.sum(on_source.values == self.stack.y) / (len(on_source) + 1))

    def _stack_onto(self, ensemble: StackedEnsemble) -> OutputStack:
        if ensemble is self.source.ensemble:
            return self.stack
        return OutputStack.of(ensemble.on_source, self.stack.on_source, self.source.held.y)


def _entropy(logs: Array) -> float:
    return float(-np.sum(np.exp(logs) * logs, axis=1).mean())


def _expected_accuracy(logs: Array, predictions: Predictions) -> float:
    return float(np.exp(logs[np.arange(len(logs)), predictions.values]).mean())
