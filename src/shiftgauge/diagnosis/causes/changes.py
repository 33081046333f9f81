"""The few changes that account for how a table moved.

Both domains are summed up by the shares of rows in each column's bins. Two kinds of change move those shares:

- Another *population*, chosen by one column, moves that column, and the others as far as they go with it.
- Other *class shares* move every column as far as it goes with the label.

Each is a linear regression of the shares' move, in the metric of their sampling noise, and changes are chosen by
forward selection.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import chdtri

from shiftgauge.core.types import Array

CLASSES = -1
MOST_CHANGES, _GONE = 16, 1e-3
# The chance that some change is found between two samples of one population.
_FALSE_FINDS = 0.02
_BINS, _LEVELS, _ROWS_A_BIN = 8, 12, 30


def binned(source: Array, target: Array, *, is_category: bool) -> Array:
    """The bin of each of the source's rows and then the target's, from 0. Bins come from both domains alike."""
    values = np.concatenate([source, target])
    missing = np.isnan(values)
    rows = len(values) * _ROWS_A_BIN / min(len(source), len(target))
    seen, which, counts = np.unique(np.where(missing, np.inf, values), return_inverse=True, return_counts=True)
    if is_category or len(seen) <= _BINS:
        common = np.argsort(-counts, kind="stable")[:_LEVELS]
        bins = np.where(np.isin(which, common[counts[common] >= rows / 6]), which, -1)
    else:
        middles = (np.cumsum(counts) - counts / 2) / len(values)
        bins = (middles * np.clip(len(values) // rows, 2, _BINS)).astype(int)[which]
        if counts.max() >= rows / 2:  # A default, or a stuck value.
            bins[which == counts.argmax()] = -1
        if missing.sum() >= rows / 6:
            bins[missing] = -2
    return np.unique(bins, return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Change:
    """One column's, or that of the ``CLASSES``.

    Attributes:
        followers: the other columns that it moves more than any other change does.
    """

    column: int
    followers: tuple[int, ...]


def find_changes(columns: Sequence[Array], y: Array | None, sizes: tuple[int, int]) -> list[Change]:
    """The changes in some ``binned`` columns, the clearest first. ``y`` has the source's classes, if there are any."""
    fit = _Fit(columns, y, sizes)
    chosen: list[int] = []
    while fit.designs and len(chosen) < MOST_CHANGES and (best := fit.best(chosen)) is not None:
        chosen.append(best)
    for each in list(chosen):  # An early choice may have stood in for later ones.
        place = chosen.index(each)
        others = [other for other in chosen if other != each]
        chosen[place : place + 1] = [best] if (best := fit.best(others)) is not None else []
    moves = fit.moves(chosen)
    return [Change(own, tuple(j for j in fit.followers(moves, k) if j not in chosen)) for k, own in enumerate(chosen)]


class _Fit:
    """The statistics' move and each change's regressors, whitened."""

    def __init__(self, columns: Sequence[Array], y: Array | None, sizes: tuple[int, int]) -> None:
        parts = [each == np.unique(each)[:, None] for each in columns]
        self.owner = np.repeat(np.arange(len(columns)), [len(part) for part in parts])
        source, target = np.split(np.vstack(parts, dtype=np.float32), sizes[:1], axis=1)
        self.move = (target.mean(axis=1) - source.mean(axis=1)).astype(float)
        counts = source.sum(axis=1)
        source, target = (part - part.mean(axis=1, keepdims=True) for part in (source, target))
        spread = (source @ source.T / sizes[0]).astype(float)
        noise = spread / sizes[0] + target @ target.T / sizes[1] ** 2
        # Few rows for many statistics give a poor covariance, so it is drawn towards its diagonal.
        self.variance = np.diag(noise) + 1 / min(sizes) ** 2
        pull = min(0.02 + len(noise) / min(sizes), 1)
        root = linalg.cholesky((1 - pull) * noise + pull * np.diag(self.variance), lower=True)
        self.white = linalg.solve_triangular(root, np.eye(len(root)), lower=True)
        self.raw: dict[int, Array] = {}
        for j in range(len(columns)):
            if len(own := np.flatnonzero(self.owner == j)) > 1:
                # The few source rows of a rare bin say little of what the other columns are like there.
                known = counts[own] / (counts[own] + _ROWS_A_BIN)
                self.raw[j] = spread[:, own] * np.where((self.owner == j)[:, None], 1, known)
                self.raw[j][own] += (
                    (np.eye(len(own)) - 1 / len(own)) * _ROWS_A_BIN / sizes[0] * (counts[own] < _ROWS_A_BIN)
                )
        if y is not None:
            classes = (y[:, None] == np.arange(y.max() + 1)).astype(float)
            self.raw[CLASSES] = source @ classes / sizes[0]
        self.designs = {key: _basis(self.white @ raw) for key, raw in self.raw.items()}
        self._places = {key: place for place, key in enumerate(self.designs)}
        width = max([1, *(design.shape[1] for design in self.designs.values())])
        self._stacked = np.zeros((len(self.designs), width, len(root)), np.float32)
        for own, design in zip(self._stacked, self.designs.values(), strict=False):
            own[: design.shape[1]] = design.T

    def gains(self, chosen: Sequence[int], candidates: Sequence[int]) -> list[tuple[float, int]]:
        """The chi-squared that each candidate adds to the chosen, with its degrees of freedom."""
        used = _basis(np.hstack([self.white[:, :0], *(self.designs[each] for each in chosen)]))
        left = self.white @ self.move
        left -= used @ (used.T @ left)
        designs = self._stacked[[self._places[each] for each in candidates]]
        flat = designs.reshape(-1, len(left))
        shared = (flat @ used.astype(np.float32)).reshape(*designs.shape[:2], -1)
        along = flat @ left.astype(np.float32)
        # What the chosen leave of each candidate's directions. One that is all but gone counts for nothing.
        own = (np.abs(designs).sum(axis=2, keepdims=True) > 0) * np.eye(designs.shape[1]) - shared @ shared.transpose(
            0, 2, 1
        )
        inverse = np.linalg.inv(own + _GONE * np.eye(designs.shape[1]))
        along = along.reshape(designs.shape[:2])
        gains = np.einsum("ci,cij,cj->c", along, inverse, along)
        ranks = np.einsum("cij,cji->c", inverse, own).round()
        return list(zip(gains.tolist(), ranks.astype(int).tolist(), strict=True))

    def best(self, chosen: Sequence[int]) -> int | None:
        """The change that adds most beyond chance, if any does."""
        candidates = [each for each in self.designs if each not in chosen]
        gains = self.gains(chosen, candidates) if candidates else []
        beyond = [gain - chdtri(rank, _FALSE_FINDS / len(self.designs)) if rank > 0 else -1 for gain, rank in gains]
        return candidates[int(np.argmax(beyond))] if max(beyond, default=0) > 0 else None

    def _coefficients(self, chosen: Sequence[int]) -> list[Array]:
        raws = [self.raw[each] for each in chosen]
        design = self.white @ np.hstack([self.white[:, :0], *raws])
        sizes = np.linalg.norm(design, axis=0) + 1e-12
        found = np.linalg.lstsq(design / sizes, self.white @ self.move, rcond=1e-4)[0] / sizes
        return np.split(found, np.cumsum([raw.shape[1] for raw in raws]))[:-1]

    def moves(self, chosen: Sequence[int]) -> Array:
        """(changes, columns): the chi-squared by which each change moves each column's bins."""
        moves = [self.raw[each] @ own for each, own in zip(chosen, self._coefficients(chosen), strict=True)]
        return np.array([np.bincount(self.owner, move**2 / self.variance) for move in moves])

    def followers(self, moves: Array, number: int) -> list[int]:
        """The columns that one change moves beyond chance, and more than the others do; the most moved first."""
        clear = moves[number] > chdtri(np.bincount(self.owner), _FALSE_FINDS / moves.shape[1])
        return [j for j in np.argsort(-moves[number]).tolist() if clear[j] and moves[:, j].argmax() == number]


def _basis(design: Array) -> Array:
    """Orthonormal columns that span the same."""
    sizes, axes = np.linalg.eigh(design.T @ design)
    kept = sizes > 1e-9 * sizes.max(initial=0)
    return design @ axes[:, kept] / np.sqrt(sizes[kept])
