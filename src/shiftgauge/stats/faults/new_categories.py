"""Categories that the source lacks have taken the place of its own, and nothing shows which stands for which."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.data.notation.words import listed
from shiftgauge.stats.faults.base import Candidates, Kind
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.filled import Filled, filled_at_random


@dataclass(frozen=True, eq=False)
class NewCategories(Filled):
    """Its values are the new categories, the commonest first."""

    @property
    def kind(self) -> Kind:
        return "new_categories"

    def describe(self) -> str:
        names = listed([self.column.levels[int(code)] for code in self.values], 3)
        return f"has categories that the source lacks in {self.after:.0%} of the target's rows: {names}"


def candidates(cells: Cells) -> Candidates | None:
    """Every new category. A lone one with a name is a frozen value."""
    if cells.column.kind != "category":
        return None
    before, after = cells.expected.sum(axis=1)[:-1], cells.observed.sum(axis=1)[:-1]
    is_new = (before == 0) & (after > 0)
    is_new[-1] = after[-1] > 2 * before[-1]  # The pooled categories, which in a monitor hold every new one.
    new = np.flatnonzero(is_new)[np.argsort(-after[is_new], kind="stable")]
    return filled_at_random(NewCategories, cells, new.astype(float)) if len(new) > 1 or is_new[-1] else None
