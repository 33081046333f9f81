"""The critic of the disagreement discrepancy bound (Rosenfeld and Garg 2023).

The critic is a linear classifier that agrees with a model on the source and disagrees with it on the target. With o
its logits and y the model's prediction, it minimises

    mean_S cross_entropy(o, y) + mean_T softplus(o_y - mean_{k != y} o_k)
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from shiftgauge.core import devices
from shiftgauge.core.seeds import derive
from shiftgauge.core.types import Array
from shiftgauge.methods.neural.network import Classifier
from shiftgauge.training.batches import Batch, Rows, chunks
from shiftgauge.training.loop import Member, seeded, train
from shiftgauge.training.objective import Plan

# The source's rows with the model's predictions for them, then the target's.
PredictedRows = Sequence[tuple[Array, Array]]
# The loss is convex, so restarts differ only by the noise of their batches, and a few are enough.
_RESTARTS = 4
_PLAN = Plan(400, {"source": 128, "target": 128}, learning_rate=0.05, rounds=1)


def disagreement_loss(logits: Tensor, predictions: Tensor) -> Tensor:
    """Each member's mean of softplus(o_y - mean of the other logits), with y the model's prediction."""
    predicted_logit = logits.gather(-1, predictions[..., None])[..., 0]
    return softplus(predicted_logit - (logits.sum(-1) - predicted_logit) / (logits.shape[-1] - 1)).mean(1)


class _Objective(Classifier):
    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        target = batch["target"]
        return super().forward(batch, step) + disagreement_loss(self.logits(target.x), target.y)


def fit_critic(rows: PredictedRows, classes: int, device: str, seed: int) -> Callable[[PredictedRows], float]:
    """Train several critics, and keep the one with the largest discrepancy R_T - R_S on the training rows.

    Returns:
        A function that measures that critic's discrepancy on other rows.
    """
    pooled = np.concatenate([x for x, _ in rows])
    mean, std = pooled.mean(axis=0), pooled.std(axis=0)

    def scaled(x: Array) -> Array:
        return ((x - mean) / np.where(std > 1e-9, std, 1.0)).astype(np.float32)

    @torch.no_grad()
    def discrepancy(critic: _Objective, on: PredictedRows) -> float:
        source, target = (
            np.mean(torch.cat([critic.logits(part)[0].argmax(-1) for part in chunks(scaled(x))]).numpy() != y)
            for x, y in on
        )
        return float(target - source)

    data = {name: Rows.of(scaled(x), y) for name, (x, y) in zip(("source", "target"), rows, strict=True)}
    with seeded(seed):
        critics = [_Objective(nn.Identity(), pooled.shape[1], classes) for _ in range(_RESTARTS)]
    members = [Member(critic, data, derive(seed, k)) for k, critic in enumerate(critics)]
    train(members, _PLAN, devices.resolve(device), "critic")
    return partial(discrepancy, max(critics, key=lambda critic: discrepancy(critic, rows)))
