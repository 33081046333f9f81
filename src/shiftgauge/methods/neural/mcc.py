"""Minimum class confusion (MCC; Jin et al. 2020).

With p_i = softmax(logits_i / temperature) on a batch of target rows, and w_i = 1 + exp(-entropy(p_i)):

    C = sum_i w_i p_i p_i',   loss = mean_S cross_entropy(f(x), y) + 1 - mean_j (C_jj / sum_k C_jk)
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from shiftgauge.methods.neural.network import Classifier, NetworkLearner, entropy
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Batch, Rows


def mcc_loss(logits: Tensor, temperature: float) -> Tensor:
    """1 - mean_j C_jj / sum_k C_jk, where C = sum_i w_i p_i p_i' and w_i = 1 + exp(-entropy(p_i))."""
    p = (logits / temperature).softmax(-1)
    weighted = (1 + torch.exp(-entropy(p).detach()))[..., None] * p
    # Each p_i sums to one, so row j of C sums to sum_i w_i p_ij, and C itself is never needed.
    return 1 - ((weighted * p).sum(1) / (weighted.sum(1) + 1e-12)).mean(1)


class _Objective(Classifier):
    def __init__(self, body: nn.Module, width: int, classes: int, temperature: float) -> None:
        super().__init__(body, width, classes)
        self.temperature = temperature

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        return super().forward(batch, step) + mcc_loss(self.logits(batch["target"].x), self.temperature)


@dataclass(kw_only=True, eq=False, repr=False)
class MCC(NetworkLearner):
    """Cross-entropy on the source, plus the confusion between classes on the target.

    Args:
        temperature: softens the target's probabilities before their confusion is measured.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import MCC
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> X_target = X + 10  # Both columns have drifted.
        >>> model = MCC(steps=40).fit(X, y, X_target)
        >>> model.score(X_target, y) > 0.9
        True
    """

    temperature: float = 2.5

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return _Objective(body, width, problem.classes, self.temperature)
