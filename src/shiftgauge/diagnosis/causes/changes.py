"""The few changes that account for how a table moved.

Both domains are summed up by the shares of rows in each column's bins, and by the products of columns that go together.
Three kinds of change move those statistics, each in its own way:

- Another *population*, chosen by one column, moves that column, and the others as far as they go with it.
- Other *class shares* move every column as far as it goes with the label.
- Another *measurement* of one column moves that column's statistics, and no others. If it is only *loosened*, as by a
  bad join, its products all shrink alike.

Each is a linear regression of the statistics' move, in the metric of their sampling noise. So changes are chosen by
forward selection, and a column's two kinds are weighed by how well each fits.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import chdtri

from shiftgauge.core.types import Array

CLASSES = -1
_POPULATION, _MEASURED, _LOOSENED = range(3)
MOST_CHANGES, _GONE = 16, 1e-3
# The chance that some change is found between two samples of one population.
_FALSE_FINDS = 0.02
_BINS, _LEVELS, _ROWS_A_BIN, _PARTNERS, _SURE_LINK = 8, 12, 30, 4, 2.0

Key = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Binned:
    """One column on the source's rows and then the target's.

    Attributes:
        bins: each row's, from 0.
        score: a number of mean 0 and variance 1 in each domain, that says how the column goes with others.
        pooled: the same on one scale for both domains.
    """

    bins: Array
    score: Array
    pooled: Array

    @classmethod
    def of(cls, source: Array, target: Array, level_by: Array | None) -> "Binned":
        """Bins come from both domains alike. A category's levels are scored by their source rows' mean ``level_by``."""
        values = np.concatenate([source, target])
        sizes = (len(source), len(target))
        missing = np.isnan(values)
        rows = len(values) * _ROWS_A_BIN / min(sizes)
        seen, which, counts = np.unique(np.where(missing, np.inf, values), return_inverse=True, return_counts=True)
        if level_by is not None or len(seen) <= _BINS:
            common = np.argsort(-counts, kind="stable")[:_LEVELS]
            bins = np.where(np.isin(which, common[counts[common] >= rows / 6]), which, -1)
        else:
            middles = (np.cumsum(counts) - counts / 2) / len(values)
            bins = (middles * np.clip(len(values) // rows, 2, _BINS)).astype(int)[which]
            if counts.max() >= rows / 2:  # A default, or a stuck value.
                bins[which == counts.argmax()] = -1
            if missing.sum() >= rows / 6:
                bins[missing] = -2
        if level_by is None:
            score = np.where(missing, np.nan, (np.cumsum(counts) - counts / 2)[which])
        else:
            sums, times = (np.bincount(which[: sizes[0]], each, len(seen)) for each in (level_by, None))
            score = ((sums + 5 * level_by.mean()) / (times + 5))[which]
        parts = [_standard(part) for part in np.split(score, sizes[:1])]
        return cls(np.unique(bins, return_inverse=True)[1], np.concatenate(parts), _standard(score))


@dataclass(frozen=True, eq=False)
class Change:
    """One column's, or that of the ``CLASSES``.

    Attributes:
        evidence: the log-likelihood ratio of another measurement against another population.
        followers: the other columns that it moves more than any other change does.
        shares: for the classes, each one's new share.
    """

    column: int
    evidence: float
    followers: tuple[int, ...]
    shares: Array | None = None


def find_changes(columns: Sequence[Binned], y: Array | None, sizes: tuple[int, int]) -> list[Change]:
    """The changes, the clearest first. ``y`` has the source's classes, if there are any."""
    fit = _Fit(columns, y, sizes)
    chosen: list[Key] = []
    while fit.designs and len(chosen) < MOST_CHANGES and (best := fit.best(chosen)) is not None:
        chosen.append(best)
    for each in list(chosen):  # An early choice may have stood in for later ones.
        place = chosen.index(each)
        others = [other for other in chosen if other != each]
        chosen[place : place + 1] = filter(None, [fit.best(others)])
    moves, found = fit.moves(chosen), []
    for number, (column, kind) in enumerate(chosen):
        gains, noise = fit.gains([each for each in chosen if each[0] != column], [(column, k) for k in range(3)])
        lead = [gain - noise * rank for gain, rank in gains]
        # A population's regressors are estimated on the source. Their sampling error costs this much of its gain.
        noise_loss = gains[_POPULATION][0] * fit.freedom / sizes[0]
        excess = max(lead[1:]) - lead[0] - noise_loss
        evidence = 0.0 if column == CLASSES else excess / (2 * noise * np.sqrt(1 + noise_loss))
        taken = {each for each, _ in chosen}
        followers = () if kind != _POPULATION else tuple(j for j in fit.followers(moves, number) if j not in taken)
        found.append(Change(column, evidence, followers, fit.shares(chosen) if column == CLASSES else None))
    return found


class _Fit:
    """The statistics' move and each change's regressors, whitened. A change is a column and a kind."""

    def __init__(self, columns: Sequence[Binned], y: Array | None, sizes: tuple[int, int]) -> None:
        pairs = _pairs(np.array([each.score for each in columns]))
        parts = [each.bins == np.arange(each.bins.max() + 1)[:, None] for each in columns]
        self.owner = np.repeat(np.arange(len(columns)), [len(part) for part in parts])
        products = [columns[j].pooled * columns[k].pooled for j, k in pairs]
        source, target = np.split(np.vstack([*parts, *products], dtype=np.float32), sizes[:1], axis=1)
        self.move = (target.mean(axis=1) - source.mean(axis=1)).astype(float)
        means = source.mean(axis=1)
        source, target = (part - part.mean(axis=1, keepdims=True) for part in (source, target))
        spread = (source @ source.T / sizes[0]).astype(float)
        noise = spread / sizes[0] + target @ target.T / sizes[1] ** 2
        # Few rows for many statistics give a poor covariance, so it is drawn towards its diagonal.
        self.variance = np.diag(noise) + 1 / min(sizes) ** 2
        pull = min(0.02 + len(noise) / min(sizes), 1)
        root = linalg.cholesky((1 - pull) * noise + pull * np.diag(self.variance), lower=True)
        self.white = linalg.solve_triangular(root, np.eye(len(root)), lower=True)
        self.raw: dict[Key, Array] = {}
        for j in range(len(columns)):
            if len(own := np.flatnonzero(self.owner == j)) > 1:
                linked = [len(self.owner) + number for number, pair in enumerate(pairs) if j in pair]
                self.raw[j, _POPULATION] = spread[:, own]
                self.raw[j, _MEASURED] = np.eye(len(root))[:, [*own, *linked]]
                self.raw[j, _MEASURED][own, : len(own)] -= 1 / len(own)  # The shares still sum to one.
                self.raw[j, _LOOSENED] = np.eye(len(root))[:, linked] @ (means + self.move / 2)[linked, None]
        if y is not None:
            classes = (y[:, None] == np.arange(y.max() + 1)).astype(float)
            self.class_shares = classes.mean(axis=0)
            self.raw[CLASSES, _POPULATION] = source @ classes / sizes[0]
        self.designs = {key: _basis(self.white @ raw) for key, raw in self.raw.items()}
        self._places = {key: place for place, key in enumerate(self.designs)}
        width = max([1, *(design.shape[1] for design in self.designs.values())])
        self._stacked = np.zeros((len(self.designs) + 1, width, len(root)), np.float32)
        for own, design in zip(self._stacked, self.designs.values(), strict=False):
            own[: design.shape[1]] = design.T
        self.freedom = max(len(root) - len(columns), 1)

    def gains(self, chosen: Sequence[Key], candidates: Sequence[Key]) -> tuple[list[tuple[float, int]], float]:
        """The chi-squared that each candidate adds to the chosen, with its degrees of freedom; and the noise's scale.

        That is above 1 where even the best candidate leaves more than chance would: there, all evidence counts less.
        """
        used = _basis(np.hstack([self.white[:, :0], *(self.designs[each] for each in chosen)]))
        left = self.white @ self.move
        left -= used @ (used.T @ left)
        designs = self._stacked[[self._places.get(each, -1) for each in candidates]]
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
        found = list(zip(gains.tolist(), ranks.astype(int).tolist(), strict=True))
        gain, rank = max(found, default=(0.0, 0))
        return found, max((left @ left - gain) / max(self.freedom - used.shape[1] - rank, 10), 1.0)

    def best(self, chosen: Sequence[Key]) -> Key | None:
        """The change that adds most beyond chance, if any does."""
        taken = {column for column, _ in chosen}
        candidates = [each for each in self.designs if each[0] not in taken]
        gains = self.gains(chosen, candidates)[0] if candidates else []
        beyond = [gain - chdtri(rank, _FALSE_FINDS / len(self.designs)) if rank > 0 else -1 for gain, rank in gains]
        return candidates[int(np.argmax(beyond))] if max(beyond, default=0) > 0 else None

    def _coefficients(self, chosen: Sequence[Key]) -> list[Array]:
        raws = [self.raw[each] for each in chosen]
        design = self.white @ np.hstack([self.white[:, :0], *raws])
        sizes = np.linalg.norm(design, axis=0) + 1e-12
        found = np.linalg.lstsq(design / sizes, self.white @ self.move, rcond=1e-4)[0] / sizes
        return np.split(found, np.cumsum([raw.shape[1] for raw in raws]))[:-1]

    def moves(self, chosen: Sequence[Key]) -> Array:
        """(changes, columns): the chi-squared by which each change moves each column's bins."""
        moves = [self.raw[each] @ own for each, own in zip(chosen, self._coefficients(chosen), strict=True)]
        return np.array([np.bincount(self.owner, (move**2 / self.variance)[: len(self.owner)]) for move in moves])

    def followers(self, moves: Array, number: int) -> list[int]:
        """The columns that one change moves beyond chance, and more than the others do; the most moved first."""
        clear = moves[number] > chdtri(np.bincount(self.owner), _FALSE_FINDS / moves.shape[1])
        return [j for j in np.argsort(-moves[number]).tolist() if clear[j] and moves[:, j].argmax() == number]

    def shares(self, chosen: Sequence[Key]) -> Array:
        """The classes' shares under their own change alone."""
        tilt = self._coefficients(chosen)[list(chosen).index((CLASSES, _POPULATION))]
        shares = self.class_shares * np.maximum(1 + tilt - self.class_shares @ tilt, 0.01)
        return shares / shares.sum()


def _pairs(scores: Array) -> list[tuple[int, int]]:
    """Each column with those that it goes with most. Both domains choose them, so that chance favours neither."""
    links = np.abs(scores @ scores.T) / scores.shape[1] - np.eye(len(scores))
    least = _SURE_LINK / np.sqrt(scores.shape[1])
    partners = np.argsort(-links, axis=1, kind="stable")[:, :_PARTNERS].tolist()
    return sorted({(min(j, k), max(j, k)) for j, own in enumerate(partners) for k in own if links[j, k] > least})


def _basis(design: Array) -> Array:
    """Orthonormal columns that span the same."""
    sizes, axes = np.linalg.eigh(design.T @ design)
    kept = sizes > 1e-9 * sizes.max(initial=0)
    return design @ axes[:, kept] / np.sqrt(sizes[kept])


def _standard(score: Array) -> Array:
    known = ~np.isnan(score)
    if not known.any() or np.ptp(score[known]) == 0:
        return np.zeros(len(score))
    return np.clip(np.where(known, score - score[known].mean(), 0) / score[known].std(), -3, 3)
