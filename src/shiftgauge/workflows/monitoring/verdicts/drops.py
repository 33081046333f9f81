"""One guard's drop in each window of a timeline, as the tests behind an alert take it."""

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.estimate import LEVEL
from shiftgauge.core.types import Array
from shiftgauge.diagnosis.faults.fault import SURE, Fault
from shiftgauge.monitoring.alerts import Drops
from shiftgauge.workflows.monitoring.verdicts.timeline import Timeline

_Z = ndtri((1 + LEVEL) / 2)


def sampling_errors(timeline: Timeline) -> Array:
    """(windows, metrics): the standard error of a fully labelled window, if nothing has changed.

    Where a few rows or groups have most of a window's weight, it counts as that few.
    """
    baseline, units = timeline.baseline, timeline.series.units
    effective = timeline.counts("effective", np.nan) * baseline.model.scores.units / baseline.effective
    return np.asarray(
        baseline.model.scores.deviation
        * np.fmin(units, effective)[:, None] ** -0.5
        * (1 + timeline.size_effects.deviation)
    )


def drops_of(timeline: Timeline, name: str, allowed: float, faults: list[tuple[Fault, ...]]) -> Drops:
    """``faults`` are each window's."""
    baseline, series, m = timeline.baseline, timeline.series, timeline.config.metrics.index(name)
    metric, source = baseline.metrics[m], baseline.model.scores.measured[m]
    sampling = sampling_errors(timeline)[:, m]
    # With only some labels, each stands for this many rows, and the noise is as much larger in variance.
    thinning = 1 + series.units * series.relative_error[:, m] ** 2
    heaviest = np.fmax(timeline.counts("heaviest", np.nan), 1 / series.units)
    influence = np.fmax(baseline.influence[m], timeline.figures("from_labels", "influence")[:, m])
    estimate, low, high = (each[:, m] for each in timeline.estimates)

    def is_surely_a_drop(value: Array, low: Array, high: Array) -> Array:
        # The chance of the window's own labels is in the interval, and says nothing of whether the model is worse.
        drop, least = metric.worse(value, source), metric.drop_range(low, high, source)[0]
        return np.asarray((drop > allowed) & (np.hypot(drop, _Z * sampling) > drop - least))

    def is_costly(fault: Fault) -> bool:
        return fault.relied_on and fault.chance >= SURE and fault.cost is not None and fault.cost.low > 0

    is_broken = np.array([name == timeline.config.metric and any(map(is_costly, own)) for own in faults], bool)
    return Drops(
        measured=metric.worse_by_side(series.measured[:, m], source),
        noise=np.hypot(sampling * np.sqrt(thinning), baseline.periods.between[m]),
        influence=influence * heaviest * thinning,
        label_free=metric.worse_by_side(series.value[:, m], source),
        sampling_error=sampling,
        shift_p_value=timeline.counts("shift_p_value", np.nan),
        inputs_agree=is_broken
        | is_surely_a_drop(*(each[:, m] for each in timeline.latest_forecasts))
        | is_surely_a_drop(series.value[:, m], series.low[:, m], series.high[:, m]),
        is_sure=is_broken | is_surely_a_drop(estimate, low, high),
        estimate=metric.worse(estimate, source),
        deviation=(high - low) / (2 * _Z),
        regimes=timeline.regimes,
    )
