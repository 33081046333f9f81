"""What a run shows of a model. It is kept in the state, so that a run with nothing new works nothing out again."""

from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from shiftgauge.fleet.settings import Watched

Stage = Literal["open", "closed", "withdrawn"]


class Figures(Struct, frozen=True):
    """One metric in the window that has the verdict; but ``realised`` in the newest that has labels."""

    source: float
    estimate: float | None
    low: float | None
    high: float | None
    drop: float | None
    realised: float | None


class Notice(Struct, frozen=True):
    """An incident as it now stands, in words.

    Attributes:
        key: it is another incident if this differs, even after its state has begun again.
        summary: a few words, for a list.
        body: what, since when, the cost and the repair.
    """

    key: str
    id: int
    kind: str
    stage: Stage
    summary: str
    body: str


class Trend(Struct, frozen=True):
    """The leading metric in the newest windows, and the values at which its tolerance ends."""

    values: list[float | None]
    harmful: list[bool]
    limits: list[float]


class Status(Struct, frozen=True):
    """Times are seconds since 1970.

    Attributes:
        figure: the leading metric's estimate beside the source's, in words.
        severity: its drop, as a share of what is allowed.
        newest_row: the time of the newest row, or without times that of the last run which read new ones.
        window_seconds: how long a window lasts, if the log has times.
        faults: the kind of each broken column in the window that has the verdict.
    """

    verdict: str | None
    headline: str
    metric: str
    title: str
    figure: str
    severity: float
    metrics: dict[str, Figures]
    trend: Trend
    incidents: list[Notice]
    newest_row: float | None
    window_end: float | None
    window_seconds: float | None
    rows: int
    labelled_rows: int
    faults: dict[str, str]
    score_psi: float | None
    psi: dict[str, float]
    warnings: list[str]

    @property
    def open_incidents(self) -> list[Notice]:
        """Harm first, and then the newest."""
        found = [each for each in reversed(self.incidents) if each.stage == "open"]
        return sorted(found, key=lambda each: each.kind != "harmful")


class Failure(Struct, frozen=True):
    """Why a model could not be brought up to date. ``is_ours`` if the fault is in shiftgauge."""

    message: str
    is_ours: bool = False
    details: str = ""


@dataclass
class Standing:
    """One model at the end of a run. After a failure, the rest is from the last run that succeeded, if any did.

    Attributes:
        tables: each as the bytes of a Parquet file.
        waiting: how many messages have yet to reach some channel.
    """

    model: Watched
    failure: Failure | None
    is_updated: bool
    status: Status | None = None
    page: str | None = None
    tables: dict[str, bytes] | None = None
    succeeded_at: float | None = None
    waiting: int = 0

    @property
    def verdict(self) -> str | None:
        """The status's, if there is one."""
        return self.status.verdict if self.status else None

    @property
    def rank(self) -> tuple[int, float]:
        """Lower is worse: harm, a failure, an open incident, doubt, no verdict, and the rest; then the larger drop."""
        is_open = bool(self.status and self.status.open_incidents)
        signs = (
            self.verdict == "harmful",
            bool(self.failure),
            is_open,
            self.verdict == "unclear",
            not self.verdict,
            True,
        )
        return signs.index(True), -self.status.severity if self.status else 0.0
