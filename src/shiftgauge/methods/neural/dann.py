"""Domain-adversarial training (Ganin et al. 2016)."""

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
    """The supervised loss, and the adversary's."""

    def __init__(self, body: nn.Module, width: int, classes: int, method: "DANN") -> None:
        super().__init__(body, width, classes)
        self.adversary = discriminator(width, method.adversary_width, 1)
        self.warm_up = method.warm_up or method.steps / 6

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        known = supervised(batch)
        features, target = self.body(known.x), self.body(batch["target"].x)
        source = features[:, : batch["source"].x.shape[1]]
        adversarial = dann_loss(self.adversary, source, target, ramp(step, self.warm_up))
        return self.on_labels(self.head(features).float(), known.y) + adversarial


@dataclass(kw_only=True, eq=False, repr=False)
class DANN(NetworkLearner):
    """Features from which a discriminator cannot tell the domain.

    Args:
        adversary_width: the discriminator's hidden width; published as 1024.
        warm_up: the time scale, in steps, of the reversed gradient's ramp. None takes a sixth of the run,
            as the published 1,000 of 6,000 does.
    """

    adversary_width: int = 64
    warm_up: float | None = None

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        return Adversarial(body, width, problem.classes, self)
