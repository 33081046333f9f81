"""The verdict, from the shift test and the range of the drop."""

from typing import Literal

from shiftgauge.core.estimate import Estimate

Verdict = Literal["no_shift", "harmless", "harmful", "unclear"]

SIGNIFICANCE = 0.05
# Fewer independent rows a side than this could hide a shift that matters.
ENOUGH_ROWS = 150


def decide(shift_p_value: float, rows: int, drop: Estimate, tolerance: float) -> tuple[Verdict, str]:
    """The verdict and its reason. ``rows`` counts the independent rows of the smaller domain."""
    if shift_p_value > SIGNIFICANCE:
        if rows >= ENOUGH_ROWS:
            return "no_shift", "Target rows cannot be told from source rows."
        return (
            "unclear",
            f"No shift shows, but with only {rows} independent rows on one side, one could hide.",
        )
    change = (
        f"Accuracy {'falls' if drop.value >= 0 else 'rises'} by an estimated {100 * abs(drop.value):.1f} points "
        f"(at best {-100 * drop.low:+z.1f}, at worst {-100 * drop.high:+z.1f})"
    )
    allowed = f"the tolerance of {100 * tolerance:g}"
    if drop.high <= tolerance:
        return "harmless", f"{change}, so any loss is within {allowed}."
    if drop.value > tolerance and drop.low > 0:
        return "harmful", f"{change}, beyond {allowed}."
    return "unclear", f"{change}, so the loss could be within {allowed} or beyond it."
