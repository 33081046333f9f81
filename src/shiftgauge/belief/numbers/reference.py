"""The reference where the label is a number: learners of its centre, and one of its spread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from shiftgauge.belief.reference import Reference
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Affine, Predictor
from shiftgauge.methods.registry import learner_class
from shiftgauge.stats.column_faults import ColumnFault, find_copy
from shiftgauge.stats.cross_fit import CrossFit, StackedEnsemble, cross_fit

SPREAD = "spread"
# The stack's pull towards equal weights counts as so many rows.
_PULL = 10


@dataclass(frozen=True, eq=False)
class NumberFit(CrossFit):
    """A cross-fitted learner of a number. Its one logit is that number."""

    @cached_property
    def temperature(self) -> float:
        """It needs no calibrating."""
        return 1.0

    @cached_property
    def log_likelihood(self) -> Array:
        """Up to its scale, that of a Laplace distribution."""
        return -np.abs(self.on_source[:, 0] - self.held.y)


@dataclass(frozen=True, eq=False)
class RegressionEnsemble(StackedEnsemble):
    """Learners whose weighted sum, plus an intercept, is the centre."""

    @cached_property
    def line(self) -> Array:
        """Each member's weight, which is 0 or more, and then the intercept. Gross errors count less than squared."""
        fits = list(self.members.values())
        said, y, weights = np.hstack([fit.on_source for fit in fits]), fits[0].held.y, np.ones(len(fits[0].held.y))
        line = np.append(np.full(len(fits), 1 / len(fits)), 0.0)
        for _ in range(5 if len(fits) > 1 else 0):  # One learner is left as it is.
            size = np.abs(y - said @ line[:-1] - line[-1])
            weights = 1 / np.maximum(size / (3 * size.mean() + 1e-300), 1)
            X, goal = (np.sqrt(weights) * (v.T - np.average(v, 0, weights)[..., None]) for v in (said, y))
            pull = np.sqrt(_PULL) * size.mean() + 1e-9 * y.std() + 1e-300
            design = np.vstack([X.T, pull * np.eye(len(fits))]) / pull
            line[:-1] = nnls(design, np.append(goal / pull, np.full(len(fits), 1 / len(fits))))[0]
            line[-1] = np.mean(y - said @ line[:-1])
        return line

    def combined(self, logits: Mapping[str, Array]) -> Array:
        """The centre, as one column."""
        return np.hstack([logits[name] for name in self.members]) @ self.line[:-1, None] + self.line[-1]

    @staticmethod
    def outputs(combined: Array) -> Array:
        """The centre is what a model would give."""
        return combined

    @staticmethod
    def view(logits: Array) -> Array:
        """A number needs no bounds."""
        return logits

    @staticmethod
    def vote(logits: Sequence[Array]) -> Array:
        """Their mean."""
        return np.mean(logits, axis=0)[:, 0]


@dataclass(frozen=True, eq=False)
class NumberReference(Reference):
    """Its ``fits`` hold the learner of the spread too."""

    @cached_property
    def ensemble(self) -> RegressionEnsemble:
        """Boosted trees and a linear model."""
        if self.fits is None:
            return self.cross_fitted({"trees": {}, "linear": {}})
        return RegressionEnsemble({name: NumberFit(f, f, self.held) for name, f in self.fits.items() if name != SPREAD})

    def cross_fitted(
        self, options: Mapping[str, Mapping[str, object]], target: Array | None = None
    ) -> RegressionEnsemble:
        """The learners of these names, which may look at a target's rows."""
        learners = {name: self.learners(learner_class(name, REGRESSION), name, own) for name, own in options.items()}
        problems = {fold: p if target is None else p.beside(target) for fold, p in self.problems.items()}
        fits = cross_fit(learners, problems, self.held)
        return RegressionEnsemble({name: NumberFit(**vars(fit)) for name, fit in fits.items()})

    @cached_property
    def spread(self) -> CrossFit:
        """Of the logarithm of an error's size. Each fit learns from its own fold's learners, so no label leaks."""
        if self.fits is not None:
            return CrossFit(self.fits[SPREAD], self.fits[SPREAD], self.held)
        problems = {}
        for fold, problem in self.problems.items():
            said = [fit.for_source[fold].logits(problem.X)[:, 0] for fit in self.ensemble.members.values()]
            sizes = np.abs(problem.y - self.ensemble.line[:-1] @ said - self.ensemble.line[-1])
            problems[fold] = problem.relabelled(sizes)
        return cross_fit({SPREAD: self.learners(learner_class(SPREAD, REGRESSION), SPREAD, {})}, problems, self.held)[
            SPREAD
        ]

    @property
    def every_fit(self) -> dict[str, Mapping[int, Predictor]]:
        """The committee's, and the spread's."""
        return super().every_fit | {SPREAD: self.spread.for_source}

    @property
    def _is_scarce(self) -> bool:
        return False

    @cached_property
    def reweighting(self) -> float:
        """Weights have no bearing on a row's own number."""
        return 0.0

    def _linear_use(self, line: Affine) -> Array:
        return line.weight[:, 0] ** 2

    def _leak(self, values: Array) -> ColumnFault:
        return find_copy(values, self.source.y)
