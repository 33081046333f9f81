"""How many rows, labels and draws the estimator works with, by effort."""

from dataclasses import dataclass

import numpy as np

_FEWEST_ROWS, _FEWEST_LABELS = 1000, 500


@dataclass(frozen=True)
class Budget:
    """Work grows with the rows times the classes, so the limits are in such cells. A number counts as two classes.

    Attributes:
        cells: of the rows that labels are drawn for, and of the source rows that are bootstrapped.
        label_cells: of the labelled rows that the parameters are fitted to.
        draws: labellings, of which two in a row share their parameters.
        window_rows: the rows of a monitor's window whose features are looked at. Its reference keeps twice as many.
    """

    rows: int
    cells: int
    label_cells: int
    draws: int
    window_rows: int

    def most_rows(self, classes: int) -> int:
        """How many rows labels are drawn for."""
        return int(np.clip(self.cells // max(classes, 2), min(_FEWEST_ROWS, self.rows), self.rows))

    def most_labels(self, classes: int) -> int:
        """How many labels the parameters are fitted to. Every other label still counts as itself in the metrics."""
        return max(self.label_cells // max(classes, 2), _FEWEST_LABELS)


BUDGETS = {
    "fast": Budget(rows=5000, cells=100_000, label_cells=4000, draws=256, window_rows=500),
    "standard": Budget(rows=10_000, cells=100_000, label_cells=4000, draws=512, window_rows=1000),
    "thorough": Budget(rows=30_000, cells=400_000, label_cells=12_000, draws=1024, window_rows=5000),
}
