"""What there is to say of one source, whatever the task."""

from dataclasses import dataclass, field
from typing import Any

from shiftgauge.core.estimate import Estimate


@dataclass(frozen=True)
class Standing:
    """A source's score, where lower is better, and its condition.

    Attributes:
        unfit: whether it must go after every source that is not.
        flags: a sentence for each flag that applies.
        own: the fields of a ``RankedSource`` that depend on the task.
    """

    score: Estimate
    discrepancy: float | None
    unfit: bool
    flags: dict[str, str]
    own: dict[str, Any] = field(default_factory=dict)
