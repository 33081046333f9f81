"""A change, and what it costs by itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["column", "class_shares", "answers", "weights", "unfamiliar", "labelling_rule", "unexplained"]


@dataclass(frozen=True)
class Part:
    """One possible cause. A monitor's state holds these fields.

    Attributes:
        claim: how much of the change cannot be measured, from 0 to 1. So much of what the parts leave could be its own.
    """

    kind: Kind
    message: str
    cost: float
    variance: float
    claim: float = 0.0
    columns: Sequence[str] = ()
