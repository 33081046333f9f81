"""Learners fitted once without each fold, so that every row can be answered by a fit that did not see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.base import Learner
from shiftgauge.methods.calibration import fit_temperature
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.predictors import Predictor
from shiftgauge.methods.problem import Problem
from shiftgauge.stats.stacking import Stack, bounded, fit_stack


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The source rows that some fit left out, with their labels and folds."""

    X: Matrix
    y: Array
    fold: Array


@dataclass(frozen=True, eq=False)
class CrossFit:
    """One learner's fits, by the fold that each left out.

    Attributes:
        for_source, for_target: they differ where each domain has its own statistics.
    """

    for_source: Mapping[int, Predictor]
    for_target: Mapping[int, Predictor]
    held: HeldOut

    @cached_property
    def on_source(self) -> Array:
        """The logits of the held-out source rows."""
        return _by_fold(self.for_source, self.held.X, self.held.fold)

    @cached_property
    def right(self) -> Array:
        """Which of those rows it answers right."""
        return self.on_source.argmax(axis=1) == self.held.y

    @cached_property
    def temperature(self) -> float:
        """What calibrates it on them."""
        return fit_temperature(self.on_source, self.held.y)

    @cached_property
    def log_likelihood(self) -> Array:
        """Of each of their labels, once it is calibrated."""
        return bounded(self.on_source / self.temperature)[np.arange(len(self.held.y)), self.held.y]

    def logits(self, X: Matrix, fold: Array) -> Array:
        """The logits of target rows."""
        return _by_fold(self.for_target, X, fold)


@dataclass(frozen=True, eq=False)
class StackedEnsemble:
    """Cross-fitted learners, stacked on held-out source rows."""

    members: Mapping[str, CrossFit]

    @cached_property
    def _stack(self) -> Stack:
        fits = list(self.members.values())
        return fit_stack([bounded(fit.on_source) for fit in fits], fits[0].held.y, [1 / len(fits)] * len(fits))

    @cached_property
    def on_source(self) -> Array:
        """The log-probabilities of the held-out source rows."""
        return self.combined({name: fit.on_source for name, fit in self.members.items()})

    def logits(self, X: Matrix, fold: Array) -> dict[str, Array]:
        """Each member's logits for target rows."""
        return {name: fit.logits(X, fold) for name, fit in self.members.items()}

    def combined(self, logits: Mapping[str, Array]) -> Array:
        """Log-probabilities, from each member's logits."""
        return self._stack([bounded(logits[name]) for name in self.members])

    @staticmethod
    def outputs(combined: Array) -> Array:
        """What ``combined`` gives, as a model's outputs: probabilities."""
        return np.exp(combined)

    @staticmethod
    def view(logits: Array) -> Array:
        """A member's logits, in a form that can be added to another's."""
        return bounded(logits)

    @staticmethod
    def vote(logits: Sequence[Array]) -> Array:
        """The answers of some members with an equal say."""
        return np.sum([bounded(each) for each in logits], axis=0).argmax(axis=1)


def cross_fit(
    learners: Mapping[str, Sequence[Learner]], problems: Mapping[int, Problem], held: HeldOut
) -> dict[str, CrossFit]:
    """Fit each name's learners, one to each problem."""
    fitted = iter(fit_all([pair for own in learners.values() for pair in zip(own, problems.values(), strict=True)]))
    fits = {name: {fold: next(fitted) for fold in problems} for name in learners}
    return {
        name: CrossFit(
            {fold: one._source_predictor for fold, one in own.items()},
            {fold: one._predictor for fold, one in own.items()},
            held,
        )
        for name, own in fits.items()
    }


def _by_fold(predictors: Mapping[int, Predictor], X: Matrix, fold: Array) -> Array:
    """Where only the first fold is held out, its fit answers for all."""
    if len(predictors) == 1:
        return predictors[0].logits(X)
    width = len(predictors[0].offset)
    logits = np.empty((len(fold), width), np.float32 if width > 1 else float)
    for each in np.unique(fold).tolist():
        logits[fold == each] = predictors[each].logits(X[fold == each])
    return logits
