"""Regressors stacked by robust non-negative least squares, and a learner of the size of their errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.predictors import Affine, Predictor
from shiftgauge.methods.registry import learner_class
from shiftgauge.stats.cross_fit import CrossFit, cross_fit
from shiftgauge.tasks.base import FittedSource
from shiftgauge.tasks.ensemble import StackedEnsemble

SPREAD = "spread"
# The stack's pull towards equal weights counts as so many rows.
_PULL = 10
# An error counts by its size and not its square beyond this many times the mean size (Huber's loss).
_GROSS, _REWEIGHTINGS = 3, 5


@dataclass(frozen=True, eq=False)
class NumberEnsemble(StackedEnsemble):
    """Learners whose weighted sum, plus an intercept, is the centre of the label's distribution.

    Attributes:
        spread: for the reference's ensemble, a learner of the logarithm of an error's size.
    """

    spread: CrossFit | None = None

    @classmethod
    def fitted(
        cls, source: FittedSource, options: Mapping[str, Mapping[str, Any]], target: Matrix | None = None
    ) -> "NumberEnsemble":
        """The learners of these names, which may look at a target's rows."""
        learners = {name: source.learners(learner_class(name, REGRESSION), name, own) for name, own in options.items()}
        problems = {fold: each if target is None else each.beside(target) for fold, each in source.problems.items()}
        return cls(cross_fit(learners, problems, source.held))

    def with_spread(self, source: FittedSource) -> "NumberEnsemble":
        """Each fit of the spread learns from its own fold's learners, so no held-out label leaks into it."""
        problems = {}
        for fold, problem in source.problems.items():
            centre = self.combined({name: fit.for_source[fold].logits(problem.X) for name, fit in self.members.items()})
            problems[fold] = problem.relabelled(np.abs(problem.y - centre[:, 0]))
        learners = {SPREAD: source.learners(learner_class(SPREAD, REGRESSION), SPREAD, {})}
        return NumberEnsemble(self.members, cross_fit(learners, problems, source.held)[SPREAD])

    @property
    def fits(self) -> dict[str, Mapping[int, Predictor]]:
        return super().fits | ({} if self.spread is None else {SPREAD: self.spread.for_source})

    @cached_property
    def line(self) -> Array:
        """``fit_line`` of the members."""
        return fit_line(np.hstack([fit.on_source for fit in self.members.values()]), self.held.y)

    def combined(self, logits: Mapping[str, Array]) -> Array:
        return np.hstack([logits[name] for name in self.members]) @ self.line[:-1, None] + self.line[-1]

    def outputs(self, combined: Array) -> Array:
        return combined

    def summable(self, logits: Array) -> Array:
        return logits

    def vote(self, logits: Sequence[Array]) -> Array:
        return np.mean(logits, axis=0)[:, 0]

    def log_likelihoods(self, name: str) -> Array:
        """Up to its scale, that of a Laplace distribution."""
        return -np.abs(self.members[name].on_source[:, 0] - self.held.y)

    def _linear_use(self, line: Affine) -> Array:
        return line.weight[:, 0] ** 2


def fit_line(predicted: Array, y: Array) -> Array:
    """Each column's weight, which is 0 or more, and then the intercept. A lone column is left as it is."""
    equal = np.full(predicted.shape[1], 1 / predicted.shape[1])
    weights, intercept = equal, 0.0
    for _ in range(_REWEIGHTINGS if len(equal) > 1 else 0):
        size = np.abs(y - predicted @ weights - intercept)
        counts = 1 / np.maximum(size / (_GROSS * size.mean() + 1e-300), 1)
        X = np.sqrt(counts)[:, None] * (predicted - np.average(predicted, 0, counts))
        response = np.sqrt(counts) * (y - np.average(y, 0, counts))
        pull = np.sqrt(_PULL) * size.mean() + 1e-9 * y.std() + 1e-300
        weights = nnls(np.vstack([X / pull, np.eye(len(equal))]), np.append(response / pull, equal))[0]
        intercept = np.mean(y - predicted @ weights)
    return np.append(weights, intercept)
