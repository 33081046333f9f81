"""The drop, split between its causes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from shiftgauge.belief.ranges import LEVEL
from shiftgauge.core.estimate import Estimate, MetricEstimate

Kind = Literal["column", "class_shares", "answers", "unfamiliar", "labelling_rule", "unexplained"]
_Z = ndtri((1 + LEVEL) / 2)
# Evidence shows a cause if the drop lies so many standard errors from what the other causes come to.
_SURE = 2.5
# A change that costs less than this share of the source's standard error is no cause.
_SLIGHT = 0.5
# To meet the drop, a part gains or loses at most so many times its cost. The rest is unexplained.
_GROWTH, _SHRINKAGE = 2.0, 0.5
# The rest of the drop's range is for changes that nothing shows.
_OF_THE_RANGE = 0.5
_RULE = "The labels follow another rule than on like rows of the source."
_SHARES = "The classes have other shares than the columns suggest."
_REST = {
    True: "No change that shows accounts for this part: it is chance, small changes, or an allowance for unseen ones.",
    False: "The estimate is kinder by this much than the changes that show, played on the source, would make it.",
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


def split(parts: Sequence[Part], metric: MetricEstimate, *, labels: bool, shares: bool) -> tuple[Cause, ...]:
    """Causes that add up to the drop, the largest first. There are none unless a change shows, or a sure drop.

    What the parts' own costs leave over goes to those that claim it, and then to all in proportion to their costs.

    Args:
        labels, shares: whether the drop rests on target labels, and on known class shares or a known mean.
    """
    drop, source = metric.drop, metric.source
    if not np.isfinite(drop.value):
        return ()
    doubt, luck = (drop.high - drop.low) / (2 * _Z), (source.high - source.low) / (2 * ndtri(0.975))
    parts, gap = list(parts), drop.value - sum(part.cost for part in parts)
    if abs(gap) > _SURE * np.sqrt(sum(part.variance for part in parts) + doubt**2 + 2 * luck**2):
        if labels:
            parts.append(Part("labelling_rule", _RULE, 0.0, 0.0, 1.0))
        elif shares and not any(part.kind == "class_shares" for part in parts):
            parts.append(Part("class_shares", _SHARES, 0.0, 0.0, 1.0))
    if not parts and drop.low <= _SURE * luck:
        return ()
    parts = [part for part in parts if part.claim * abs(drop.value) + abs(part.cost) > _SLIGHT * luck]
    costs, claims = np.array([part.cost for part in parts]), np.array([part.claim for part in parts])
    gap, arms = drop.value - costs.sum(), np.array([drop.low - drop.value, drop.high - drop.value])
    # Each part can grow, or shrink, in proportion to its cost. So no part changes sign or passes a costlier one.
    rooms = np.abs(costs) * np.where(costs * gap > 0, _GROWTH, _SHRINKAGE)
    moves = claims / max(claims.sum(), 1) * gap
    left = gap - moves.sum()
    moves += rooms * np.clip(left / (rooms.sum() or 1), -1, 1)
    shares = (np.abs(costs + moves) + 1e-300) / (np.abs(costs + moves) + 1e-300).sum()
    causes = []
    for part, value, share in zip(parts, (costs + moves).tolist(), shares.tolist(), strict=True):
        # Its range holds what it costs by itself, and its share of the drop's own range.
        alone = (value if part.claim else part.cost) + np.array([-_Z, _Z]) * np.sqrt(
            part.variance + part.claim * luck**2
        )
        ends = np.concatenate([alone, value + arms * share * (1 if part.claim else _OF_THE_RANGE), [value]])
        found = Estimate(value, float(ends.min()), float(ends.max()), LEVEL, "empirical")
        column = part.columns[0] if part.kind == "column" else None
        causes.append(Cause(part.kind, column, tuple(part.columns), found, part.message))
    if abs(rest := float(gap - moves.sum())) > 1e-9 * abs(gap):
        low, high = (rest + np.array([-1, 1]) * np.hypot(arms, _Z * luck)).tolist()
        causes.append(Cause("unexplained", None, (), Estimate(rest, low, high, LEVEL, "empirical"), _REST[rest > 0]))
    return tuple(sorted(causes, key=lambda cause: -cause.drop.value))
