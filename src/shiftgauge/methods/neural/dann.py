"""Domain-adversarial training (DANN; Ganin et al. 2016).

    loss = mean_S cross_entropy(head(body(x)), y) + (mean_S softplus(-D) + mean_T softplus(D)) / 2

D is a discriminator's logit for "source", from the features body(x). Its gradient reaches the body multiplied by
-ramp(step), so the discriminator learns to tell the domains apart while the body learns to prevent it.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from shiftgauge.methods.neural.adversary import discriminator
from shiftgauge.methods.neural.network import Classifier, NetworkLearner, ramp, supervised
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Batch, Rows
from shiftgauge.training.layers import reverse_gradient


def dann_loss(adversary: nn.Module, source: Tensor, target: Tensor, strength: Tensor) -> Tensor:
    """The adversary's cross-entropy on telling the domains' features apart; the features get minus its gradient."""
    scores = adversary(reverse_gradient(torch.cat([source, target], dim=1), strength))[..., 0].float()
    of_source, of_target = scores.split([source.shape[1], target.shape[1]], dim=1)
    return (softplus(-of_source).mean(1) + softplus(of_target).mean(1)) / 2


class Adversarial(Classifier):
    """DANN's objective: the supervised loss plus the domain discriminator's."""

    def __init__(self, body: nn.Module, width: int, classes: int, method: "DANN") -> None:
        super().__init__(body, width, classes)
        self.adversary = discriminator(width, method.adversary_width, 1)
        self.warm_up = method.warm_up or method.steps / 6

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        labelled = supervised(batch)
        features, target = self.body(labelled.x), self.body(batch["target"].x)
        source = features[:, : batch["source"].x.shape[1]]
        adversarial = dann_loss(self.adversary, source, target, ramp(step, self.warm_up))
        return self.on_labels(self.head(features).float(), labelled.y) + adversarial


@dataclass(kw_only=True, eq=False, repr=False)
class DANN(NetworkLearner):
    """Cross-entropy on the source, from features in which a discriminator cannot tell the domains apart.

    Args:
        adversary_width: the discriminator's hidden width; published as 1024.
        warm_up: the time scale, in steps, of the reversed gradient's ramp. None takes a sixth of the run,
            as the published 1,000 of 6,000 does.

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.methods import DANN
        >>> y = np.arange(100) % 2
        >>> X = np.random.default_rng(0).normal(size=(100, 2)) + 6 * y[:, None]
        >>> X_target = X + 10  # Both columns have drifted.
        >>> model = DANN(steps=40).fit(X, y, X_target)
        >>> model.score(X_target, y) > 0.9
        True
    """

    adversary_width: int = 64
    warm_up: float | None = None

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return Adversarial(body, width, problem.classes, self)
