"""The rows on which two models differ: by what each predicts, and some examples."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, weights_of
from shiftgauge.data.encode.schema import Schema
from shiftgauge.diagnosis.details import Example, example_of
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.labels import labelled, unseen
from shiftgauge.tasks.registry import task_of

_KINDS, _EXAMPLES = 8, 6


class DisputeKind(NamedTuple):
    """The rows that get these two classes: their share, and of the labelled ones how many each model gets right."""

    predicted: tuple[Any, Any]
    share: float
    labelled: int
    right: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Disputes:
    """Two models on a target. ``y`` has an entry for every row."""

    schema: Schema
    target: Domain
    pair: tuple[Predictions, Predictions]
    y: Array
    seed: int

    @property
    def kinds(self) -> list[DisputeKind]:
        """The commonest first. Numbers have none."""
        first, second = (each.values for each in self.pair)
        if self.pair[0].kind != "category":
            return []
        weights = weights_of(self.target)
        columns = {"share": weights / weights.sum(), "labelled": labelled(self.y)}
        frame = pd.DataFrame(columns | {"first": self.y == first, "second": self.y == second})
        sums = frame.groupby([first, second]).sum().sort_values("share", ascending=False, kind="stable")
        classes = self.schema.classes.tolist()
        return [
            DisputeKind((classes[a], classes[b]), share, int(count), (int(one), int(other)))
            for (a, b), share, count, one, other in sums.itertuples()
            if a != b
        ][:_KINDS]

    @property
    def examples(self) -> list[tuple[Example, Any]]:
        """Drawn in proportion to how far the two differ, those with a label first, and each with that label or None."""
        sizes = task_of(self.schema).losses(*(each.values for each in self.pair)) * weights_of(self.target)
        rows = np.flatnonzero(sizes)
        is_known = labelled(self.y[rows]) & ~unseen(self.y[rows])
        waits = generator(self.seed, "disputes").exponential(size=len(rows)) / sizes[rows]
        chosen = np.lexsort([waits, ~is_known])[:_EXAMPLES]
        found = []
        for row, known in zip(rows[chosen].tolist(), is_known[chosen], strict=True):
            first, second = (self._named(each.values, row) for each in self.pair)
            label = self._named(self.y, row) if known else None
            found.append((example_of(self.schema, self.target, row, first, second), label))
        return found

    def _named(self, y: Array, row: int) -> Any:
        return self.schema.labels(y[[row]]).tolist()[0]
