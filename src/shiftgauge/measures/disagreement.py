"""Dis2's critic: a linear classifier that follows a model on the source and contradicts it on the target."""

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

# The source's rows with the model's answers for them, then the target's.
Answered = Sequence[tuple[Array, Array]]
# The loss is convex, so restarts differ only by the noise of their batches, and a few are enough.
_RESTARTS = 4
_PLAN = Plan(400, {"source": 128, "target": 128}, learning_rate=0.05, rounds=1)


def disagreement_loss(logits: Tensor, predictions: Tensor) -> Tensor:
    """Each member's mean of softplus(o_y - mean of the other logits), with y the model's answer."""
    chosen = logits.gather(-1, predictions[..., None])[..., 0]
    return softplus(chosen - (logits.sum(-1) - chosen) / (logits.shape[-1] - 1)).mean(1)


class _Objective(Classifier):
    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        target = batch["target"]
        return super().forward(batch, step) + disagreement_loss(self.logits(target.x), target.y)


def most_contrary(rows: Answered, classes: int, device: str, seed: int) -> Callable[[Answered], float]:
    """Train critics on the rows; return the bracket R_T - R_S of the best, as a function of other rows."""
    pooled = np.concatenate([x for x, _ in rows])
    centre, spread = pooled.mean(axis=0), pooled.std(axis=0)

    def scaled(x: Array) -> Array:
        return ((x - centre) / np.where(spread > 1e-9, spread, 1.0)).astype(np.float32)

    @torch.no_grad()
    def bracket(critic: _Objective, on: Answered) -> float:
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
    return partial(bracket, max(critics, key=lambda critic: bracket(critic, rows)))
