"""Fused SGD and AdamW, through torch's functions.

torch's optimiser classes import its compiler, which is slow to load: see benchmarks/library_versions.py.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from shiftgauge.training.objective import Objective, Plan

_MOMENTS = {"sgd": ("first",), "adamw": ("first", "second"), "amsgrad": ("first", "second", "largest")}


@dataclass(eq=False)
class _Group:
    rate_factor: float
    rate: Tensor | float
    weights: dict[str, Tensor]


class Optimiser:
    """Updates an objective's weights from their gradients.

    Attributes:
        state: each weight's moments and step count, as "weight name/moment name".
    """

    def __init__(self, objective: Objective, plan: Plan, device: torch.device, *, captured: bool) -> None:
        self.plan, self.captured = plan, captured
        self.state: dict[str, Tensor] = {}
        self._groups: dict[float, _Group] = {}
        for name, weight in objective.named_parameters():
            if weight.requires_grad:
                rate_factor = plan.body_rate if name.startswith("body.") else 1.0
                # A graph replays with the rate it was captured with, unless the rate lives in a tensor.
                group = _Group(rate_factor, torch.zeros((), device=device) if captured else 0.0, {})
                self._groups.setdefault(rate_factor, group).weights[name] = weight
                self.state |= {f"{name}/{moment}": torch.zeros_like(weight) for moment in _MOMENTS[plan.optimiser]}
                self.state[f"{name}/step"] = torch.zeros((), device=device)

    def schedule(self, step: int) -> None:
        """Set the learning rates for this step."""
        for group in self._groups.values():
            rate = self.plan.rate(step) * group.rate_factor
            group.rate = group.rate.fill_(rate) if isinstance(group.rate, Tensor) else rate

    def zero_grad(self) -> None:
        """Drop the last step's gradients."""
        for group in self._groups.values():
            for weight in group.weights.values():
                weight.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Move every weight that has a gradient."""
        plan = self.plan
        for group in self._groups.values():
            gradients = {name: weight.grad for name, weight in group.weights.items() if weight.grad is not None}
            first, second, largest, steps = (
                [self.state[key] for name in gradients if (key := f"{name}/{moment}") in self.state]
                for moment in (*_MOMENTS["amsgrad"], "step")
            )
            tensors = [group.weights[name] for name in gradients], list(gradients.values())
            shared: dict = {"fused": True, "lr": group.rate, "weight_decay": plan.weight_decay, "maximize": False}
            if plan.optimiser == "sgd":
                sgd(*tensors, list(first), momentum=0.9, dampening=0.0, nesterov=True, **shared)
            else:
                shared |= {"beta1": plan.betas[0], "beta2": plan.betas[1], "eps": 1e-8, "amsgrad": bool(largest)}
                adamw(*tensors, first, second, largest, steps, capturable=self.captured, **shared)

    def flush_tiny_moments(self) -> None:
        """Zero the momentum of dead units before it decays into denormals, on which processors are slow."""
        for key, moment in self.state.items():
            if key.endswith("/first") and moment.is_cpu:
                moment.masked_fill_(moment.abs() < 1e-20, 0.0)
