"""What one learner is fitted to, and the preprocessing that all learners of it share."""

from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from shiftgauge.core.errors import require_choice
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import (
    Scaler,
    align_scaler,
    fit_basis,
    fit_scaler,
    flags,
    projected_mean,
    subsample,
)
from shiftgauge.methods.shares import Shares, estimate_shares

SCALINGS = ("source", "per_domain", "shares", "none")
_NARROW_WIDTH = 64
_MOST_COLUMNS = 256
_BANDS = 4


@dataclass(frozen=True, eq=False)
class Problem:
    """Labelled source rows and unlabelled target rows, flat, with labels as codes below ``classes``, or as numbers.

    Attributes:
        classes: how many outputs a learner has, and so 1 if the labels are numbers.
        shape: one row's shape as a network takes it; (channels, height, width) for pictures.
        domain: which source each source row is from, numbered from 0.
        labelled: labelled target rows and their codes, for semi-supervised adaptation.
        shares_given: whether ``shares`` come from ``with_shares``.
    """

    X: Matrix
    y: Array
    classes: int
    shape: tuple[int, ...]
    target: Matrix | None = None
    domain: Array | None = None
    labelled: tuple[Matrix, Array] | None = None
    shares_given: bool = field(default=False, init=False)
    _scalers: dict[tuple[str, bool], tuple[Scaler, Scaler]] = field(default_factory=dict, init=False, repr=False)

    @property
    def pixels(self) -> bool:
        """Whether the rows are pictures."""
        return len(self.shape) == 3

    @cached_property
    def wide(self) -> bool:
        """Whether the rows are a long vector of like measurements, and not a table of unlike columns."""
        if sparse.issparse(self.X) or self.X.shape[1] > _MOST_COLUMNS:
            return True
        return bool(np.sum(~flags(self.X[subsample(self.X, 2000)])) > _NARROW_WIDTH)

    @cached_property
    def _kinds(self) -> tuple[Array, int]:
        """Each row's class, and how many there are. For numbers, bands of the label stand for classes."""
        if self.classes > 1:
            return self.y, self.classes
        bands = np.searchsorted(np.quantile(self.y, np.arange(1, _BANDS) / _BANDS), self.y)
        seen, kinds = np.unique(bands, return_inverse=True)
        return kinds, max(len(seen), 2)

    @cached_property
    def shares(self) -> Shares:
        """The target's class shares, and the drift that is left beside them."""
        assert self.target is not None
        scaler, rows = self._scaled("source", False)[0], subsample(self.X)
        source, target, (y, classes) = self.X[rows], self.target[subsample(self.target)], self._kinds
        if sparse.issparse(source) or source.shape[1] > _MOST_COLUMNS:
            basis = self._basis(apart=True)
            return estimate_shares(scaler(source) @ basis, y[rows], scaler(target) @ basis, classes)
        known = (np.isnan(source).mean(axis=0) < 0.5) & (np.isnan(target).mean(axis=0) < 0.5)
        return estimate_shares(scaler(source)[:, known], y[rows], scaler(target)[:, known], classes)

    def beside(self, target: Matrix) -> "Problem":
        """The same source with this target. The source's own scaler is fitted once for all targets."""
        problem = replace(self, target=target)
        problem._scalers["source", False] = self._scaled("source", False)
        return problem

    def relabelled(self, y: Array) -> "Problem":
        """The same rows with other labels, and the scaler that they have already."""
        problem = replace(self, y=y)
        problem._scalers["source", False] = self._scaled("source", False)
        return problem

    def with_labelled(self, X: Matrix, y: Array) -> "Problem":
        """The same with these labelled target rows, and all that it has worked out already."""
        problem = copy(self)
        vars(problem)["labelled"] = X, y
        return problem

    def with_shares(self, shares: Array) -> "Problem":
        """The same with the target's class shares as given, and not as its columns' means suggest."""
        problem, old = copy(self), np.bincount(self.y, minlength=self.classes) / len(self.y)
        scalers = {key: pair for key, pair in self._scalers.items() if key[0] != "shares"}
        vars(problem).update(shares=Shares(old, shares, 0.0, 1.0, shares, 1.0), shares_given=True, _scalers=scalers)
        return problem

    def prior_offset(self, scaling: str) -> Array:
        """What a model trained on the source adds to its logits for target rows: log(new share / old share)."""
        changed = scaling == "shares" and self.target is not None and self.classes > 1
        return np.log(self.shares.ratio if changed else np.ones(self.classes)).astype(np.float32)

    def known(self, source: Scaler | None, target: Scaler | None) -> tuple[Matrix, Array, Array | None]:
        """Every labelled row, scaled, with its label and weight: the source's, then the labelled target's.

        Labelled target rows weigh more, up to tenfold, until together they weigh a quarter of the source.
        """
        X = self.X if source is None else source(self.X)
        if self.labelled is None:
            return X, self.y, None
        more, labels = self.labelled
        more = more if target is None else target(more)
        weight = float(np.clip(len(self.y) / (4 * len(labels)), 1.0, 10.0))
        weights = np.append(np.ones(len(self.y)), np.full(len(labels), weight))
        X = sparse.vstack([X, more], format="csr") if sparse.issparse(X) else np.concatenate([X, more])
        return X, np.append(self.y, labels), weights

    def scalers(self, scaling: str, *, narrow: bool) -> tuple[Scaler, Scaler] | tuple[None, None]:
        """The scalers for source rows and for target rows. With ``narrow``, wide rows are projected too."""
        require_choice("scaling", scaling, SCALINGS)
        if scaling == "none":
            return None, None
        return self._scaled("source" if self.target is None else scaling, narrow and self.wide)

    def _scaled(self, scaling: str, narrow: bool) -> tuple[Scaler, Scaler]:
        if (scaling, narrow) not in self._scalers:
            self._scalers[scaling, narrow] = self._narrowed(scaling) if narrow else self._by_column(scaling)
        return self._scalers[scaling, narrow]

    def _weights(self, scaling: str) -> Array:
        """Weights that give the source the class shares that ``scaling`` takes the target to have."""
        return self.shares.ratio[self._kinds[0]] if scaling == "shares" else np.ones(len(self.y))

    def _by_column(self, scaling: str) -> tuple[Scaler, Scaler]:
        if scaling == "source":
            scaler = fit_scaler(self.X, pixels=self.pixels)
            return scaler, scaler
        source = self._scaled("source", False)[0]
        if self.pixels:
            return source, fit_scaler(self.target, pixels=True)
        if sparse.issparse(self.X):  # Words that only the target uses must get a gain too.
            both = fit_scaler(sparse.vstack([self.X, self.target], format="csr"))
            return both, both
        return source, align_scaler(source, self.X, self._weights(scaling), self.target)

    def _narrowed(self, scaling: str) -> tuple[Scaler, Scaler]:
        (source, target), basis = self._scaled(scaling, False), self._basis(apart=scaling != "source")
        origin = projected_mean(source, basis, self.X)
        narrowed = replace(source, basis=basis, origin=origin)
        if scaling == "source":
            return narrowed, narrowed
        moved = projected_mean(target, basis, self.target) - projected_mean(
            source, basis, self.X, self._weights(scaling)
        )
        return narrowed, replace(target, basis=basis, origin=origin + moved)

    def _basis(self, *, apart: bool) -> Array:
        return self.axes if apart else fit_basis([(self._scaled("source", False)[0], self.X)], self._width)

    @cached_property
    def axes(self) -> Array:
        """The leading principal axes of both domains, each scaled by its own statistics."""
        return fit_basis(list(zip(self._scaled("per_domain", False), (self.X, self.target), strict=True)), self._width)

    @property
    def _width(self) -> int:
        return int(np.clip(4 * self.classes, _NARROW_WIDTH, 512))
