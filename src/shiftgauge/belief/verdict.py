"""The verdict, from the shift test, the chance of a drop, and what speaks against keeping the model."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from shiftgauge.core.estimate import MetricEstimate
from shiftgauge.data.notation.words import number

Verdict = Literal["no_shift", "harmless", "harmful", "unclear"]
SIGNIFICANCE = 0.05
# A model is kept if the chance of a drop beyond the tolerance is at most this.
ACCEPTED_RISK = 0.1
# Fewer independent rows a side than this could hide a shift that matters.
ENOUGH_ROWS = 150


class Limit(NamedTuple):
    """An absolute floor under a score, or a ceiling over a loss, in the metric's own unit."""

    value: float
    is_floor: bool


# A number is a tolerance: the drop that is still harmless.
Threshold = float | Limit


def allowed_drop(metric: MetricEstimate, tolerance: Threshold) -> float:
    """The tolerance in the metric's own unit, or the drop that would reach a limit: negative if the source is beyond.

    What a small target adds to a metric does not count against a limit.
    """
    if isinstance(tolerance, Limit):
        start = min(metric.source.value, metric._unchanged)
        return start - tolerance.value if tolerance.is_floor else tolerance.value - start
    return tolerance if metric._absolute else tolerance * abs(metric._unit or metric.source.value)


def chance_from_interval(metric: MetricEstimate, tolerance: Threshold) -> float:
    """The chance of a drop beyond the tolerance, if each side of the drop's interval is half of a normal."""
    from scipy.special import ndtr, ndtri

    drop, excess = metric.drop, metric.drop.value - allowed_drop(metric, tolerance)
    side = drop.value - drop.low if excess > 0 else drop.high - drop.value
    return float(ndtr(ndtri((1 + drop.level) / 2) * excess / side) if side > 0 else excess > 0)


def decide(
    metric: MetricEstimate,
    tolerance: Threshold,
    shift_p_value: float,
    rows: int,
    objections: Sequence[str] = (),
    chance: float | None = None,
) -> tuple[Verdict, str]:
    """The verdict and its reason.

    Args:
        tolerance: or an absolute limit. The lack of a shift does not show that a model is within one.
        rows: the independent rows of the smaller domain.
        objections: clauses that each forbid a verdict to keep the model.
        chance: of a drop beyond the tolerance. An audit has none, and keeps a model only if its whole interval allows.
    """
    drop, allowed = metric.drop, allowed_drop(metric, tolerance)
    change, limit = change_text(metric), threshold_text(metric, tolerance)
    beyond, exceeds, within, either = "beyond", "exceeds", "within", f"within {limit} or beyond it"
    if isinstance(tolerance, Limit):
        beyond, within = ("under", "at or above") if tolerance.is_floor else ("over", "at or below")
        change, exceeds, either = level_text(metric), f"is {beyond}", f"on either side of {limit}"
    # Near a metric's limit the target cannot be better by chance, and a drop must clear what the limit cuts off.
    cut_off = abs(metric.source.high + metric.source.low - 2 * metric.source.value)
    # A sampling floor varies by chance, with a standard deviation of a quarter to a half of its size.
    best_case = drop.low - max(metric._size_effect, 0)
    if drop.value > allowed and best_case > (min(cut_off, allowed) if isinstance(tolerance, Limit) else cut_off):
        source = value_text(metric, metric.source.value)
        already = f" The source's value, {source}, is {beyond} it too." if allowed < 0 else ""
        return "harmful", f"{beyond_text(metric, tolerance)}.{already}{sentences(objections, 'Besides,')}"
    if chance is None or drop.low == drop.high:
        open_reason = f"{change}, which could be {either}."
    else:
        open_reason = f"{change}. The chance that it {exceeds} {limit} is {chance_text(chance)}."
    is_unlikely = chance is not None and chance <= ACCEPTED_RISK
    is_met = not isinstance(tolerance, Limit) or drop.high <= allowed or (is_unlikely and drop.value <= allowed)
    if shift_p_value > SIGNIFICANCE and rows >= ENOUGH_ROWS and is_met:
        keep: Verdict = "no_shift"
        reason = "Neither the target's rows nor the model's predictions on them can be told from the source's."
    elif drop.high <= allowed:
        keep = "harmless"
        reason = f"{change}, {'all ' if drop.low < drop.high else ''}{within} {limit}."
    elif is_unlikely and is_met:
        keep, reason = "harmless", open_reason
    else:
        if shift_p_value > SIGNIFICANCE and rows < ENOUGH_ROWS:
            open_reason += f" No shift shows, but with only {rows} independent rows on one side, one could hide."
        return "unclear", open_reason + sentences(objections, "Besides,")
    if not objections:
        return keep, reason
    return "unclear", (reason if chance is None or drop.low == drop.high else open_reason) + sentences(
        objections, "But"
    )


def chance_text(chance: float) -> str:
    """A chance, no more exactly than it is known."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def sentences(objections: Sequence[str], first: str) -> str:
    """The first two clauses as sentences, of which one begins with ``first``."""
    return "".join(f" {word} {clause}." for word, clause in zip((first, "Also,"), objections, strict=False))


def change_text(metric: MetricEstimate) -> str:
    """The metric's name, and its drop with the interval."""
    drop = metric.drop
    value, best, worst = (drop_text(metric, each) for each in (drop.value, drop.low, drop.high))
    if metric._is_move:
        unit, ends = " points" if metric._percent else "", f" (interval {best} to {worst})"
        size = f"a move of {value}{unit}" if drop.low == drop.high else f"an estimated move of {value}{unit}{ends}"
        before, after = (value_text(metric, each.value) for each in (metric.source, metric.target))
        return f"{metric._title}: from {before} to {after}, {size}"
    if drop.kind == "exact" and drop.low == drop.high:
        size = f"a drop of {value} points" if metric._percent else f"worse by {value}"
        return f"{metric._title}: {size}{' (negative is better)' if drop.low < 0 else ''}"
    size = f"an estimated drop of {value} points" if metric._percent else f"worse by an estimated {value}"
    return f"{metric._title}: {size} (interval {best} to {worst}{'; negative is better' if drop.low < 0 else ''})"


def level_text(metric: MetricEstimate) -> str:
    """The metric's name, and the target's value with its interval, as they are held against a limit."""
    target, excess = metric.target, max(metric._size_effect, 0)
    value, low, high = (
        value_text(metric, max(each - excess, 0) if excess else each)
        for each in (target.value, target.low, target.high)
    )
    title = f"{metric._title}, less what the target's size adds" if excess else metric._title
    return (
        f"{title}: {value}"
        if target.low == target.high
        else f"{title}: an estimated {value} (interval {low} to {high})"
    )


def beyond_text(metric: MetricEstimate, tolerance: Threshold) -> str:
    """That the metric is beyond its threshold, as a sentence without its full stop."""
    if isinstance(tolerance, Limit):
        return f"{level_text(metric)}, {'under' if tolerance.is_floor else 'over'} {threshold_text(metric, tolerance)}"
    return f"{change_text(metric)}, beyond {threshold_text(metric, tolerance)}"


def threshold_text(metric: MetricEstimate, tolerance: Threshold) -> str:
    """The tolerance, the floor or the ceiling, by that name and with its size."""
    if isinstance(tolerance, Limit):
        return f"the {'floor' if tolerance.is_floor else 'ceiling'} of {value_text(metric, tolerance.value)}"
    return f"the tolerance of {drop_text(metric, allowed_drop(metric, tolerance))}"


def value_text(metric: MetricEstimate, value: float) -> str:
    """One of the metric's values: a percentage if it is a share."""
    return f"{value:.1%}" if metric._percent and math.isfinite(value) else number(value)


def drop_text(metric: MetricEstimate, drop: float) -> str:
    """A drop in points, or in the metric's own unit."""
    return f"{100 * drop:z.1f}" if metric._percent else f"{drop:z,.0f}" if abs(drop) >= 999.5 else f"{drop:z.3g}"
