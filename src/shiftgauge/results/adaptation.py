"""What ``adapt`` says of the model that it returns."""

from dataclasses import dataclass, field
from pathlib import Path

from shiftgauge.core.task import CLASSIFICATION, TaskName
from shiftgauge.diagnosis.scored import ScoredRows
from shiftgauge.results.base import Reportable


@dataclass(frozen=True)
class Candidate:
    """One model that ``adapt`` fitted.

    Attributes:
        weight: its share of the saved model's vote; 0 if it was left out.
        source_accuracy, source_mae: by cross-validation, where that was run.
        agreement: the share of target rows on which it answers as the saved model does.
    """

    name: str
    adapted: bool
    weight: float
    collapsed: bool
    source_accuracy: float | None
    agreement: float
    source_mae: float | None = None


@dataclass(frozen=True, eq=False)
class Adaptation(Reportable):
    """What ``adapt`` chose, and why.

    Attributes:
        baseline: the unadapted model that source cross-validation prefers.
        changed: the share of target rows on which the saved model and the baseline differ.
        history: for each network method, a series for each recorded quantity, "step" among them.
    """

    method: str
    adapted: bool
    reason: str
    baseline: str
    changed: float
    candidates: tuple[Candidate, ...]
    source_name: str
    target_name: str
    source_rows: int
    target_rows: int
    labelled_target_rows: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    history: dict[str, dict[str, list[float]]] = field(repr=False)
    task: TaskName = CLASSIFICATION
    _rows: ScoredRows | None = field(default=None, repr=False)
    _inputs: tuple[Path, ...] = field(default=(), repr=False, compare=False)
