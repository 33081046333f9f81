"""Learners fitted once without each fold, so that every row can be predicted by a fit that did not see it."""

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


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The source rows that some fit left out, with their labels, folds and any weights."""

    X: Matrix
    y: Array
    fold: Array
    weights: Array | None = None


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
    def temperature(self) -> float:
        """What calibrates those logits, if they are those of classes."""
        return fit_temperature(self.on_source, self.held.y) if self.on_source.shape[1] > 1 else 1.0

    def logits(self, X: Matrix, fold: Array) -> Array:
        """The logits of target rows."""
        return _by_fold(self.for_target, X, fold)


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
    """Where only the first fold is held out, its fit predicts for all."""
    if len(predictors) == 1:
        return predictors[0].logits(X)
    width = len(predictors[0].offset)
    logits = np.empty((len(fold), width), np.float32 if width > 1 else float)
    for each in np.unique(fold).tolist():
        logits[fold == each] = predictors[each].logits(X[fold == each])
    return logits
