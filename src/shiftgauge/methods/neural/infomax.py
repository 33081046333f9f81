"""Information maximisation with VAT's smoothness: the cluster assumption at its strongest."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from shiftgauge.methods.neural.network import Classifier, NetworkLearner, entropy, ramp
from shiftgauge.methods.neural.vat import class_gap, vat_loss
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Batch, Rows
from shiftgauge.training.layers import noiseless


def infomax_loss(p: Tensor, shares: Tensor) -> Tensor:
    """mean entropy(p_i) + KL(mean p || shares): each row sure of its class, and the classes in proportion."""
    mean = p.mean(1)
    return entropy(p).mean(1) - entropy(mean) - (mean * torch.log(shares + 1e-5)).sum(-1)


class _Objective(Classifier):
    shares: Tensor
    radius: Tensor

    def __init__(self, body: nn.Module, width: int, problem: Problem, radius: float, method: "InfoMax") -> None:
        super().__init__(body, width, problem.classes)
        counts = np.bincount(problem.y, minlength=problem.classes)
        shares = problem.shares.target if method.scaling == "shares" else counts / counts.sum()
        self.register_buffer("shares", torch.tensor(shares[None], dtype=torch.float32))
        self.register_buffer("radius", torch.tensor([radius]))
        self.weight, self.warm_up, self.pixels = method.weight, method.steps / 10, problem.pixels

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        x = batch["target"].x
        logits = self.logits(x)
        with noiseless(self):
            if self.pixels:  # Agreement between a picture and its augmented copy says more than VAT, for less.
                with torch.no_grad():
                    clean = self.logits(x).softmax(-1)
                smoothness = -(clean * logits.log_softmax(-1)).sum(-1).mean(1) - entropy(clean).mean(1)
            else:
                smoothness = vat_loss(self.logits, x, self.radius)
        unsupervised = self.weight * infomax_loss(logits.softmax(-1), self.shares) + smoothness
        return super().forward(batch, step) + ramp(step, self.warm_up) * unsupervised


@dataclass(kw_only=True, eq=False, repr=False)
class InfoMax(NetworkLearner):
    """Cross-entropy on the source, plus confident, smooth answers on the target in the source's class shares.

    Args:
        weight: the weight of the information term.
    """

    weight: float = 0.5

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return _Objective(body, width, problem, 0.0 if problem.pixels else 0.25 * class_gap(data["source"]), self)
