"""What a method gives the training loop: an objective, and a plan of steps, batch sizes and learning rates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from torch import Tensor, nn

from shiftgauge.training.batches import Batch, Rows

PATIENCE = 10


class Objective(nn.Module):
    """A loss together with every network that it trains, built for one member and then stacked.

    A setting that differs between members goes in a buffer of shape (1,), which stacks like a weight.
    """

    def __init__(self, body: nn.Module) -> None:
        super().__init__()
        self.body = body

    def forward(self, batch: Batch, step: Tensor) -> Tensor:
        """Each member's loss. It must not read a tensor's value, as it may be replayed as a CUDA graph."""
        raise NotImplementedError

    def between_rounds(self, data: Mapping[str, Rows], step: int) -> dict[str, float]:
        """Values for one member's history. It may also write pseudo-labels into ``data``.

        The loop calls it on each member alone, in eval mode, before each round and after the last.
        """
        return {}


@dataclass(frozen=True)
class Plan:
    """The settings that all members of a stack share.

    Attributes:
        batch_sizes: rows per step for each stream, by name.
        schedule: "inverse" is the rate times (1 + 0.001 step) ** -0.75.
        body_rate: the body's learning rate as a multiple of the heads'.
        graphs: whether the step may be captured as a CUDA graph, which a user's module may not allow.
        tolerance: if given, the run ends once ``PATIENCE`` rounds have not lowered the least loss by this much.
        checkpoint: a file that keeps the state after each round, and from which a stopped run goes on.
    """

    steps: int
    batch_sizes: Mapping[str, int]
    learning_rate: float = 3e-3
    weight_decay: float = 0.0
    optimiser: Literal["adamw", "amsgrad", "sgd"] = "adamw"
    betas: tuple[float, float] = (0.9, 0.999)
    schedule: Literal["cosine", "constant", "inverse"] = "cosine"
    body_rate: float = 1.0
    rounds: int = 10
    graphs: bool = True
    tolerance: float | None = None
    checkpoint: Path | None = None

    def has_converged(self, losses: Sequence[float]) -> bool:
        """Whether a run with these mean losses of its rounds should end before its last step."""
        if self.tolerance is None or len(losses) <= PATIENCE:
            return False
        return not min(losses[-PATIENCE:]) < min(losses[:-PATIENCE]) - self.tolerance

    def rate(self, step: int) -> float:
        """The learning rate at a step."""
        if self.schedule == "cosine":
            return self.learning_rate * (1 + math.cos(math.pi * step / self.steps)) / 2
        return self.learning_rate * ((1 + 0.001 * step) ** -0.75 if self.schedule == "inverse" else 1.0)
