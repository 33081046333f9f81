"""What the workflows return. Fields without a leading underscore are public, and are the JSON's fields."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from shiftgauge.core.estimate import Estimate
from shiftgauge.core.outputs import PathLike
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain

if TYPE_CHECKING:
    import pandas as pd

    from shiftgauge.data.encode.schema import Schema

Verdict = Literal["no_shift", "harmless", "harmful", "unclear"]


@dataclass(frozen=True, eq=False)
class Evidence:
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


class Result:
    """The views that every result has."""

    def to_dict(self) -> dict[str, Any]:
        """The public fields as plain data: what ``--json`` prints."""
        from shiftgauge.report.plain import to_plain

        return to_plain(self)

    def __str__(self) -> str:
        from shiftgauge.report.terminal import to_text

        return to_text(self)


class Reportable(Result):
    """A result that has an HTML report."""

    def to_html(self, path: PathLike | None = None) -> str:
        """The report as one self-contained page, also written to ``path`` if given."""
        from shiftgauge.report.page import to_page

        return to_page(self, path)

    def _repr_html_(self) -> str:
        from shiftgauge.report.page import to_notebook

        return to_notebook(self)


@dataclass(frozen=True)
class ClassEstimate:
    """One class: measured on the source, estimated on the target. None where the class has no rows."""

    label: Any
    source_share: float
    target_share: float
    predicted_share: float
    source_recall: float | None
    target_recall: float | None


@dataclass(frozen=True, eq=False)
class Assessment(Reportable):
    """What ``assess`` found."""

    verdict: Verdict
    reason: str
    tolerance: float
    source_accuracy: Estimate
    target_accuracy: Estimate
    accuracy_drop: Estimate
    source_majority_accuracy: float
    target_majority_accuracy: float
    source_balanced_accuracy: float
    target_balanced_accuracy: float
    classes: tuple[ClassEstimate, ...]
    shift_p_value: float
    domain_auc: float
    phd: Estimate
    source_phd: Estimate
    phd_p_value: float
    partner: str
    panel: tuple[str, ...]
    model_name: str
    source_name: str
    target_name: str
    source_rows: int
    target_rows: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    model: Any = field(repr=False)
    predictions: Array = field(repr=False)
    _evidence: Evidence = field(repr=False)

    def rows_to_label(self, budget: int = 50, *, path: PathLike | None = None) -> pd.DataFrame:
        """Draw target rows to label for ``audit``, indexed by position; also write them to ``path`` if given."""
        from shiftgauge.workflows.sampling import rows_to_label

        return rows_to_label(self._evidence, budget, path)


@dataclass(frozen=True)
class RankedSource:
    """One source in a ranking.

    Attributes:
        score: lower is better. The order follows it, except that unfit sources go last.
        discrepancy: the chosen measure as it is, before any allowance for a weak source.
        near_tie: whether the data cannot tell this source from the first.
        flags: any of "missing_classes", "barely_beats_majority", "swapped_classes" and "collapsed".
        remarks: a sentence for each flag.
    """

    name: str
    score: Estimate
    discrepancy: float | None
    source_accuracy: Estimate
    majority_accuracy: float
    rows: int
    near_tie: bool
    flags: tuple[str, ...]
    remarks: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Ranking(Reportable):
    """What ``rank`` found: the sources, best first, and those worth training on together."""

    order: list[str]
    pool: list[str]
    measure: str
    sources: tuple[RankedSource, ...]
    target_name: str
    target_rows: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class Candidate:
    """One model that ``adapt`` fitted.

    Attributes:
        weight: its share of the saved model's vote; 0 if it was left out.
        source_accuracy: by cross-validation, where that was run.
        agreement: the share of target rows on which it answers as the saved model does.
    """

    name: str
    adapted: bool
    weight: float
    collapsed: bool
    source_accuracy: float | None
    agreement: float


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
    _evidence: Evidence | None = field(default=None, repr=False)
