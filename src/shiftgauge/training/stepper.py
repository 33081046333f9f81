"""One optimiser step, as fast as the device allows: fused, in mixed precision, replayed as a graph."""

import torch
from torch import Tensor

from shiftgauge.core.devices import has_bfloat16
from shiftgauge.training.batches import Batch, Part
from shiftgauge.training.layers import InTurn
from shiftgauge.training.objective import Objective, Plan
from shiftgauge.training.optimiser import Optimiser

# Below this many weights a member, casting to bfloat16 costs more than the faster products save.
_MIXED_PRECISION_FROM = 250_000
# Compiling takes some 15 s and about halves a step's time. This many weight updates take 30 s on an H100.
_COMPILE_FROM = 3e11
_STEPS_BEFORE_CAPTURE = 3


class Stepper:
    """Trains a stack of members on one batch at a time."""

    def __init__(self, objective: Objective, members: int, plan: Plan, device: torch.device) -> None:
        self.objective, self.plan, self.device = objective, plan, device
        weights = sum(parameter.numel() for parameter in objective.parameters())
        cuda = device.type == "cuda"
        self.mixed = has_bfloat16(device) and weights / members >= _MIXED_PRECISION_FROM
        self.wants_graph = cuda and plan.graphs
        self.step = torch.zeros((), device=device)
        self.optimiser = Optimiser(objective, plan, device, captured=self.wants_graph)
        stacked = not any(isinstance(layer, InTurn) for layer in objective.modules())
        if cuda and stacked and members > 1 and weights * plan.steps >= _COMPILE_FROM:
            objective.body.compile(dynamic=False)
        self._eager_steps = 0
        self._graph: tuple[torch.cuda.CUDAGraph, Batch, Tensor] | None = None

    def __call__(self, batch: Batch, step: int) -> Tensor:
        """Take one step and return each member's loss."""
        self.step.fill_(step)
        self.optimiser.schedule(step)
        if not self.wants_graph:
            return self._descend(batch)
        if self._eager_steps < _STEPS_BEFORE_CAPTURE:
            return self._warm_up(batch)
        if self._graph is None:
            self._graph = self._capture(batch)
        graph, static, loss = self._graph
        for name, part in batch.items():
            for kept, new in zip(static[name], part, strict=True):
                kept.copy_(new)
        graph.replay()
        return loss

    def _descend(self, batch: Batch) -> Tensor:
        self.optimiser.forget_gradients()
        # No cache of cast weights: some versions of torch would reuse a cast that was made without gradient.
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed, cache_enabled=False):
            loss = self.objective(batch, self.step)
        loss.sum().backward()  # A sum, so that each member gets the gradient it would get alone.
        self.optimiser.step()
        return loss.detach()

    def _warm_up(self, batch: Batch) -> Tensor:
        """A real step on a side stream, which CUDA asks for before a capture."""
        self._eager_steps += 1
        main, side = torch.cuda.current_stream(self.device), torch.cuda.Stream(self.device)
        side.wait_stream(main)
        with torch.cuda.stream(side):
            loss = self._descend(batch)
        main.wait_stream(side)
        return loss

    def _capture(self, batch: Batch) -> tuple[torch.cuda.CUDAGraph, Batch, Tensor]:
        static = {name: Part(*(tensor.clone() for tensor in part)) for name, part in batch.items()}
        graph = torch.cuda.CUDAGraph()
        self.optimiser.forget_gradients()
        with torch.cuda.device(self.device), torch.cuda.graph(graph):
            return graph, static, self._descend(static)
