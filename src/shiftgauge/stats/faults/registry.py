"""The kinds of fault. A new one of a single column is a file with a function ``candidates``, and an entry here.

Each kind's number is its probability, given that a column is broken. A kind that does not apply to a column leaves its
share unused. Those with none are no faults, and only imitate them.
"""

from collections.abc import Callable, Mapping

from shiftgauge.stats.faults import (
    cut,
    detached,
    drift,
    emptied,
    frozen,
    mixed_units,
    new_categories,
    offset,
    recoded,
    selection,
    slide,
    unit,
)
from shiftgauge.stats.faults.base import Candidates
from shiftgauge.stats.faults.cells import Cells

KINDS: Mapping[Callable[[Cells], Candidates | None], float] = {
    offset.candidates: 0.2,
    unit.candidates: 0.25,
    mixed_units.candidates: 0.02,
    frozen.candidates: 0.2,
    emptied.candidates: 0.15,
    recoded.candidates: 0.2,
    new_categories.candidates: 0.05,
    detached.candidates: 0.1,
    drift.candidates: 0.0,
    cut.candidates: 0.0,
    selection.candidates: 0.0,
    slide.candidates: 0.0,
}
# The two kinds that take a second column.
IN_A_SEGMENT, SWAPPED = 0.1, 0.1
