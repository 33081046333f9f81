"""What ``audit`` returns."""

from dataclasses import dataclass

from shiftgauge.core.estimate import Estimate
from shiftgauge.results.base import Result


@dataclass(frozen=True, eq=False)
class Audit(Result):
    """The accuracy, over all the target's rows, of the model that a sheet was drawn for.

    Attributes:
        drawn_rows: the rows that the sheet had when it was drawn: labelled, blank and missing together.
        blank_rows: still in the sheet, without a label.
        missing_rows: deleted from the sheet.
    """

    accuracy: Estimate
    target_rows: int
    drawn_rows: int
    labelled_rows: int
    blank_rows: int
    missing_rows: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
