"""Wasserstein-1 by its dual: a critic f, held near 1-Lipschitz by a gradient penalty (Gulrajani et al. 2017).

With z a random point between a source row and a target row, the critic minimises

    E_T f - E_S f + 10 E (|grad f(z)| - 1)^2

on half of the rows. On the other half, W1 is estimated as (E_S f - E_T f) / E |grad f(z)|.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shiftgauge.core import devices
from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.libraries import torch_turn
from shiftgauge.core.seeds import derive
from shiftgauge.core.types import Array
from shiftgauge.measures.samples import Samples, dense
from shiftgauge.methods.neural.network import ramp
from shiftgauge.training.batches import Batch, Rows, chunks
from shiftgauge.training.layers import has_statistics
from shiftgauge.training.loop import Member, seeded, train
from shiftgauge.training.networks import Body, head, mlp, own
from shiftgauge.training.objective import Objective, Plan
from shiftgauge.training.paper_networks import dcgan, pnu_mlp

_CRITICS: dict[str, Callable[..., Body]] = {
    "mlp": partial(mlp, dropout=0.0),
    "pnu_mlp": pnu_mlp,
    "dcgan": dcgan,
}
_PENALTY_WEIGHT = 10.0
# Ten times the published rate, which falls far short of W1 in a thousand steps.
_RATE = 1e-3
_BATCH = 64
_SLOPE_ROWS = 512


class _Critic(Objective):
    def __init__(self, body: nn.Module, width: int, steps: int) -> None:
        super().__init__(body)
        self.head = head(width, 1)
        self.warm_up = steps / 20

    def value(self, x: Tensor) -> Tensor:
        # By name, because a compiled body cannot be differentiated twice.
        return self.head(self.body.forward(x))[..., 0].float()

    def slope(self, source: Tensor, target: Tensor) -> Tensor:
        """The gradient's length at a random point between each pair of rows."""
        position = torch.rand(source.shape[1], *[1] * (source.ndim - 2), device=source.device)
        between = torch.lerp(source, target, position).requires_grad_()
        (gradient,) = torch.autograd.grad(self.value(between).sum(), between, create_graph=self.training)
        return gradient.flatten(2).norm(dim=-1)

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        source, target = batch["source"].x, batch["target"].x
        of_source, of_target = self.value(torch.cat([source, target], dim=1)).chunk(2, dim=1)
        penalty = (self.slope(source, target) - 1).square().mean(1)
        # At full strength from the start, the penalty would lock in whatever sign the slope began with.
        return of_target.mean(1) - of_source.mean(1) + _PENALTY_WEIGHT * ramp(step, self.warm_up) * penalty


@torch_turn()
def critic_distances(
    pairs: Sequence[Samples], seeds: Sequence[int], critic: Any, steps: int, device: str
) -> list[float]:
    """E_S f - E_T f on held-out rows, over f's mean slope there, for pairs of one shape trained together.

    The penalty is soft: a translation by W leaves a slope of 1 + W / 20, which the division takes out.
    """
    if isinstance(critic, nn.Module):
        if has_statistics(critic):
            raise InputError("A critic cannot have batch norm: its gradient penalty needs each row scored alone.")
        build: Callable[..., Body] = partial(own, module=critic)
    else:
        require_choice("critic", critic, _CRITICS)
        build = _CRITICS[critic]
    members, held_out = [], []
    for samples, seed in zip(pairs, seeds, strict=True):
        training, scored, scale = _standardised_halves(samples, seed)
        with seeded(derive(seed, "weights")):
            objective = _Critic(*build(samples.shape), steps)
        members.append(Member(objective, {"source": Rows.of(training[0]), "target": Rows.of(training[1])}, seed))
        held_out.append((objective, scored[0], scored[1], scale, seed))
    sizes = {"source": _BATCH, "target": _BATCH}
    plan = Plan(steps, sizes, _RATE, betas=(0.5, 0.9), rounds=1, graphs=isinstance(critic, str))
    train(members, plan, devices.resolve(device), "critic")
    return [_distance(*scored) for scored in held_out]


def _standardised_halves(samples: Samples, seed: int) -> tuple[list[Array], list[Array], float]:
    """Rows to fit and rows to score, centred and divided by one length; and that length, which restores W1's unit."""
    halves = [samples.take(*positions) for positions in samples.halves(seed)]
    pooled = dense(halves[0].pooled())
    centre = pooled.mean(axis=0)
    scale = float(np.sqrt(pooled.var(axis=0).sum())) or 1.0
    training, scored = (
        [
            ((dense(X) - centre) / scale).astype(np.float32, copy=False).reshape(-1, *samples.shape)
            for X in (half.source, half.target)
        ]
        for half in halves
    )
    return training, scored, scale


def _distance(critic: _Critic, source: Array, target: Array, scale: float, seed: int) -> float:
    """E_S f - E_T f over the mean slope of f, in the unit of the rows before they were divided by ``scale``."""
    with torch.no_grad():
        of_source, of_target = (
            float(torch.cat([critic.value(chunk) for chunk in chunks(x)], dim=1).mean()) for x in (source, target)
        )
    rows = min(len(source), len(target), _SLOPE_ROWS)
    with seeded(seed):
        slope = critic.slope(*(torch.as_tensor(x[None, :rows]) for x in (source, target)))
    return scale * max(of_source - of_target, 0.0) / max(float(slope.mean()), 1e-12)
