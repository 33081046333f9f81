"""The drop, split between its causes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from shiftgauge.core.estimate import LEVEL, Estimate, MetricEstimate

Kind = Literal["column", "class_shares", "answers", "weights", "unfamiliar", "labelling_rule", "unexplained"]
_Z = ndtri((1 + LEVEL) / 2)
# Evidence shows a cause if the drop lies so many standard errors from what the other causes come to.
_SURE = 2.5
# A change that costs less than this share of the source's standard error is no cause.
_SLIGHT = 0.1
# To meet the drop, a part gains or loses at most so many times its cost. The rest is unexplained.
_GROWTH, _SHRINKAGE = 4.0, 0.5
# The rest of the drop's interval is for changes that nothing shows.
_OF_THE_INTERVAL = 0.5
_RULE = "Similar rows have other labels than on the source: the labelling rule has changed."
_SHARES = "The class shares that you gave are not the source's."
_REST = {
    True: "No change that shows accounts for this part. It may be chance, small changes, or one that nothing shows.",
    False: "The drop is smaller, by this much, than the other causes suggest.",
}


@dataclass(frozen=True)
class Cause:
    """One part of the drop. ``column`` leads ``columns``, which moved together; it is None for the other kinds."""

    kind: Kind
    column: str | None
    columns: tuple[str, ...]
    drop: Estimate
    message: str


@dataclass(frozen=True)
class Part:
    """A change, and what it costs by itself. A monitor's state holds these fields.

    Attributes:
        claim: how much of whatever the parts leave over could be this one's, from 0 to 1.
    """

    kind: Kind
    message: str
    cost: float
    variance: float
    claim: float = 0.0
    columns: Sequence[str] = ()


def split(
    parts: Sequence[Part], metric: MetricEstimate, rows: float, *, labels: bool, shares: bool
) -> tuple[Cause, ...]:
    """Causes that add up to the drop, the largest first. There are none unless a change costs, or the drop is sure.

    What the parts' own costs leave over goes to those that claim it, and then to all in proportion to their costs.

    Args:
        rows: the target's independent rows, over the source's.
        labels, shares: whether the drop rests on target labels or their known mean, and on known class shares.
    """
    drop = metric.drop
    error = (metric.source.high - metric.source.low) / (2 * ndtri(0.975))
    if not np.isfinite(drop.value):
        return ()
    half_widths = np.array([drop.low, drop.high]) - drop.value
    noise = error * np.sqrt(1 + 1 / rows)
    parts = [part for part in parts if part.claim * abs(drop.value) + abs(part.cost) > _SLIGHT * error]
    gap = drop.value - sum(part.cost for part in parts)
    if abs(gap) > _SURE * np.sqrt(
        sum(part.variance for part in parts) + (np.ptp(half_widths) / (2 * _Z)) ** 2 + noise**2
    ):
        parts += _shown_by_evidence(parts, labels=labels, shares=shares)
    if not parts and (drop.low <= 0 or drop.value <= _SURE * noise):
        return ()
    costs, claims = np.array([part.cost for part in parts]), np.array([part.claim for part in parts])
    moves = claims / max(claims.sum(), 1) * gap
    # Each part can grow, or shrink, in proportion to its cost. So no part changes sign or passes a costlier one.
    rooms = np.abs(costs) * np.where(costs * gap > 0, _GROWTH, _SHRINKAGE)
    moves += rooms * np.clip((gap - moves.sum()) / (rooms.sum() or 1), -1, 1)
    sizes, causes = np.abs(costs + moves) + 1e-300, []
    for part, value, share in zip(parts, (costs + moves).tolist(), (sizes / sizes.sum()).tolist(), strict=True):
        # Its interval holds its share of the drop's, and its cost with all that it claims, or with what is left.
        half_width = _Z * np.sqrt(part.variance + part.claim * noise**2)
        taken = part.cost + gap * np.array([part.claim, min(part.claim, max(1 + part.claim - claims.sum(), 0))])
        ends = np.r_[
            value,
            taken - half_width,
            taken + half_width,
            value + half_widths * share * (1 if part.claim else _OF_THE_INTERVAL),
        ]
        found = Estimate(value, float(ends.min()), float(ends.max()), LEVEL, "empirical")
        column = part.columns[0] if part.kind == "column" else None
        causes.append(Cause(part.kind, column, tuple(part.columns), found, part.message))
    if abs(rest := float(gap - moves.sum())) > 1e-9 * abs(gap):
        low, high = (rest + np.array([-1, 1]) * np.hypot(half_widths, _Z * noise)).tolist()
        causes.append(Cause("unexplained", None, (), Estimate(rest, low, high, LEVEL, "empirical"), _REST[rest > 0]))
    return tuple(sorted(causes, key=lambda cause: -cause.drop.value))


def _shown_by_evidence(parts: Sequence[Part], *, labels: bool, shares: bool) -> list[Part]:
    """What a drop that the parts cannot come to is put down to. A change of unknown cost could be all of it."""
    if any(part.claim == 1 and not part.cost for part in parts):
        return []
    if labels:
        return [Part("labelling_rule", _RULE, 0.0, 0.0, 1.0)]
    return [Part("class_shares", _SHARES, 0.0, 0.0, 1.0)] * (shares and all(p.kind != "class_shares" for p in parts))
