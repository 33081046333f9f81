"""Each member's own rows, and batches drawn from them for all members at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array

_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Rows:
    """One member's rows of one stream.

    Attributes:
        x: an array; or, for rows too large to hold, anything with ``len`` whose ``[positions]`` is an array.
        y: class codes, or numbers. In a target stream they are -1, until an objective writes pseudo-labels there.
        domain: which source each row is from. Sources are drawn equally often, whatever their size.
        weight: each row's probability of being drawn, which overrides that equality.
    """

    x: Any
    y: Array
    domain: Array
    weight: Array | None = None

    @classmethod
    def of(cls, x: Any, y: Array | None = None, domain: Array | None = None) -> "Rows":
        """Rows from ``x``: unlabelled unless ``y`` is given, and from one source unless ``domain`` is."""
        return cls(x, np.full(len(x), -1) if y is None else y, np.zeros(len(x), int) if domain is None else domain)

    def weighted(self, weights: Array | None, shares: Array | None) -> "Rows":
        """A copy whose rows are drawn in proportion to ``weights``, and whose classes at the prevalences ``shares``.

        The sources that have a class supply it equally.
        """
        if weights is None and shares is None:
            return self
        weights = np.ones(len(self.y)) if weights is None else weights
        y = np.zeros(len(self.y), int) if shares is None else self.y
        totals = np.zeros((self.domain.max() + 1, y.max() + 1))
        np.add.at(totals, (self.domain, y), weights)
        drawn = (
            (1 if shares is None else shares[y])
            * weights
            / totals[self.domain, y]
            / np.count_nonzero(totals, axis=0)[y]
        )
        return replace(self, weight=drawn / drawn.sum())

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Positions of ``count`` rows: whole shuffles where all are alike, so that rows are used evenly."""
        n = len(self.y)
        sizes = np.bincount(self.domain)
        if self.weight is not None:
            return rng.choice(n, count, p=self.weight)
        if np.count_nonzero(sizes) > 1:
            return rng.choice(n, count, p=1 / (sizes[self.domain] * np.count_nonzero(sizes)))
        shuffles = rng.permuted(np.tile(np.arange(n), (count // n, 1)), axis=1)
        return np.concatenate([shuffles.ravel(), rng.choice(n, count % n, replace=False)])


class Part(NamedTuple):
    """One stream's share of a batch. Each tensor leads with (members, rows)."""

    x: Tensor
    y: Tensor
    domain: Tensor


Batch = dict[str, Part]


class Stream:
    """All members' rows of one stream, held on the device. An array that members share is held once."""

    def __init__(self, name: str, members: Sequence[Rows], seeds: Sequence[int], device: torch.device) -> None:
        self.name, self.members, self.seeds, self.device = name, members, seeds, device
        self.pool: Tensor | None = None
        if all(isinstance(rows.x, np.ndarray) for rows in members):
            distinct = {id(rows.x): rows.x for rows in members}
            starts = dict(zip(distinct, np.cumsum([0, *map(len, distinct.values())]), strict=False))
            self.starts = torch.tensor([[starts[id(rows.x)]] for rows in members], device=device)
            self.pool = torch.cat([torch.tensor(x, device=device) for x in distinct.values()])

    def parts(self, first_step: int, steps: int, size: int) -> Iterator[Part]:
        """A part for each of the next steps. What a member draws depends on its seed and the step alone."""
        drawn = [
            rows.draw(steps * size, generator(seed, self.name, first_step)).reshape(steps, size)
            for rows, seed in zip(self.members, self.seeds, strict=True)
        ]
        pairs = list(zip(self.members, drawn, strict=True))
        y = self._tensor([rows.y[indices] for rows, indices in pairs])
        domain = self._tensor([rows.domain[indices] for rows, indices in pairs])
        if self.pool is None:
            for step in range(steps):
                x = torch.stack([torch.as_tensor(rows.x[indices[step]]) for rows, indices in pairs])
                yield Part(x.to(self.device, non_blocking=True), y[step], domain[step])
        else:
            positions = self._tensor(drawn) + self.starts
            for step in range(steps):
                yield Part(self.pool[positions[step]], y[step], domain[step])

    def _tensor(self, per_member: list[Array]) -> Tensor:
        is_regression = per_member[0].dtype.kind == "f"
        stacked = np.stack(per_member, axis=1, dtype=np.float32 if is_regression else np.int32)
        return torch.from_numpy(stacked).to(self.device).to(torch.float32 if is_regression else torch.int64)


def chunks(x: Any, device: torch.device | str = "cpu", rows: Array | None = None) -> Iterator[Tensor]:
    """The rows of ``x`` in order, as near-equal one-member batches of bounded size."""
    rows = np.arange(len(x)) if rows is None else rows
    size = int(np.clip(_CHUNK_CELLS // max(1, np.prod(x.shape[1:])), 64, 8192))
    for positions in np.array_split(rows, max(1, math.ceil(len(rows) / size))):
        yield torch.as_tensor(x[positions], device=device)[None]
