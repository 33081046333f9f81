"""One window's causes, segments and unfamiliar rows: worked out from its sample, and later tied to its estimate."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.monitoring.baseline import Baseline
from shiftgauge.belief.monitoring.rows import foreign, labelled
from shiftgauge.belief.rows.believed import Believed
from shiftgauge.belief.rows.fear import NO_FEAR, Fear, feared
from shiftgauge.belief.rows.unfamiliar import Familiarity
from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.estimate import Estimate, MetricEstimate
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.table import match_names
from shiftgauge.diagnosis.causes.find import find_parts
from shiftgauge.diagnosis.causes.split import Part, split
from shiftgauge.diagnosis.review import queue
from shiftgauge.diagnosis.segments.by import by_feature
from shiftgauge.diagnosis.segments.find import find_segments
from shiftgauge.diagnosis.segments.measure import Meter, Segment, tied
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import Ruler
from shiftgauge.results.plain import to_plain
from shiftgauge.storage.monitor.plan import Plan
from shiftgauge.workflows.monitoring.tasks import steps_of


def by_column(baseline: Baseline, plan: Plan) -> Column | None:
    """The column that the user wants figures by. A state keeps only features."""
    columns = {column.name: column for column in baseline.reference.columns}
    if plan.by is None:
        return None
    if (name := match_names([str(plan.by)], columns).get(str(plan.by))) is None:
        hint = did_you_mean(plan.by, columns) or f" Those are {listed(columns, 12)}." * bool(columns)
        raise InputError(
            f"In a monitor, --by must be a feature: a number, date or category. {str(plan.by)!r} is not.{hint}"
        )
    return columns[name]


def asked_for(plan: Plan) -> list[Any]:
    """What a diagnosis depends on, among the options that can change."""
    return [plan.metric, plan.by]


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Of the rows that a belief's comparison holds. Those are the window's sample, and perhaps more after it.

    Attributes:
        predictions, y: the model's outputs and the labels of those rows.
        rows: how many the window has.
    """

    baseline: Baseline
    plan: Plan
    belief: Any
    predictions: Predictions
    y: Array
    rows: int
    shift_p_value: float

    @cached_property
    def _ruler(self) -> Ruler:
        metric = self.baseline.metrics[self.plan.metrics.index(self.plan.metric)]
        return steps_of(self.baseline).ruler(self.baseline, metric, self.plan)

    @cached_property
    def _believed(self) -> Believed:
        found = steps_of(self.baseline).believed(self.belief)
        y = self.y[found.positions]
        return found.knowing(labelled(y), self._ruler.known(y))

    @cached_property
    def _familiarity(self) -> Familiarity:
        return Familiarity(self.belief.comparison)

    @cached_property
    def _parts(self) -> list[Part]:
        belief, y = self.belief, self.y[self.belief.comparison.rows]
        known, written = np.flatnonzero(labelled(y) & ~foreign(y)), self.plan.answered_by == "columns"
        subject = Subject(
            belief.comparison, self._ruler, belief.on_source, belief.on_target, None, written, self.shift_p_value
        )
        share = foreign(y).sum() / max(labelled(y).sum(), 1)
        return find_parts(replace(subject, labelled=(known, y[known]) if len(known) else None, foreign=float(share)))

    @cached_property
    def _meter(self) -> Meter:
        reference, believed = self.baseline.reference, self._believed
        whole = len(believed.rows) == self.rows
        fear = feared(believed, self._familiarity, labelled(self.y))[1] if self._familiarity.unfamiliar.any() else None
        seed = reference.settings.seed
        return Meter(self._ruler, believed, reference.source, self.baseline.on_source, whole, seed, fear)

    @cached_property
    def _segments(self) -> tuple[Segment, ...]:
        dropped = any(part.cost > 0 or part.claim for part in self._parts) or bool(labelled(self.y).any())
        return find_segments(self.belief.comparison, self._meter, dropped=dropped, clustered=False)

    def summary(self, by_literals: Array | None) -> dict[str, Any]:
        """As JSON data. ``by_literals`` is as in ``WindowRows``."""
        fear, column = NO_FEAR, by_column(self.baseline, self.plan)
        if self._familiarity.unfamiliar.any():
            fear = Fear.of(self._believed, self._familiarity, labelled(self.y), self._ruler, self.baseline.metrics)
        by: tuple[Segment, ...] = ()
        if column is not None:
            whole = self.belief.comparison.whole
            places = np.zeros(len(whole), int) if by_literals is None else by_literals[: len(whole)]
            apart = {
                text: places == place
                for place, (name, text) in enumerate(self.plan.by_literals, 1)
                if name == column.name and place in places
            }
            by = by_feature(column, self._meter, whole, apart)
        return {
            "asked": asked_for(self.plan),
            "parts": [asdict(part) for part in self._parts],
            "fear": asdict(fear),
            "whole": self._meter.whole,
            "segments": [to_plain(each) for each in self._segments],
            "by": [to_plain(each) for each in by],
        }

    def review(self) -> pd.DataFrame:
        """The review queue."""
        known, familiarity = np.flatnonzero(labelled(self.y)), self._familiarity
        doubts = steps_of(self.baseline).doubts(self.belief, self.predictions, familiarity, known, self.y[known])
        return queue(self.predictions.codes, doubts, familiarity, self._segments)


def fear_of(summary: dict[str, Any]) -> Fear:
    """That of a window, if it has been diagnosed."""
    return Fear(**summary["diagnosis"]["fear"]) if "diagnosis" in summary else NO_FEAR


def window_fields(
    summary: dict[str, Any], baseline: Baseline, plan: Plan, found: MetricEstimate | None, *, labels: bool
) -> dict[str, Any]:
    """A window's, given its estimate of the verdict's metric and whether that rests on ``labels``."""
    if found is None or (kept := summary.get("diagnosis")) is None:
        return {}
    fields: dict[str, Any] = {"unfamiliar_share": kept["fear"]["share"]}
    if kept["asked"][0] != plan.metric:  # Its rows were gone when the metric was changed.
        return fields
    metric, rows = baseline.metrics[plan.metrics.index(plan.metric)], summary["units"] / baseline.units
    parts, labels = [Part(**part) for part in kept["parts"]], labels or "target_mean" in plan.asked
    fields["causes"] = split(parts, found, rows, labels=labels, shares="target_shares" in plan.asked)
    for name in ("segments", "by")[: 1 + (kept["asked"] == asked_for(plan))]:
        typed = (
            each | {"metric": each["metric"] and Estimate(**each["metric"]), "examples": ()} for each in kept[name]
        )
        fields[name] = tied([Segment(**each) for each in typed], metric, kept["whole"], found)
    return fields
