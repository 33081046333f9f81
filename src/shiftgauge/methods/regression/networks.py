"""Regression networks: one that learns from the source alone, and DANN (Ganin et al. 2016).

Both are their classification counterparts, with mean (f(x) - y)^2 on standardised labels in place of cross-entropy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from torch import Tensor, nn

from shiftgauge.methods.neural import dann, source_only
from shiftgauge.methods.neural.network import Classifier, NetworkLearner
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.regression.labels import LabelScale
from shiftgauge.training.batches import Rows


class _SquaredError(Classifier):
    @staticmethod
    def on_labels(logits: Tensor, y: Tensor) -> Tensor:
        return (logits[..., 0] - y).square().mean(1)


class _Adversarial(_SquaredError, dann.Adversarial):
    pass


class _Regressor(NetworkLearner):
    @classmethod
    def _solve_all(cls, learners: Sequence[Self], problems: Sequence[Problem]) -> None:
        scales = [LabelScale.of(problem.y) for problem in problems]
        super()._solve_all(learners, [replace(p, y=scale(p.y)) for p, scale in zip(problems, scales, strict=True)])
        for learner, scale in zip(learners, scales, strict=True):
            learner._source_predictor = scale.restored(learner._source_predictor)
            learner._predictor = scale.restored(learner._predictor)


@dataclass(kw_only=True, eq=False, repr=False)
class SourceOnly(source_only.SourceOnly, _Regressor):
    """Squared error on the source."""

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return _SquaredError(body, width, 1)


@dataclass(kw_only=True, eq=False, repr=False)
class DANN(dann.DANN, _Regressor):
    """Squared error on the source, from features that do not show the domain."""

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return _Adversarial(body, width, 1, self)
