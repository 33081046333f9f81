"""What a diagnosis is of."""

from collections.abc import Callable
from dataclasses import dataclass

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Ruler


@dataclass(frozen=True, eq=False)
class Subject:
    """A model, a metric and two domains, for one assessment or one window.

    Attributes:
        on_source, on_target: the model's outputs for the reference's held-out rows and the compared target rows.
        respond: its answers for raw rows, if it came fitted and can be called.
        written: whether the outputs came as columns, so that something else than the rows may have changed them.
        labelled: the positions of target rows that have labels, and those labels, if any have.
        shares: the classes' shares of the target, if evidence has set them.
        foreign: the share of the labels that are of a class that the source lacks.
    """

    comparison: Comparison
    ruler: Ruler
    on_source: Predictions
    on_target: Predictions
    respond: Callable[[Domain], Predictions] | None
    written: bool
    shift_p_value: float
    labelled: tuple[Array, Array] | None = None
    shares: Array | None = None
    foreign: float = 0.0
