"""Categories renamed or exchanged. A number with a few values may be a code too."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import gammaln

from shiftgauge.core.types import Array
from shiftgauge.data.encode.repairs import Recode
from shiftgauge.stats.faults.base import Candidates, ColumnFault, Kind
from shiftgauge.stats.faults.cells import Cells
from shiftgauge.stats.faults.filled import written

_EXCHANGEABLE, _LISTED = 6, 3
# The chance that a recoding is a renaming, and not an exchange.
_RENAMED = 0.6
# The chance that levels with hardly any rows come and go so in a new population. It falls quickly with their rows.
_IMITATED = 0.1
# How much a level's share and the mean of its context differ between populations, and what a like name is worth.
_SHARE_SPREAD, _CONTEXT_SPREAD, _LIKE_NAME = 0.15, 0.3, 12.0
# A level with fewer rows than this can vanish or appear by chance.
_FEWEST_ROWS = 5


@dataclass(frozen=True, eq=False)
class Recoded(ColumnFault):
    """In each of the ``pairs``, the target has the second value where the source has the first."""

    pairs: tuple[tuple[float, float], ...]

    @property
    def kind(self) -> Kind:
        return "recoded"

    @property
    def repair(self) -> Recode:
        def cell(value: float) -> str | float:
            return self.column.levels[int(value)] if self.column.kind == "category" else float(f"{value:.7g}")

        return Recode(self.column.name, tuple((cell(new), cell(old)) for old, new in self.pairs))

    def describe(self) -> str:
        names = [[written(self.column, value) for value in pair] for pair in self.pairs]
        if self.pairs[0][::-1] in self.pairs:
            return f"has {names[0][0]} and {names[0][1]} exchanged"
        more = f", and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
        return f"is recoded: it has {', '.join(f'{new} for {old}' for old, new in names[:_LISTED])}{more}"


def candidates(cells: Cells) -> Candidates | None:
    """Any two common values exchanged, and the values that have vanished renamed to those that have appeared."""
    bins, column = cells.bins, cells.column
    (old, old_counts), (new, new_counts) = (np.unique(each, return_counts=True) for each in bins.known)
    if column.kind == "category":
        named = len(column.levels) - 2
        old, old_counts, new, new_counts = (
            old[old < named],
            old_counts[old < named],
            new[new < named],
            new_counts[new < named],
        )
    elif column.kind == "date" or not bins.is_code:
        return None
    common = [each for each in old[np.argsort(-old_counts, kind="stable")].tolist() if each in new][:_EXCHANGEABLE]
    exchanges = [((a, b), (b, a)) for a, b in combinations(common, 2)]
    recodings: list[tuple[tuple[float, float], ...]] = [*exchanges]
    priors = [(1 - _RENAMED) / len(exchanges) for _ in exchanges]
    vanished = old[~np.isin(old, new) & (old_counts >= _FEWEST_ROWS)]
    appeared = new[~np.isin(new, old) & (new_counts >= _FEWEST_ROWS)]
    if len(vanished) and len(appeared):
        recodings.append(_matched(cells, vanished, appeared))
        most, least = sorted((len(vanished), len(appeared)), reverse=True)
        priors.append(_RENAMED * np.exp(gammaln(most - least + 1) - gammaln(most + 1)))
    if not recodings:
        return None
    expected = [
        cells.with_values(np.select([bins.source == a for a, _ in pairs], [b for _, b in pairs], bins.source))
        for pairs in recodings
    ]
    changed = np.array([np.isin(bins.source, [a for a, _ in pairs]).mean() for pairs in recodings])
    imitated = np.array(priors) * _IMITATED * (1 - changed) ** 8
    return Candidates([Recoded(column, pairs) for pairs in recodings], np.array(priors), imitated, np.array(expected))


def _matched(cells: Cells, vanished: Array, appeared: Array) -> tuple[tuple[float, float], ...]:
    """The assignment under which the levels' shares, their rows' contexts and their names agree best."""
    bins = cells.bins
    predicted = np.split(cells.predicted, [len(bins.source)])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(predicted[0].T)))
    whitening = axes / np.sqrt(variances + 0.01 * variances.max() + 1e-12)
    counts, means = [], []
    for values, levels, own in zip((bins.source, bins.target), (vanished, appeared), predicted, strict=True):
        flags = values == levels[:, None]
        counts.append(flags.sum(axis=1))
        means.append(flags @ ((own - own.mean(axis=0)) @ whitening) / counts[-1][:, None])
    chance = 1 / counts[0][:, None] + 1 / counts[1]
    ratios = np.log(counts[1] / counts[0][:, None] * len(bins.source) / len(bins.target))
    costs = ratios**2 / (chance + 4 * _SHARE_SPREAD**2)
    costs += np.sum((means[0][:, None] - means[1]) ** 2, axis=-1) / (chance + _CONTEXT_SPREAD**2)
    if bins.column.kind == "category":
        names = [[bins.column.levels[int(code)].casefold()[:60] for code in own] for own in (vanished, appeared)]
        costs -= _LIKE_NAME * np.array([[_likeness(a, b) for b in names[1]] for a in names[0]])
    ours, theirs = linear_sum_assignment(costs)
    order = np.argsort(-counts[0][ours], kind="stable")
    return tuple(zip(vanished[ours[order]].tolist(), appeared[theirs[order]].tolist(), strict=True))


def _likeness(old: str, new: str) -> float:
    """From 0 to 1. One name that begins the other, as an abbreviation does, counts in full."""
    return 1.0 if old.startswith(new) or new.startswith(old) else SequenceMatcher(None, old, new).ratio() ** 2
