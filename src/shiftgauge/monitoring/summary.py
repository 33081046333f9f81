"""All that a monitor keeps of a window beside its rows. Figures are arrays with an entry for each metric."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from shiftgauge.core.types import Array
from shiftgauge.diagnosis.faults.fault import Doubt, Fault
from shiftgauge.diagnosis.novelty_bound import NoveltyBound
from shiftgauge.diagnosis.parts import Part
from shiftgauge.diagnosis.segments.measure import Segment
from shiftgauge.stats.faults.search import Word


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
        asked: that metric's name, and the column that ``by`` is of.
        whole: the metric on all the rows that the segments are of, as those have it.
    """

    asked: tuple[str, str | int | None]
    parts: Sequence[Part]
    novelty: NoveltyBound
    whole: float
    segments: Sequence[Segment]
    by: Sequence[Segment]


@dataclass(eq=False)
class WindowSummary:
    """The counts change as rows come. The rest is worked out again whenever the window has changed.

    Attributes:
        first, last: its earliest and latest time, if the log has times.
        units, labelled, unseen: how many rows are independent, have a label, and have a class that the source lacks.
        label_free: None if the window has too few rows. It then has no ``shift_p_value`` or ``diagnosis`` either.
        posterior: the belief's estimate given the labels too, if some rows have one and every row has its features.
        broken, sound: what the user has said of its columns.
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

    @property
    def word(self) -> Word:
        """What the user has said of its columns."""
        return Word(tuple(self.broken), tuple(self.sound), where_changed=True)
