"""A network that learns from the source alone."""

from dataclasses import dataclass

from torch import nn

from shiftgauge.methods.neural.network import Classifier, NetworkLearner
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Rows


@dataclass(kw_only=True, eq=False, repr=False)
class SourceOnly(NetworkLearner):
    """Cross-entropy on the source: the unadapted network. Arguments are those of every network method."""

    scaling: str = "source"
    statistics: str = "source"

    _needs_target = False

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return Classifier(body, width, problem.classes)
