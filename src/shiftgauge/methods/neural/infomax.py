"""Information maximisation with the smoothness of VAT (Miyato et al. 2018): the cluster assumption at its strongest.

With p a target row's probabilities and q the expected prevalences, the target adds to the source's cross-entropy

    ramp(step) * (weight * [mean_T entropy(p) + KL(mean_T p || q)] + smoothness)

The smoothness is VAT's loss or, for images, the KL divergence between an image and an augmented copy of it.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from shiftgauge.methods.neural.network import Classifier, NetworkLearner, entropy, ramp
from shiftgauge.methods.neural.vat import RADIUS_SHARE, class_gap, vat_loss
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
        self.weight = method.weight
        self.warm_up = method.steps / 10
        self.pixels = problem.pixels

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        x = batch["target"].x
        logits = self.logits(x)
        with noiseless(self):
            if self.pixels:  # Agreement between an image and its augmented copy says more than VAT, for less.
                with torch.no_grad():
                    clean = self.logits(x).softmax(-1)
                smoothness = -(clean * logits.log_softmax(-1)).sum(-1).mean(1) - entropy(clean).mean(1)
            else:
                smoothness = vat_loss(self.logits, x, self.radius)
        unsupervised = self.weight * infomax_loss(logits.softmax(-1), self.shares) + smoothness
        return super().forward(batch, step) + ramp(step, self.warm_up) * unsupervised


@dataclass(kw_only=True, eq=False, repr=False)
class InfoMax(NetworkLearner):
    """Cross-entropy on the source, plus confident, smooth predictions on the target at the source's prevalences.

    Args:
        weight: the weight of the information term.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import InfoMax
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> X_target = X + 10  # Both columns have drifted.
        >>> model = InfoMax(steps=40).fit(X, y, X_target)
        >>> model.score(X_target, y) > 0.9
        True
    """

    weight: float = 0.5

    _perturbs_rows = True

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        radius = 0.0 if problem.pixels else RADIUS_SHARE * class_gap(data["source"])
        return _Objective(body, width, problem, radius, self)
