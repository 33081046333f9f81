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
_MAX_COLUMNS = 256
_LABEL_BANDS = 4
_MAX_LABELLED_WEIGHT = 10.0


@dataclass(frozen=True, eq=False)
class Problem:
    """Labelled source rows and unlabelled target rows, flat, with labels as codes below ``classes``, or as numbers.

    Attributes:
        classes: how many outputs a learner has, and so 1 if the labels are numbers.
        shape: one row's shape as a network takes it; (channels, height, width) for images.
        domain: which source each source row is from, numbered from 0.
        labelled: labelled target rows and their codes, for semi-supervised adaptation.
        weights: how much each source row counts in the loss, with a mean of 1, if they differ.
        names: (classes, features): the vector of each class's name, if the rows are images' features in its space.
        always_wide: whether the rows count as ``wide``, however few columns they have.
        shares_given: whether ``shares`` come from ``with_shares``.
    """

    X: Matrix
    y: Array
    classes: int
    shape: tuple[int, ...]
    target: Matrix | None = None
    domain: Array | None = None
    labelled: tuple[Matrix, Array] | None = None
    weights: Array | None = None
    names: Array | None = None
    always_wide: bool = False
    shares_given: bool = field(default=False, init=False)
    _scalers: dict[tuple[str, bool], tuple[Scaler, Scaler]] = field(default_factory=dict, init=False, repr=False)

    @property
    def pixels(self) -> bool:
        """Whether the rows are images."""
        return len(self.shape) == 3

    @cached_property
    def wide(self) -> bool:
        """Whether the rows are a long vector of like measurements, and not a table of unlike columns."""
        if self.always_wide or sparse.issparse(self.X) or self.X.shape[1] > _MAX_COLUMNS:
            return True
        return bool(np.sum(~flags(self.X[subsample(self.X, 2000)])) > _NARROW_WIDTH)

    @cached_property
    def _strata(self) -> tuple[Array, int]:
        """Each row's class, and how many there are. For numbers, bands of the label stand for classes."""
        if self.classes > 1:
            return self.y, self.classes
        bands = np.searchsorted(np.quantile(self.y, np.arange(1, _LABEL_BANDS) / _LABEL_BANDS), self.y)
        seen, strata = np.unique(bands, return_inverse=True)
        return strata, max(len(seen), 2)

    @cached_property
    def shares(self) -> Shares:
        """The target's estimated class prevalences, and the drift that label shift does not explain."""
        assert self.target is not None
        scaler = self._scaled("source", False)[0]
        rows = subsample(self.X)
        source, target = self.X[rows], self.target[subsample(self.target)]
        y, classes = self._strata
        if sparse.issparse(source) or source.shape[1] > _MAX_COLUMNS:
            basis = self._basis(per_domain=True)
            return estimate_shares(scaler(source) @ basis, y[rows], scaler(target) @ basis, classes)
        observed = (np.isnan(source).mean(axis=0) < 0.5) & (np.isnan(target).mean(axis=0) < 0.5)
        return estimate_shares(scaler(source)[:, observed], y[rows], scaler(target)[:, observed], classes)

    def beside(self, target: Matrix) -> "Problem":
        """A problem with the same source and this ``target``. The source's scaler is fitted once for all targets."""
        problem = replace(self, target=target)
        problem._scalers["source", False] = self._scaled("source", False)
        return problem

    def relabelled(self, y: Array) -> "Problem":
        """A problem with the same rows and the labels ``y``. It keeps the source's scaler."""
        problem = replace(self, y=y)
        problem._scalers["source", False] = self._scaled("source", False)
        return problem

    def with_labelled(self, X: Matrix, y: Array) -> "Problem":
        """A copy with these labelled target rows. It keeps the cached scalers and prevalences."""
        problem = copy(self)
        vars(problem)["labelled"] = X, y
        return problem

    def with_shares(self, shares: Array) -> "Problem":
        """A copy that takes the target's class prevalences to be ``shares``, in place of an estimate."""
        problem = copy(self)
        old = np.bincount(self.y, minlength=self.classes) / len(self.y)
        scalers = {key: pair for key, pair in self._scalers.items() if key[0] != "shares"}
        vars(problem).update(shares=Shares(old, shares, 0.0, 1.0, shares, 1.0), shares_given=True, _scalers=scalers)
        return problem

    def prior_offset(self, scaling: str) -> Array:
        """The label-shift correction of a source model's logits: log(target prevalence / source prevalence)."""
        changed = scaling == "shares" and self.target is not None and self.classes > 1
        return np.log(self.shares.ratio if changed else np.ones(self.classes)).astype(np.float32)

    def labelled_rows(self, source: Scaler | None, target: Scaler | None) -> tuple[Matrix, Array, Array | None]:
        """Every labelled row, scaled, with its label and weight: the source's, then the labelled target's.

        Labelled target rows weigh more, up to tenfold, until together they weigh a quarter of the source.
        """
        X = self.X if source is None else source(self.X)
        if self.labelled is None:
            return X, self.y, self.weights
        extra, labels = self.labelled
        extra = extra if target is None else target(extra)
        weight = float(np.clip(len(self.y) / (4 * len(labels)), 1.0, _MAX_LABELLED_WEIGHT))
        weights = np.append(
            np.ones(len(self.y)) if self.weights is None else self.weights, np.full(len(labels), weight)
        )
        X = sparse.vstack([X, extra], format="csr") if sparse.issparse(X) else np.concatenate([X, extra])
        return X, np.append(self.y, labels), weights

    def scalers(self, scaling: str, *, narrow: bool) -> tuple[Scaler, Scaler] | tuple[None, None]:
        """The scalers for source rows and for target rows. With ``narrow``, wide rows are projected too."""
        require_choice("scaling", scaling, SCALINGS)
        if scaling == "none":
            return None, None
        return self._scaled("source" if self.target is None else scaling, narrow and self.wide)

    def _scaled(self, scaling: str, narrow: bool) -> tuple[Scaler, Scaler]:
        if (scaling, narrow) not in self._scalers:
            self._scalers[scaling, narrow] = self._projected(scaling) if narrow else self._by_column(scaling)
        return self._scalers[scaling, narrow]

    def _weights(self, scaling: str) -> Array:
        """Row weights that give the source the prevalences that ``scaling`` takes the target to have."""
        return self.shares.ratio[self._strata[0]] if scaling == "shares" else np.ones(len(self.y))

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

    def _projected(self, scaling: str) -> tuple[Scaler, Scaler]:
        """Scalers that also project on principal axes. Unless ``scaling`` is "source", they align the means."""
        source, target = self._scaled(scaling, False)
        basis = self._basis(per_domain=scaling != "source")
        origin = projected_mean(source, basis, self.X)
        projected = replace(source, basis=basis, origin=origin)
        if scaling == "source":
            return projected, projected
        source_mean = projected_mean(source, basis, self.X, self._weights(scaling))
        moved = projected_mean(target, basis, self.target) - source_mean
        return projected, replace(target, basis=basis, origin=origin + moved)

    def _basis(self, *, per_domain: bool) -> Array:
        return self.axes if per_domain else fit_basis([(self._scaled("source", False)[0], self.X)], self._width)

    @cached_property
    def axes(self) -> Array:
        """The leading principal axes of both domains, each scaled by its own statistics."""
        return fit_basis(list(zip(self._scaled("per_domain", False), (self.X, self.target), strict=True)), self._width)

    @property
    def _width(self) -> int:
        return int(np.clip(4 * self.classes, _NARROW_WIDTH, 512))
