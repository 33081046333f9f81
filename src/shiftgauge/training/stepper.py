"""One optimiser step, as fast as the device allows: fused, in mixed precision, compiled, replayed as a graph."""

import copy

import torch
from torch import Tensor

from shiftgauge.core import notes
from shiftgauge.core.devices import first_line, has_bfloat16
from shiftgauge.training.batches import Batch
from shiftgauge.training.layers import runs_in_turn
from shiftgauge.training.objective import Objective, Plan
from shiftgauge.training.optimiser import Optimiser
from shiftgauge.training.replay import Replay

# Below this many weights a member, casting to bfloat16 costs more than the faster products save.
_MIXED_PRECISION_FROM = 250_000
# Compiling takes some 15 s and about halves a step's time. This many weight updates take 30 s on an H100.
_COMPILE_FROM = {"cuda": 3e11, "cpu": float("inf")}


class Stepper:
    """Trains a stack of members on one batch at a time."""

    def __init__(self, objective: Objective, members: int, plan: Plan, device: torch.device) -> None:
        self.objective, self.plan, self.device = objective, plan, device
        weights = sum(parameter.numel() for parameter in objective.parameters())
        self.mixed = has_bfloat16(device) and weights / members >= _MIXED_PRECISION_FROM
        self.replay = Replay(device) if device.type == "cuda" and plan.graphs else None
        self.step = torch.zeros((), device=device)
        self.optimiser = Optimiser(objective, plan, device, captured=self.replay is not None)
        stacked = members > 1 and not runs_in_turn(objective)
        self._to_compile = stacked and weights * plan.steps >= _COMPILE_FROM[device.type]

    def __call__(self, batch: Batch, step: int) -> Tensor:
        """Take one step and return each member's loss."""
        self.step.fill_(step)
        self.optimiser.schedule(step)
        return self._take_step(batch) if self.replay is None else self.replay(self._take_step, batch)

    def _take_step(self, batch: Batch) -> Tensor:
        loss = self._compile_and_differentiate(batch) if self._to_compile else self._gradients(batch)
        self.optimiser.step()
        return loss

    def _compile_and_differentiate(self, batch: Batch) -> Tensor:
        """Compile the body and take the first gradients. Without Triton and a C compiler, it stays uncompiled."""
        self._to_compile = False
        body = self.objective.body
        try:
            self.objective.body = copy.copy(body)  # The same layers, so that the plain body is still there.
            self.objective.body.compile(dynamic=False)
            return self._gradients(batch)
        except torch.OutOfMemoryError:
            raise
        except Exception as error:  # The compiler's errors have no common type.
            notes.warn(f"The networks could not be compiled ({first_line(error)}), so they train more slowly.")
        self.objective.body = body
        return self._gradients(batch)

    def _gradients(self, batch: Batch) -> Tensor:
        self.optimiser.zero_grad()
        # No cache of cast weights: some versions of torch would reuse a cast that was made without gradient.
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed, cache_enabled=False):
            loss = self.objective(batch, self.step)
        loss.sum().backward()  # A sum, so that each member gets the gradient it would get alone.
        return loss.detach()
