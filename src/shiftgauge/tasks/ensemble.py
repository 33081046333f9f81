"""Cross-fitted learners, stacked on their out-of-fold predictions for the source (Wolpert's stacked generalisation)."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.predictors import Affine, Forest, Predictor
from shiftgauge.methods.scaling import Scaler
from shiftgauge.stats.cross_fit import CrossFit, HeldOut


@dataclass(frozen=True, eq=False)
class StackedEnsemble(ABC):
    """Each task stacks in its own way. A learner's logits are (rows, classes), or for a number (rows, 1)."""

    members: Mapping[str, CrossFit]

    @property
    def held(self) -> HeldOut:
        """The source rows that it is stacked on."""
        return next(iter(self.members.values())).held

    @cached_property
    def on_source(self) -> Array:
        """What ``combined`` gives for those rows."""
        return self.combined({name: fit.on_source for name, fit in self.members.items()})

    def logits(self, X: Matrix, fold: Array) -> dict[str, Array]:
        """Each member's logits for target rows, from the fit that left out the row's fold."""
        return {name: fit.logits(X, fold) for name, fit in self.members.items()}

    @property
    def fits(self) -> dict[str, Mapping[int, Predictor]]:
        """Every learner's fits by the fold that they left out, from which the task can build it again."""
        return {name: fit.for_source for name, fit in self.members.items()}

    @cached_property
    def relevance(self) -> Array:
        """How much each feature has to do with the label, by the trees' gains and the linear model's weights."""
        trees, linear = (self.members[name].for_source[0].scorer for name in ("trees", "linear"))
        assert isinstance(trees, Forest) and isinstance(linear, Affine)
        uses = trees.booster.feature_importance("gain"), self._linear_use(linear)
        use = np.mean([each / (each.mean() or 1) for each in uses], axis=0)
        # The scraps of use that learners find for a column of noise count for next to nothing.
        return (use / np.sqrt(use + 1)).astype(np.float32)

    @property
    def scaler(self) -> Scaler:
        """The scaler of the rows outside the first fold."""
        scaler = self.members["trees"].for_source[0].scaler
        assert scaler is not None
        return scaler

    @abstractmethod
    def combined(self, logits: Mapping[str, Array]) -> Array:
        """Log-probabilities, or the predicted number, from each member's logits."""

    @abstractmethod
    def outputs(self, combined: Array) -> Array:
        """What ``combined`` gives, as a model would give it: probabilities, or the number."""

    @abstractmethod
    def summable(self, logits: Array) -> Array:
        """A member's logits, in a form that can be added to another's."""

    @abstractmethod
    def vote(self, logits: Sequence[Array]) -> Array:
        """The predicted classes or numbers of some members with equal weights."""

    @abstractmethod
    def log_likelihoods(self, name: str) -> Array:
        """How well one member predicts each held-out label, once it is calibrated."""

    @abstractmethod
    def _linear_use(self, line: Affine) -> Array: ...
