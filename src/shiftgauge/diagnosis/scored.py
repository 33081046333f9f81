"""The rows behind a result."""

from collections.abc import Callable
from dataclasses import dataclass

from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.encode.schema import Schema


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows behind a result, kept for its report and its audit sheet.

    Attributes:
        source: the pooled source rows that were used.
        target: every target row, in order.
        predicted: the model's class code for each target row.
        belief: the partners' class probabilities for each target row, float32.
        predict: the model's class codes for any rows, or None for a prediction column.
        reads_raw: whether ``predict`` reads a domain's ``raw``; otherwise it reads ``X``.
    """

    schema: Schema
    source: LabelledDomain
    target: Domain
    predicted: Array
    belief: Array
    predict: Callable[[Domain], Array] | None
    reads_raw: bool
    seed: int
