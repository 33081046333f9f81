"""What one learner is fitted to."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from shiftgauge.core.errors import require_choice
from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import NARROW_WIDTH, SCALINGS, Scaler, fit_basis, fit_scaler, refit_scaler


@dataclass(frozen=True, eq=False)
class Problem:
    """Labelled source rows and unlabelled target rows, flat, with labels as codes below ``classes``.

    Attributes:
        shape: one row's shape as a network takes it; (channels, height, width) for pictures.
        domain: which source each source row is from, numbered from 0.
        labelled: labelled target rows and their codes, for semi-supervised adaptation.
    """

    X: Matrix
    y: Array
    classes: int
    shape: tuple[int, ...]
    target: Matrix | None = None
    domain: Array | None = None
    labelled: tuple[Matrix, Array] | None = None
    _scalers: dict[tuple[str, bool], tuple[Scaler, Scaler]] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def pixels(self) -> bool:
        """Whether the rows are pictures."""
        return len(self.shape) == 3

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
        """The scalers for source rows and for target rows, fitted once for all learners of this problem.

        With ``narrow``, sparse or wide rows come out dense and at most ``NARROW_WIDTH`` wide.
        """
        require_choice("scaling", scaling, SCALINGS)
        if scaling == "none":
            return None, None
        key = (scaling, narrow and (sparse.issparse(self.X) or self.X.shape[1] > NARROW_WIDTH))
        if key not in self._scalers:
            self._scalers[key] = self._fit_scalers(*key)
        return self._scalers[key]

    def _fit_scalers(self, scaling: str, narrow: bool) -> tuple[Scaler, Scaler]:
        apart = scaling == "per_domain" and self.target is not None
        if narrow:
            source, target = self._scalers.get((scaling, False)) or self._fit_scalers(scaling, False)
            basis = fit_basis([(source, self.X), (target, self.target)] if apart else [(source, self.X)])
            narrowed = replace(source, basis=basis)
            return narrowed, replace(target, basis=basis) if apart else narrowed
        if not apart:
            scaler = fit_scaler(self.X, pixels=self.pixels)
            return scaler, scaler
        source = self.scalers("source", narrow=False)[0]
        assert source is not None
        if self.pixels:
            return source, fit_scaler(self.target, pixels=True)
        return source, refit_scaler(source, self.X, self.target)
