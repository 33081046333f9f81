"""A network that learns from the source alone: the baseline for every adapted network.

loss = mean_S cross_entropy(f(x), y)
"""

from dataclasses import dataclass
from typing import ClassVar

from torch import nn

from shiftgauge.methods.neural.network import Classifier, NetworkLearner
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Rows


@dataclass(kw_only=True, eq=False, repr=False)
class SourceOnly(NetworkLearner):
    """Cross-entropy on the source: the unadapted network. Arguments are those of every network method.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import SourceOnly
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> model = SourceOnly(steps=40).fit(X, y)
        >>> model.score(X, y) > 0.9
        True
    """

    scaling: str = "source"
    statistics: str = "source"

    _needs_target = False

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return Classifier(body, width, problem.classes)


@dataclass(kw_only=True, eq=False, repr=False)
class UntilConverged(SourceOnly):
    """Trains at a constant rate, in rounds of 100 steps, until its loss stops falling or ``steps`` are done."""

    steps: int = 20_000

    _recipe: ClassVar = {"schedule": "constant", "rounds": 200, "tolerance": 0.003}
