"""Classifiers stacked by a logistic regression on their out-of-fold log-probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.methods.predictors import Affine
from shiftgauge.stats.stacking import Stack, bounded, fit_intercepts, fit_stack
from shiftgauge.tasks.ensemble import StackedEnsemble


@dataclass(frozen=True, eq=False)
class ClassEnsemble(StackedEnsemble):
    """softmax(sum of each member's weight times its log-probabilities, plus an intercept for each class)."""

    @cached_property
    def _stack(self) -> Stack:
        fits = list(self.members.values())
        return fit_stack([bounded(fit.on_source) for fit in fits], self.held.y, [1 / len(fits)] * len(fits))

    @cached_property
    def reweighting(self) -> Array | float:
        """What the rows' weights add to each class's log-probability, as when one class was sampled more thinly."""
        weights = self.held.weights
        return 0.0 if weights is None or not weights.any() else fit_intercepts(self.on_source, self.held.y, weights)

    def combined(self, logits: Mapping[str, Array]) -> Array:
        return self._stack([bounded(logits[name]) for name in self.members])

    def outputs(self, combined: Array) -> Array:
        return np.exp(combined)

    def summable(self, logits: Array) -> Array:
        return bounded(logits)

    def vote(self, logits: Sequence[Array]) -> Array:
        return np.sum([bounded(each) for each in logits], axis=0).argmax(axis=1)

    def log_likelihoods(self, name: str) -> Array:
        fit = self.members[name]
        return bounded(fit.on_source / fit.temperature)[np.arange(len(self.held.y)), self.held.y]

    def _linear_use(self, line: Affine) -> Array:
        return line.weight.var(axis=1)
