"""What each effort level means for the number of rows used and the size of each learner."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from shiftgauge.core import devices
from shiftgauge.core.errors import require_choice
from shiftgauge.core.seeds import derive
from shiftgauge.core.types import Matrix
from shiftgauge.methods.base import Learner


class Effort(NamedTuple):
    """The most rows and cells of a domain that are fitted to, a network's steps, and the budget of trees."""

    rows: int
    cells: int
    steps: int
    trees: int


EFFORTS = {
    "fast": Effort(rows=5_000, cells=1_000_000, steps=80, trees=120),
    "standard": Effort(rows=30_000, cells=4_000_000, steps=250, trees=300),
    "thorough": Effort(rows=300_000, cells=60_000_000, steps=1_000, trees=1_200),
}


@dataclass(frozen=True)
class Settings:
    """The effort level, seed and device of one call."""

    effort: str
    seed: int
    device: str

    def __post_init__(self) -> None:
        require_choice("effort", self.effort, EFFORTS)
        derive(self.seed)
        devices.check(self.device)

    def most_rows(self, X: Matrix) -> int:
        """The most rows to fit to, given the width of the rows in ``X``."""
        effort = EFFORTS[self.effort]
        cells = 4 * X.nnz / X.shape[0] if sparse.issparse(X) else X.shape[1]
        return int(np.clip(effort.cells / max(cells, 1), effort.rows / 4, effort.rows))

    def learner(self, kind: type[Learner], rows: int, *purpose: str | int, **options: Any) -> Learner:
        """A learner sized for this effort and this many source rows, with a seed of its own."""
        effort = EFFORTS[self.effort]
        shared = {
            "steps": effort.steps * int(np.clip(rows // 5_000, 1, 3)),
            "trees": effort.trees,
            "seed": derive(self.seed, *purpose),
            "device": self.device,
        }
        learner = kind()
        accepted = {name: value for name, value in shared.items() if name in learner.get_params()}
        # An estimator that names no device of its own runs where the call does.
        options = {name: value for name, value in options.items() if name != "device" or value != "auto"}
        return learner.set_params(**accepted | options)
