"""The verdict, from the shift test, the range of the drop, and what speaks against keeping the model."""

from collections.abc import Sequence
from typing import Literal

from shiftgauge.core.estimate import MetricEstimate

Verdict = Literal["no_shift", "harmless", "harmful", "unclear"]
SIGNIFICANCE = 0.05
# Fewer independent rows a side than this could hide a shift that matters.
ENOUGH_ROWS = 150


def allowed_drop(metric: MetricEstimate, tolerance: float) -> float:
    """The tolerance in the metric's own unit."""
    return tolerance if metric._absolute else tolerance * abs(metric._unit or metric.source.value)


def decide(
    metric: MetricEstimate,
    tolerance: float,
    shift_p_value: float,
    rows: int,
    objections: Sequence[str] = (),
) -> tuple[Verdict, str]:
    """The verdict and its reason.

    Args:
        rows: the independent rows of the smaller domain.
        objections: clauses that each forbid a verdict to keep the model.
    """
    drop, allowed = metric.drop, allowed_drop(metric, tolerance)
    change, limit = change_text(metric), drop_text(metric, allowed)
    but = "".join(f" {'Also,' if number else 'But'} {clause}." for number, clause in enumerate(objections[:2]))
    if drop.value > allowed and drop.low > 0:
        return "harmful", f"{change}, beyond the tolerance of {limit}.{but.replace(' But', ' Besides,', 1)}"
    if shift_p_value > SIGNIFICANCE and rows >= ENOUGH_ROWS:
        keep: Verdict = "no_shift"
        reason = "Neither the target's rows nor the model's answers on them can be told from the source's."
    elif drop.high <= allowed:
        keep, reason = "harmless", f"{change}, {'all ' * (drop.low < drop.high)}within the tolerance of {limit}."
    else:
        few = f" No shift shows, but with only {rows} independent rows on one side, one could hide."
        reason = f"{change}, which could be within the tolerance of {limit} or beyond it."
        return "unclear", reason + few * (shift_p_value > SIGNIFICANCE) + but.replace(" But", " Besides,", 1)
    return "unclear" if objections else keep, reason + but


def change_text(metric: MetricEstimate) -> str:
    """The metric's name, and its drop with the range."""
    drop = metric.drop
    value, best, worst = (drop_text(metric, each) for each in (drop.value, drop.low, drop.high))
    if drop.kind == "exact" and drop.low == drop.high:
        size = f"a drop of {value} points" if metric._percent else f"worse by {value}"
        return f"{metric._title}: {size}{' (negative is better)' * (drop.low < 0)}"
    size = f"an estimated drop of {value} points" if metric._percent else f"worse by an estimated {value}"
    return f"{metric._title}: {size} (range {best} to {worst}{'; negative is better' * (drop.low < 0)})"


def drop_text(metric: MetricEstimate, drop: float) -> str:
    """A drop in points, or in the metric's own unit."""
    return f"{100 * drop:z.1f}" if metric._percent else f"{drop:z,.0f}" if abs(drop) >= 999.5 else f"{drop:z.3g}"
