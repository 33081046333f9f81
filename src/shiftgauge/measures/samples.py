"""Two samples of rows, checked against each other, and the random halves that measures are held out on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from shiftgauge.core.errors import InputError
from shiftgauge.core.notes import note
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array, Matrix


@dataclass(frozen=True, eq=False)
class Samples:
    """Flat source and target rows, both dense or both sparse, and one row's shape as it was given."""

    source: Matrix
    target: Matrix
    shape: tuple[int, ...]

    @classmethod
    def of(cls, X_source: Any, X_target: Any, *, missing: bool = False) -> "Samples":
        """Validate and flatten two samples that a user passed. NaN is refused unless ``missing``."""
        columns = [list(X.columns) for X in (X_source, X_target) if hasattr(X, "columns")]
        if len(columns) == 2 and columns[0] != columns[1]:
            raise InputError("X_source and X_target must have the same columns in the same order.")
        source, shape = as_rows(X_source, "X_source", missing=missing)
        target, target_shape = as_rows(X_target, "X_target", missing=missing)
        if shape != target_shape:
            raise InputError(
                f"A row of X_source has shape {shape} and one of X_target {target_shape}: they must match."
            )
        if sparse.issparse(source) or sparse.issparse(target):
            source, target = sparse.csr_matrix(source), sparse.csr_matrix(target)
        return cls(source, target, shape)

    def take(self, source_rows: Array, target_rows: Array) -> "Samples":
        """The rows at these positions."""
        return Samples(self.source[source_rows], self.target[target_rows], self.shape)

    def halves(self, seed: int) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """Source and target positions of one random half, and then of the other."""
        return split_in_two(self.source.shape[0], self.target.shape[0], seed)

    def at_most(self, rows: int, seed: int) -> "Samples":
        """The samples, with each side that has more than ``rows`` rows subsampled at random."""
        sizes = self.source.shape[0], self.target.shape[0]
        if max(sizes) <= rows:
            return self
        note(f"The distance was measured on a random sample of at most {rows:,} rows a side.")
        rng = generator(seed, "sample")
        return self.take(*(rng.choice(size, min(size, rows), replace=False) for size in sizes))

    def pooled(self) -> Matrix:
        """The source's rows, then the target's."""
        pair = [self.source, self.target]
        return sparse.vstack(pair, format="csr") if sparse.issparse(self.source) else np.concatenate(pair)


def split_in_two(sources: int, targets: int, seed: int) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Split this many source and target rows at random: (source, target) positions of each half."""
    if min(sources, targets) < 4:
        raise InputError(f"Holding half the rows out needs at least 4 a side, and there are {sources} and {targets}.")
    rng = generator(seed, "halves")
    source, target = (np.array_split(rng.permutation(size), 2) for size in (sources, targets))
    return (source[0], target[0]), (source[1], target[1])


def as_rows(X: Any, name: str, *, missing: bool = False) -> tuple[Matrix, tuple[int, ...]]:
    """``X`` as a flat matrix of floats, and the shape of one of its rows. A vector is one column."""
    try:
        X = sparse.csr_matrix(X) if sparse.issparse(X) else np.asarray(X)
        X = X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers; encode other columns first. {error}") from error
    if X.ndim == 0 or 0 in X.shape:
        raise InputError(f"{name} must have at least one row and one column, not shape {X.shape}.")
    values = X.data if sparse.issparse(X) else X
    if np.isinf(values).any():
        raise InputError(f"{name} holds infinite values. Replace them or drop their rows.")
    if not missing and np.isnan(values).any():
        raise InputError(f"{name} has missing values, which this measure cannot use. Fill them or drop their rows.")
    return (X if X.ndim == 2 else X.reshape(len(X), -1)), X.shape[1:] or (1,)


def dense(X: Matrix) -> Array:
    """``X`` as a dense array."""
    return X.toarray() if sparse.issparse(X) else X


def require_count(name: str, value: Any, minimum: int = 1) -> None:
    """Refuse an option unless it is a whole number of at least ``minimum``."""
    if not isinstance(value, int | np.integer) or value < minimum:
        raise InputError(f"{name} must be a whole number, {minimum} or more, not {value!r}.")


def require_probability(name: str, value: float) -> None:
    """Refuse an option unless it lies strictly between 0 and 1."""
    if not 0 < value < 1:
        raise InputError(f"{name} must lie strictly between 0 and 1, not {value!r}.")
