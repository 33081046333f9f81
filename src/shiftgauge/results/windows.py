"""The windows and incidents of a history."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from shiftgauge.belief.verdict import Verdict
from shiftgauge.core.estimate import Estimate, MetricEstimate

if TYPE_CHECKING:
    from shiftgauge.belief.guards import GuardVerdict
    from shiftgauge.diagnosis.causes.split import Cause
    from shiftgauge.diagnosis.faults.fault import Fault
    from shiftgauge.diagnosis.risk.review import RiskReview
    from shiftgauge.diagnosis.segments.measure import Segment

IncidentKind = Literal["harmful", "fault", "rows", "labels"]


@dataclass(frozen=True)
class Statement:
    """What a run said of a window: the verdict, and the leading metric's estimate from the rows and labels so far."""

    at: pd.Timestamp
    verdict: Verdict
    metric: str
    estimate: Estimate
    rows: int
    labelled_rows: int


@dataclass(frozen=True)
class Window:
    """One period, or one count of rows. With too few rows it has no verdict and no estimates.

    Attributes:
        model_number: the place of its model in the history's ``models``.
        pooled_rows: if it is judged together with its neighbours, how many rows they have in all.
        said: in a state, the first verdict that it was given, and each one that was another than the last.
    """

    start: Any
    end: Any
    first_row: int
    rows: int
    labelled_rows: int
    partial: bool
    verdict: Verdict | None
    reason: str
    metrics: dict[str, MetricEstimate]
    forecast: dict[str, Estimate]
    realised: dict[str, float | None]
    unknown: dict[str, str]
    faults: tuple["Fault", ...]
    moved: dict[str, float]
    shift_p_value: float | None
    causes: tuple["Cause", ...] = ()
    segments: tuple["Segment", ...] = ()
    by: tuple["Segment", ...] = ()
    unfamiliar_share: float | None = None
    guards: tuple["GuardVerdict", ...] = ()
    model_number: int = 0
    pooled_rows: int | None = None
    said: tuple[Statement, ...] = ()
    risk: "RiskReview | None" = field(default=None, repr=False)


@dataclass(frozen=True)
class Incident:
    """A run of windows with harm, with a fault, or with too few rows or labels. Windows go by their position.

    Attributes:
        columns: those whose fault it is about.
        model_number: None if it is about the rows or the labels.
        id: it is counted from 1, and never changes in a state.
        raised_at: in a state, the time of the run that first raised it.
    """

    kind: IncidentKind
    start: Any
    end: Any
    first_window: int
    alert_window: int
    last_window: int
    message: str
    columns: tuple[str, ...] = ()
    model_number: int | None = None
    id: int = 0
    raised_at: pd.Timestamp | None = None
