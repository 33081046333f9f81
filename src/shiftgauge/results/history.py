"""What ``monitor`` returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from shiftgauge.belief.verdict import Verdict
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.task import CLASSIFICATION, TaskName
from shiftgauge.results.base import Reportable

if TYPE_CHECKING:
    from shiftgauge.diagnosis.causes.split import Cause
    from shiftgauge.diagnosis.faults.fault import Fault
    from shiftgauge.diagnosis.segments.measure import Segment

_FIGURES = "source", "estimate", "low", "high", "drop", "forecast", "forecast_low", "forecast_high", "realised"


@dataclass(frozen=True)
class Window:
    """One period, or one count of rows. With too few rows it has no verdict and no estimates."""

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


@dataclass(frozen=True)
class Incident:
    """A run of windows in which the model was harmed, or rows or labels fell short. Windows go by their position."""

    kind: Literal["harmful", "rows", "labels"]
    start: Any
    end: Any
    first_window: int
    alert_window: int
    last_window: int
    message: str


@dataclass(frozen=True)
class TrackRecord:
    """How forecasts of the metric, from labels ``lead`` windows old, did on the newest labelled windows."""

    windows: int
    lead: int
    error: float
    bias: float
    held: int


@dataclass(frozen=True, eq=False)
class History(Reportable):
    """What ``monitor`` found. The verdict is that of the newest window that has one.

    Example:
        >>> import numpy as np
        >>> import shiftgauge as sg
        >>> X = np.random.default_rng(0).normal(size=(600, 2))
        >>> y = np.where(X[:, 0] > 0, "yes", "no")
        >>> history = sg.monitor((X[:200], y[:200]), X[200:], every=200, effort="fast", quiet=True)
        >>> [window.rows for window in history.windows], history.incidents
        ([200, 200], ())
    """

    verdict: Verdict | None
    reason: str
    metric: str
    tolerance: float
    positive: Any
    every: str
    timezone: str | None
    source_metrics: dict[str, Estimate]
    incidents: tuple[Incident, ...]
    track_record: TrackRecord | None
    windows: tuple[Window, ...] = field(repr=False)
    model_name: str
    source_name: str
    target_name: str
    source_rows: int
    target_rows: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    # Each metric on the source, for its title and its format; and the change that the tolerance allows.
    _metrics: dict[str, MetricEstimate] = field(repr=False)
    _allowed: float = field(repr=False)
    task: TaskName = CLASSIFICATION
    _inputs: tuple[Path, ...] = field(default=(), repr=False, compare=False)

    def to_frame(self) -> pd.DataFrame:
        """A row for each window and metric, with the same columns and types whatever is known.

        Example:
            >>> import numpy as np
            >>> import shiftgauge as sg
            >>> X = np.random.default_rng(0).normal(size=(600, 2))
            >>> y = np.where(X[:, 0] > 0, "yes", "no")
            >>> history = sg.monitor((X[:200], y[:200]), X[200:], every=200, effort="fast", quiet=True)
            >>> history.to_frame().query("metric == 'accuracy'")[["window", "first_row", "rows"]].to_numpy().tolist()
            [[0, 0, 200], [1, 200, 200]]
        """
        harmful = [each for each in self.incidents if each.kind == "harmful"]
        incident = {t: n for n, each in enumerate(harmful) for t in range(each.first_window, each.last_window + 1)}
        about = pd.DataFrame(
            {
                "dataset": pd.array([self.target_name] * len(self.windows), "string"),
                "window": np.arange(len(self.windows)),
                **{name: [getattr(w, name) for w in self.windows] for name in ("start", "end", "partial", "first_row")},
                **{name: [getattr(w, name) for w in self.windows] for name in ("rows", "labelled_rows")},
                "labelled_share": [w.labelled_rows / w.rows if w.rows else np.nan for w in self.windows],
                "verdict": pd.array([w.verdict for w in self.windows], "string"),
                "incident": pd.array([incident.get(t) for t in range(len(self.windows))], "Int64"),
                "faults": pd.array(["; ".join(f.column for f in w.faults) or None for w in self.windows], "string"),
            }
        )
        names = list(self.source_metrics)
        figures = np.array([self._figures(w, name) for w in self.windows for name in names], float)
        frame = about.loc[about.index.repeat(len(names))].reset_index(drop=True)
        frame["metric"] = pd.array(names * len(self.windows), "string")
        return frame.join(pd.DataFrame(figures.reshape(-1, len(_FIGURES)), columns=_FIGURES))

    def _figures(self, window: Window, name: str) -> list[float | None]:
        """A window's values of one metric, in the order of ``_FIGURES``."""
        realised = window.realised.get(name)
        metric = window.metrics.get(name)
        if metric is None:
            return [self.source_metrics[name].value, *[None] * 7, realised]
        estimate, forecast = metric.target, window.forecast[name]
        return [
            *(metric.source.value, estimate.value, estimate.low, estimate.high, metric.drop.value),
            *(forecast.value, forecast.low, forecast.high, realised),
        ]
