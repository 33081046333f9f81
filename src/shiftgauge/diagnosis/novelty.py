"""Out-of-distribution rows: those that resemble no class of the source, or for a number no row of it.

Under a shift every row is far from the source, so a row's novelty is relative, as in the local outlier factor:

    log d(row, its source neighbours) - (log d(those, their target neighbours) + log d(row, its target neighbours)) / 2

Unfamiliar rows come in groups, so each row's figure is averaged with its target neighbours'.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.utils.extmath import randomized_svd

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.registry import ZERO_SHOT
from shiftgauge.methods.scaling import unit
from shiftgauge.stats.collapse import skill

_AXES, _MOST_ROWS, _FEWEST_ROWS, _CHUNK_ROWS = 40, 1500, 40, 2000
_SOURCE_NEIGHBOURS, _REVERSE_NEIGHBOURS, _TARGET_NEIGHBOURS, _ROUNDS, _SMOOTHING = 3, 5, 10, 5, 0.8
# Distances under this share of a class's radius are all alike: copies and codes have neighbours at none.
_FLOOR = 0.3
# In a table, a column counts by its bearing on the label, plus this share of the mean: a new class may differ in any.
_IDLE = 0.15
# The rows between the first two quantiles are taken as familiar. The third, among source rows, is where strange begins.
_QUANTILES = 0.1, 0.4, 0.98
# An unfamiliar row lies beyond that by this logarithm of a ratio of distances. Fewer than this share are no finding.
_MARGIN, _LEAST_SHARE = 0.15, 0.02
# In a row's score, names that are always right count as much as the three other signs together.
_NAMES_WEIGHT = 3.0


@dataclass(frozen=True, eq=False)
class Novelty:
    """A sample of the target is judged, and any other row goes with the nearest row of that sample."""

    comparison: Comparison

    @cached_property
    def _rows(self) -> tuple[Array, Array]:
        reference = self.comparison.reference
        rng = generator(self.comparison.reference.settings.seed, "unfamiliar")
        source, target = (
            np.sort(rng.permutation(len(d))[:_MOST_ROWS]) for d in (reference.source, self.comparison.target)
        )
        return source, target

    @property
    def positions(self) -> Array:
        """Those of the sample in the whole target."""
        return self.comparison.rows[self._rows[1]]

    @cached_property
    def _space(self) -> tuple[Callable[[Matrix], Array], Array, Array, float]:
        """What makes points of rows, with each class about round; both samples as points; and a class's radius."""
        reference = self.comparison.reference
        weights = reference.ensemble.relevance + _IDLE * reference.ensemble.relevance.mean() + 1e-6

        def scaled(X: Matrix) -> Matrix:
            return reference.ensemble.scaler(X) * weights if reference.is_table else reference.ensemble.scaler(X)

        source = scaled(reference.source.X[self._rows[0]])
        target = scaled(self.comparison.target.X[self._rows[1]])
        axes = np.eye(source.shape[1]) if source.shape[1] <= _AXES else _principal_axes(source, target)
        points = np.asarray(source @ axes, float)
        y = reference.source.y[self._rows[0]]
        classes = reference.task.groups(y)
        members = np.eye(classes.max() + 1)[classes]
        within = points - (members.T @ points / members.sum(axis=0)[:, None])[classes]
        sizes, turn = np.linalg.eigh(within.T @ within / len(y))
        turn /= np.sqrt(sizes.clip(0) + sizes.mean() / 3 + 1e-6 * points.var() + 1e-12)
        axes = (axes @ turn).astype(np.float32)
        origin = (points.mean(axis=0) @ turn).astype(np.float32)
        radius = float(np.sqrt(np.mean((within @ turn) ** 2) * len(turn))) + 1e-3
        return lambda X: scaled(X) @ axes - origin, source @ axes - origin, target @ axes - origin, radius

    @cached_property
    def _novelty(self) -> tuple[Array, Array]:
        _, source, target, radius = self._space
        return _novelty(source, target, _FLOOR * radius)

    @cached_property
    def _flags(self) -> Array:
        """The sample's unfamiliar rows. One half of the source, judged by the other, shows what is usual."""
        half = self.comparison.reference.place[self._rows[0]] < 0.5
        if min(half.sum(), (~half).sum(), len(self.positions) / 2) < _FEWEST_ROWS / 2:
            return np.zeros(len(self.positions), bool)
        (_, source, _, radius), own = self._space, self._novelty[0]
        usual = np.quantile(_novelty(source[half], source[~half], _FLOOR * radius)[0], _QUANTILES)
        low, middle = np.quantile(own, _QUANTILES[:2])
        stretch = max((middle - low) / (usual[1] - usual[0] + 1e-3), 1)
        flags = own > low + stretch * (usual[2] - usual[0]) + _MARGIN
        return flags & (flags.sum() >= max(_LEAST_SHARE * len(flags), _TARGET_NEIGHBOURS / 2))

    @cached_property
    def _nearest(self) -> Array:
        """For each row of the whole target, its row of the sample."""
        (place, _, sample, _), whole = self._space, self.comparison.whole
        found, halved = np.full(len(whole), -1), np.sum(sample**2, axis=1) / 2
        found[self.positions] = np.arange(len(sample))
        others = np.flatnonzero(found < 0)
        for rows in (others[start : start + _CHUNK_ROWS] for start in range(0, len(others), _CHUNK_ROWS)):
            closeness = place(whole.X[rows]) @ sample.T
            found[rows] = np.subtract(closeness, halved, out=closeness).argmax(axis=1)
        return found

    @cached_property
    def unfamiliar(self) -> Array:
        """Which rows of the whole target are."""
        return self._flags[self._nearest] if self._flags.any() else np.zeros(len(self.comparison.whole), bool)

    @property
    def share(self) -> float:
        """Their share of it."""
        return float(np.average(self.unfamiliar, weights=self.comparison.whole.weights))

    def scores(self, confidence: Array | None) -> Array:
        """For each row of the whole target, from 0 to 1: over a half if it is unfamiliar, and more as it is stranger.

        Args:
            confidence: for classes, each row's chance of its likeliest one. A row between the classes is stranger.
        """
        own, peers = self._novelty
        total = _standard(own)
        if confidence is not None:
            total += _standard(_smoothed(-logit(confidence[self.positions].clip(0, 0.9999)), peers))
            # The further the domains are apart, the less distances say, and the more directions do.
            total += max(2 * self.comparison.domain_test[1] - 1, 0) * _standard(_smoothed(self._angles(), peers))
            total += self._beyond_names(peers)
        return ((self._flags + expit(total / 2)) / 2)[self._nearest]

    def _beyond_names(self, peers: Array) -> Array | float:
        """How far each row of the sample lies from every class's name, as far as the source bears the names out."""
        reference = self.comparison.reference
        if (zero_shot := reference.ensemble.members.get(ZERO_SHOT)) is None or reference.name_vectors is None:
            return 0.0
        used = reference.name_vectors.any(axis=0)
        cosines = unit(self.comparison.target.X[self._rows[1]][:, used]) @ reference.name_vectors[:, used].T
        weight = _NAMES_WEIGHT * max(skill(zero_shot.on_source, reference.held.y), 0)
        return weight * _standard(_smoothed(-cosines.max(axis=1), peers))

    def _angles(self) -> Array:
        """For the sample's rows, less the greatest cosine to a class's mean. Each is seen from its domain's middle."""
        (_, source, target, _), y = self._space, self.comparison.reference.source.y[self._rows[0]]
        means = np.array([source[y == each].mean(axis=0) for each in np.unique(y)])
        return -np.max(unit(target - target.mean(axis=0)) @ unit(means).T, axis=1)


def _standard(values: Array) -> Array:
    return (values - np.median(values)) / (values.std() or 1)


def _principal_axes(source: Matrix, target: Matrix) -> Array:
    if not sparse.issparse(source):
        return randomized_svd(np.vstack([source, target]) - source.mean(axis=0), _AXES, n_iter=3, random_state=0)[2].T
    rows = sparse.vstack([source, target], format="csr")
    used = np.union1d(rows.indices, [0])  # The cost follows the columns, empty or not.
    found = randomized_svd(rows[:, used], _AXES, n_iter=3, random_state=0)[2].T
    axes = np.zeros((rows.shape[1], found.shape[1]), np.float32)
    axes[used] = found
    return axes


def _novelty(source: Array, target: Array, floor: float) -> tuple[Array, Array]:
    """Each target point's, as a logarithm, and its nearest target points."""
    across, among = _squares(target, source), _squares(target, target)
    np.fill_diagonal(among, np.inf)
    (away, neighbours), (apart, peers) = _least(across, _SOURCE_NEIGHBOURS), _least(among, _TARGET_NEIGHBOURS)
    reverse = np.log(_least(np.ascontiguousarray(across.T), _REVERSE_NEIGHBOURS)[0] + floor)[neighbours].mean(axis=1)
    return _smoothed(np.log(away + floor) - (reverse + np.log(apart + floor)) / 2, peers), peers


def _squares(first: Array, second: Array) -> Array:
    """Squared distances."""
    found = first @ (-2 * second.T)
    found += np.sum(first**2, axis=1, keepdims=True)
    found += np.sum(second**2, axis=1)
    return found


def _least(squares: Array, count: int) -> tuple[Array, Array]:
    """For each row, the mean of its least distances, and where they are. Ties go to the first."""
    rows, places, sizes = np.arange(len(squares)), [], []
    for _ in range(min(count, squares.shape[1] - 1)):
        places.append(squares.argmin(axis=1))
        sizes.append(squares[rows, places[-1]])
        squares[rows, places[-1]] = np.inf
    for place, size in zip(places, sizes, strict=True):
        squares[rows, place] = size
    return np.sqrt(np.maximum(sizes, 0)).mean(axis=0), np.transpose(places)


def _smoothed(own: Array, peers: Array) -> Array:
    found = own
    for _ in range(_ROUNDS):
        found = (1 - _SMOOTHING) * own + _SMOOTHING * found[peers].mean(axis=1)
    return found
