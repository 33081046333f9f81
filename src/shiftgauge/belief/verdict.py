"""The verdict, from the shift test, the interval of the drop, and what speaks against keeping the model."""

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
    # Near a metric's limit the target cannot be better by chance, and a drop must clear what the limit cuts off.
    cut_off = abs(metric.source.high + metric.source.low - 2 * metric.source.value)
    if drop.value > allowed and drop.low > cut_off:
        return "harmful", f"{change}, beyond the tolerance of {limit}.{_sentences(objections, 'Besides,')}"
    if shift_p_value > SIGNIFICANCE and rows >= ENOUGH_ROWS:
        keep: Verdict = "no_shift"
        reason = "Neither the target's rows nor the model's predictions on them can be told from the source's."
    elif drop.high <= allowed:
        keep = "harmless"
        reason = f"{change}, {'all within' if drop.low < drop.high else 'within'} the tolerance of {limit}."
    else:
        reason = f"{change}, which could be within the tolerance of {limit} or beyond it."
        if shift_p_value > SIGNIFICANCE:
            reason += f" No shift shows, but with only {rows} independent rows on one side, one could hide."
        return "unclear", reason + _sentences(objections, "Besides,")
    return "unclear" if objections else keep, reason + _sentences(objections, "But")


def _sentences(objections: Sequence[str], first: str) -> str:
    return "".join(f" {word} {clause}." for word, clause in zip((first, "Also,"), objections, strict=False))


def change_text(metric: MetricEstimate) -> str:
    """The metric's name, and its drop with the interval."""
    drop = metric.drop
    value, best, worst = (drop_text(metric, each) for each in (drop.value, drop.low, drop.high))
    if drop.kind == "exact" and drop.low == drop.high:
        size = f"a drop of {value} points" if metric._percent else f"worse by {value}"
        return f"{metric._title}: {size}{' (negative is better)' if drop.low < 0 else ''}"
    size = f"an estimated drop of {value} points" if metric._percent else f"worse by an estimated {value}"
    return f"{metric._title}: {size} (interval {best} to {worst}{'; negative is better' if drop.low < 0 else ''})"


def drop_text(metric: MetricEstimate, drop: float) -> str:
    """A drop in points, or in the metric's own unit."""
    return f"{100 * drop:z.1f}" if metric._percent else f"{drop:z,.0f}" if abs(drop) >= 999.5 else f"{drop:z.3g}"
