"""How the target's labels may depart from an explanation: terms that add to its log-odds, each times an unknown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from shiftgauge.belief.constants import NEWS, NEWS_SPREAD
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import subsample

_LANDMARKS, _REGIONS = 100, 20
# Beyond this many classes, only the commonest have unknowns of their own.
_MOST_CLASSES = 32
# Where labels are seldom, up to this share of each unknown's variance is beyond the say of the other rows' labels.
_OWN = 0.75


class Scales(NamedTuple):
    """The prior's standard deviation for each kind of unknown, over all rows and from region to region."""

    slope: float
    answer: float
    shift: float
    local_slope: float
    local_shift: float


class _Block(NamedTuple):
    """Terms of one kind: (terms, rows) of features, each times a (classes, rows) direction or added to one class."""

    kind: str
    features: Array
    direction: Array | int


@dataclass(frozen=True, eq=False)
class Departures:
    """One explanation's log-odds on some rows, as a linear function of the unknowns.

    Attributes:
        base: (classes, rows): the log-odds where every unknown is 0.
    """

    base: Array
    blocks: Sequence[_Block]

    @classmethod
    def of(
        cls,
        view: Array,
        slope: float,
        predictions: Array,
        order: Array,
        regions: Array,
        reach: Array,
        news: Array | None = None,
    ) -> "Departures":
        """The terms: a slope, a shift for each class, and a lean to the model's answer. The first two vary by region.

        Args:
            order: the classes, commonest first.
            reach: for each row, how far the labels speak for it, from 0 to 1. The rest it has from a second set of
                unknowns.
            news: for a learner of ours, what its last fit adds to its copies' log-probabilities. It gets a term too.
        """
        view, classes = (view.T - view.mean(axis=1)).astype(np.float32), len(order)
        whole = np.ones((1, len(predictions)), np.float32)
        own = [1] if reach.min() == 1 else [np.sqrt(1 - _OWN * (1 - reach)), np.sqrt(_OWN * (1 - reach))]
        shifted = order[: 1 if classes == 2 else _MOST_CLASSES].tolist()
        # Either way, the log-odds of any two classes move by the scale itself.
        each = 1.0 if classes == 2 else 0.5**0.5
        base, said = np.float32(slope) * view, (predictions == np.arange(classes)[:, None]).astype(np.float32)
        blocks = [
            _Block("slope", whole, view),
            _Block("answer", whole, said),
            _Block("local_slope", regions, view),
            *(_Block("shift", each * whole, code) for code in shifted),
            *(_Block("local_shift", each * regions[: 2 * _REGIONS // len(shifted)], code) for code in shifted),
        ]
        if news is not None:
            news = (news.T - news.mean(axis=1)).astype(np.float32)
            base, blocks = base + np.float32(slope * NEWS) * news, [*blocks, _Block("news", whole, news)]
        blocks = [b._replace(features=(b.features * part).astype(np.float32)) for part in own for b in blocks]
        return cls(base, blocks)

    def take(self, rows: Array) -> "Departures":
        """The same for these rows."""
        blocks = [
            _Block(kind, features[:, rows], direction if isinstance(direction, int) else direction[:, rows])
            for kind, features, direction in self.blocks
        ]
        return replace(self, base=self.base[:, rows], blocks=blocks)

    def spreads(self, scales: Scales) -> Array:
        """Each unknown's standard deviation."""
        sizes = scales._asdict() | {"news": NEWS_SPREAD}
        return np.concatenate([np.full(len(block.features), sizes[block.kind]) for block in self.blocks])

    def shifts(self) -> Array:
        """Which unknowns shift a class over all rows."""
        return np.concatenate([np.full(len(block.features), block.kind == "shift") for block in self.blocks])

    def only_shifts(self) -> "Departures":
        """The same with those unknowns alone."""
        return replace(self, blocks=[block for block in self.blocks if block.kind == "shift"])

    def terms(self) -> Array:
        """(unknowns, classes, rows): what one unit of each adds."""
        one_hot = np.eye(len(self.base), dtype=np.float32)[:, :, None]
        return np.concatenate(
            [features[:, None] * (one_hot[to] if isinstance(to, int) else to) for _, features, to in self.blocks]
        )

    def logits(self, unknowns: Array) -> Array:
        """(worlds, classes, rows), from (worlds, unknowns)."""
        logits = np.repeat(self.base[None], len(unknowns), axis=0)
        ends = np.cumsum([len(block.features) for block in self.blocks])[:-1]
        for (_, features, to), values in zip(self.blocks, np.split(unknowns.astype(np.float32), ends, 1), strict=True):
            if isinstance(to, int):
                logits[:, to] += values @ features
            else:
                logits += (values @ features)[:, None] * to
        return logits


def regions_of(points: Matrix) -> Array:
    """(features, rows): smooth functions of where a row lies, of mean 0 and a total variance of 1.

    They are the leading components of a Gaussian kernel, so a random sum of them is a Gaussian process.
    """
    marks = subsample(points, _LANDMARKS)
    distances = euclidean_distances(points[marks], points, squared=True).astype(float)
    kernel = np.exp(-distances / (np.median(distances[distances > 1e-6]) if distances.max() > 1e-6 else 1.0))
    values, vectors = np.linalg.eigh(kernel[:, marks])
    features = (vectors / np.sqrt(np.maximum(values, 1e-3))).T @ kernel
    features -= features.mean(axis=1, keepdims=True)
    features = np.linalg.eigh(features @ features.T)[1][:, ::-1][:, :_REGIONS].T @ features
    features *= np.sign(np.sum(features**3, axis=1, keepdims=True))  # An eigenvector's own sign is arbitrary.
    return (features / np.sqrt(max(features.var(axis=1).sum(), 1e-3))).astype(np.float32)
