"""The rows behind a result."""

from collections.abc import Callable
from dataclasses import dataclass

from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.encode.schema import Schema


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows behind a result, kept for its report and its audit sheet.

    Attributes:
        source: the pooled source rows that were used.
        target: every target row, in order.
        predicted: the model's class code or number for each target row.
        believe: gives each target row's class probabilities, or its expected number and the standard deviation of
            that. They are worked out only if they are wanted.
        predict: the model's class codes or numbers for any rows, or None for a prediction column.
        reads_raw: whether ``predict`` reads a domain's ``raw``; otherwise it reads ``X``.
        on_source: the model's predictions for source rows, if it has any.
    """

    schema: Schema
    source: LabelledDomain
    target: Domain
    predicted: Array
    believe: Callable[[], Array]
    predict: Callable[[Domain], Array] | None
    reads_raw: bool
    seed: int
    on_source: Array | None = None

    @cached_property
    def belief(self) -> Array:
        """What ``believe`` gives."""
        return self.believe()
