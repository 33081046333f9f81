"""All that a monitor keeps of a window beside its rows. Figures are arrays with an entry for each metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from shiftgauge.core.types import Array
from shiftgauge.diagnosis.faults.fault import Doubt, Fault
from shiftgauge.diagnosis.novelty_bound import NoveltyBound
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.risk.review import RiskReview
from shiftgauge.diagnosis.segments.measure import Segment
from shiftgauge.stats.faults.search import Gain, Word


@dataclass(frozen=True, eq=False)
class BeliefEstimate:
    """What the belief says of a window.

    Attributes:
        value, low, high: the estimate and its interval.
        parameter_error: as in ``MetricPosterior``.
        at_source_prevalence: the estimate if the classes are as common as they were in the source.
        collapsed: a clause for each class whose recall has collapsed.
    """

    value: Array
    low: Array
    high: Array
    parameter_error: Array
    at_source_prevalence: Array
    collapsed: Sequence[str]


@dataclass(frozen=True, eq=False)
class LabelEstimate:
    """What a window's own labels say of it, NaN where they say nothing.

    Attributes:
        realised: on the labelled rows alone.
        value, expected, unreached: as in ``DifferenceEstimate``. With every label, ``value`` is ``realised``.
        relative_error: the standard error of ``value``, in units of the baseline's deviation.
        unknown: why some metrics have no value, by name.
        by_class: whether some labels seem chosen by their class, as chargebacks are, and so are no evidence.
        complete: whether every row that counts has a label.
        collapsed: if so, a clause for each class whose recall has collapsed.
        influence: where errors have no bound, the baseline's as these rows have it.
    """

    realised: Array
    value: Array
    expected: Array
    relative_error: Array
    unreached: Array
    unknown: dict[str, str]
    by_class: bool = False
    complete: bool = False
    collapsed: Sequence[str] = ()
    influence: Array | None = None


@dataclass(frozen=True, eq=False)
class WindowDiagnosis:
    """Why the verdict's metric dropped in a window, and for whom.

    Attributes:
        asked: that metric's name, and the columns that ``by`` is of.
        whole: the metric on all the rows that the segments are of, as those have it.
        risk: None if an earlier release examined the window.
    """

    asked: tuple[str, list[str]]
    parts: Sequence[Part]
    novelty: NoveltyBound
    whole: float
    segments: Sequence[Segment]
    by: Sequence[Segment]
    risk: RiskReview | None = None


@dataclass(frozen=True)
class Screening:
    """How a window's inputs stand beside the sound windows before it.

    Attributes:
        unusual: as in ``Word``. It is empty unless some column is a suspect.
        suspected: the columns in which a fault is named or in doubt before any label, and a changed model's output.
    """

    unusual: dict[str, Gain]
    suspected: tuple[str, ...]


@dataclass(eq=False)
class WindowSummary:
    """The counts change as rows come. The rest is worked out again whenever the window has changed.

    Attributes:
        first, last: its earliest and latest time, if the log has times.
        units, labelled, unseen: how many rows are independent, have a label, and have a class that the source lacks.
        label_free: None if the window has too few rows. It then has no ``shift_p_value`` or ``diagnosis`` either.
        posterior: the belief's estimate given the labels too, if some rows have one and every row has its features.
        broken, sound: what the user has said of its columns.
        screening: None if it has too few rows, or was examined before the state's format was 4.
        effective, heaviest: with weights or groups, Kish's effective number of its independent rows, and the share of
            the weight that the heaviest of them has.
        is_closer: whether it shows a model that looks too good on the source to have been trained on that.
        until_labelled: clauses that forbid a verdict to keep the model while there are no labels.
    """

    rows: int = 0
    first: int | None = None
    last: int | None = None
    units: int = 0
    labelled: int = 0
    unseen: int = 0
    from_labels: LabelEstimate | None = None
    label_free: BeliefEstimate | None = None
    posterior: BeliefEstimate | None = None
    shift_p_value: float | None = None
    faults: Sequence[Fault] = ()
    doubts: Sequence[Doubt] = ()
    broken: Sequence[str] = ()
    sound: Sequence[str] = ()
    moved: dict[str, float] = field(default_factory=dict)
    diagnosis: WindowDiagnosis | None = None
    screening: Screening | None = None
    effective: float | None = None
    heaviest: float | None = None
    is_closer: bool = False
    until_labelled: Sequence[str] = ()

    @property
    def word(self) -> Word:
        """What is known of its columns beside its rows."""
        return Word(
            tuple(self.broken), tuple(self.sound), True, None if self.screening is None else self.screening.unusual
        )

    @property
    def suspected(self) -> list[str]:
        """The columns in which its inputs suggest a fault, unless the model hardly uses them; and broken outputs."""
        idle = {each.column for each in self.faults if not each.relied_on}
        outputs = [each.column for each in self.faults if each.relied_on and each.cost is None and each.kind != "leak"]
        columns = [*(() if self.screening is None else self.screening.suspected), *outputs]
        return [each for each in dict.fromkeys(columns) if each not in idle]
