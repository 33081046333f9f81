"""Changes played on the source's rows, whose labels are known: as new weights, or as values taken from target rows."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri

from shiftgauge.core.types import Array

_ROUNDS, _MOST_WEIGHT = 12, 30.0
# Another mix of rows makes rare values at most so many times commoner.
_SURGE, _SWAPPABLE = 8, 6
_LEVELS, _NEARLY_ALL = np.linspace(0.1, 0.9, 17), 0.2


def raked(start: Array, goals: Mapping[int, tuple[Array, Array]]) -> dict[int, Array]:
    """For each goal of rows' bins and their wanted shares, a factor on each row's weight. Together they meet all."""
    factors = {key: np.ones(len(start)) for key in goals}
    for _ in range(_ROUNDS if len(goals) > 1 else 1):
        for key, (bins, wanted) in goals.items():
            weights = start * np.prod([own for other, own in factors.items() if other != key], axis=0)
            found = np.bincount(bins, weights, len(wanted)) / weights.sum()
            factors[key] = np.clip((wanted + 1e-4) / (found + 1e-4), 1 / _MOST_WEIGHT**2, _MOST_WEIGHT)[bins]
    return factors


def donors(
    values: tuple[Array, Array], weights: Array, likeness: float, *, ordered: bool, rng: np.random.Generator
) -> Array:
    """For each source row, the target row whose value it would have had, if measured as the target is.

    Values that have become commoner, such as a default or a gap, strike rows at random. Other numbers keep their rank,
    and other categories their value, as far as the likeness goes.

    Args:
        values: the column on the source and on the target, with NaN where it is missing.
        weights: what makes the source's rows the target's population.
        likeness: the correlation between the true value and the measured one, from -1 to 1.
    """
    source, target = (np.where(np.isnan(each), np.inf, each) for each in values)
    seen, which = np.unique(np.concatenate([source, target]), return_inverse=True)
    ours, theirs = np.split(which, [len(source)])
    before = np.bincount(ours, weights, len(seen)) / weights.sum()
    after = np.bincount(theirs, None, len(seen)) / len(target)
    surplus = np.maximum(after - before, 0)
    if ordered:  # Among numbers, only a value that stands out from its neighbours is a stuck one.
        beside = np.maximum(np.append(after[1:], 0), np.append(0, after[:-1]))
        surplus *= (seen == np.inf) | ((after > 3 * beside) & (surplus > 0.03) & (len(seen) > 20))
    by_value = np.argsort(theirs, kind="stable")
    noise = rng.random(len(source))

    def at(shares: Array, places: Array) -> Array:
        """The target rows at these quantiles, where each value has so much of a share."""
        total = np.cumsum((shares / np.maximum(after, 1e-12))[theirs[by_value]])
        return by_value[np.searchsorted(total, places * total[-1]).clip(max=len(target) - 1)]

    if ordered:
        struck = noise < surplus.sum()
        rest = np.where(seen == np.inf, 0, after - surplus)
        known = np.where(seen == np.inf, 0, before)
        ranks = (np.cumsum(known)[ours] - known[ours] * rng.random(len(source))) / (known.sum() or 1)
        blurred = likeness * ndtri(ranks.clip(1e-6, 1 - 1e-6)) + np.sqrt(1 - likeness**2) * rng.normal(size=len(source))
        kept = at(rest, ndtr(blurred))
        kept = np.where((source == np.inf) & (target == np.inf).any(), by_value[-1], kept)
    else:
        struck = noise * before[ours] >= after[ours]
        kept = by_value[np.searchsorted(theirs[by_value], ours).clip(max=len(target) - 1)]
        # The rows that were struck have loosened the column's link to the others already.
        loose = rng.random(len(source)) > likeness / max(1 - 2 * surplus.sum(), 1e-9)
        kept = np.where(loose & (surplus.sum() < 0.5), rng.integers(len(target), size=len(source)), kept)
    return np.where(struck, at(surplus, rng.random(len(source))), kept) if surplus.any() else kept


def has_new_values(source: Array, target: Array) -> bool:
    """Whether the target has more values that the source lacks, or that lie beyond it, than another mix would."""
    ours, theirs = source[~np.isnan(source)], target[~np.isnan(target)]
    if not (len(ours) and len(theirs)):
        return True
    seen, counts = np.unique(ours, return_counts=True)
    times = len(theirs) / len(ours)
    beyond = np.sum((theirs < seen[0]) | (theirs > seen[-1]))
    unseen = np.sum(~np.isin(theirs, seen))
    return bool(beyond > 5 + _SURGE * times or unseen > 5 + _SURGE * times * np.sum(counts == 1))


def keeps_its_shape(source: Array, target: Array) -> bool:
    """Whether a new zero and unit account for nearly all of a number's move."""
    ours, theirs = (np.nanquantile(each, _LEVELS) if np.isfinite(each).any() else _LEVELS for each in (source, target))
    if min(len(np.unique(ours)), len(np.unique(theirs))) < len(_LEVELS) / 2:
        return False
    u, v = ours - ours.mean(), theirs - theirs.mean()
    left = u - v * (u @ v) / (v @ v + 1e-300)
    return bool(np.abs(left).mean() < _NEARLY_ALL * min(np.abs(ours - theirs).mean(), ours.std()))


def swapped_values(source: Array, target: Array) -> tuple[float, float] | None:
    """Two common values, if their having changed places accounts for nearly all of a move in the shares."""
    seen, which = np.unique(np.concatenate([source, target]), return_inverse=True)
    before, after = (np.bincount(each, minlength=len(seen)) / len(each) for each in np.split(which, [len(source)]))
    common = [k for k in np.argsort(-before - after, kind="stable")[:_SWAPPABLE].tolist() if not np.isnan(seen[k])]
    best, found = 2 * np.sqrt(1 / len(source) + 1 / len(target)), None
    for a, b in combinations(common, 2):
        moved, left = (abs(after[a] - before[i]) + abs(after[b] - before[j]) for i, j in ((a, b), (b, a)))
        if left < 2 * _NEARLY_ALL * moved and moved - left > best:
            best, found = moved - left, (float(seen[a]), float(seen[b]))
    return found


def unblurred(source: Array, target: Array) -> float:
    """The likeness that noise would leave, as far as a number has spread out on both sides; otherwise 1."""
    ours, theirs = source[~np.isnan(source)], target[~np.isnan(target)]
    if not (len(ours) and len(theirs)):
        return 1.0
    (low, high), (lower, higher) = (np.quantile(each, [0.05, 0.95]) for each in (ours, theirs))
    wider = 2 * min(low - lower, higher - high)
    return float((high - low) / (high - low + wider)) if wider > 0 else 1.0


def likeness(scores: Array, others: Array, weights: Array, likely: float) -> float:
    """How much of a column's link to the others is left on the target. It is ``likely``, unless they show otherwise.

    Args:
        scores, others: (rows,) and (columns, rows), standardised, with the source's rows first.
        weights: those rows'.
    """
    rows = len(weights)
    ours = others[:, :rows] * weights / weights.mean()
    line = np.linalg.solve(ours @ others[:, :rows].T + 20 * np.eye(len(others)), ours @ scores[:rows])
    (a, b), (u, v) = (np.split(each, [rows]) for each in (scores, line @ others))
    if not (a.std() and b.std() and u.std() and v.std()):
        return likely
    spread, now = np.cov(a, u, aweights=weights), np.corrcoef(b, v)[0, 1]
    # The fit flatters the link on the rows that it was made on.
    was = np.sqrt(max(spread[0, 1] ** 2 / (spread[0, 0] * spread[1, 1] + 1e-12) - len(others) / rows, 1e-6))
    error = (1 - min(was, abs(now)) ** 2) * np.sqrt(2 / rows + 1 / len(b)) / was + 0.03
    lost = likely - now / was
    lost *= max(1 - 4 * error**2 / (lost**2 + 1e-12), 0)  # What chance explains is taken as no loss.
    return float(np.clip(likely - lost, -1, 1))
