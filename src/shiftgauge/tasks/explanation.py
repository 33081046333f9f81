"""An explanation: one hypothesis about how the target arose from the source. It is data, so it can be saved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from shiftgauge.core.types import Array, Matrix
from shiftgauge.data.encode.features import column_values
from shiftgauge.data.encode.schema import Column
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.tasks.ensemble import StackedEnsemble

# The key of ``Explanation.support`` whose value is added to the log-odds as it is.
LOG_ODDS = "log_odds"


@dataclass(frozen=True, eq=False)
class Imputation:
    """Values of one column that were lost, and are drawn afresh from the source's.

    Attributes:
        lost: the values that mark a broken row.
        share: the share of the marked rows that are drawn afresh.
        affected: the share of the target's rows that are marked.
        donors: the source's values.
    """

    column: Column
    lost: Array
    share: float
    affected: float
    donors: Array

    def apply(self, X: Array, donors: Array, uniforms: Array) -> None:
        """Change the rows in place. Each takes the value of its donor, if its uniform is under the share."""
        column = self.column
        rows = np.flatnonzero(pd.Series(column_values(column, X)).isin(self.lost) & (uniforms < self.share))
        values = self.donors[donors[rows]]
        if column.kind == "category":
            codes = np.nan_to_num(values, nan=len(column.levels) - 1)
            X[rows, column.span] = codes[:, None] == np.arange(len(column.levels))
        else:
            X[rows, column.span.start] = values - column.origin


@dataclass(frozen=True, eq=False)
class Explanation:
    """A way to put target rows back into the source's terms, learners to predict their labels, and a new prevalence.

    Attributes:
        name, clause: what it is called, and what it holds, as a part of a sentence.
        support: its log-odds against covariate shift are the sum of each value times the constant of that name.
        transform, imputations: applied to the rows in this order.
        log_prior_ratio: the logarithm of each class's new prevalence over its old one.
        extrapolates: whether it takes rows beyond the source's, where a line goes on and trees stop.
        seed: of the imputations' draws.
    """

    name: str
    clause: str
    support: Mapping[str, float]
    ensemble: StackedEnsemble
    transform: ColumnTransform | None = None
    imputations: tuple[Imputation, ...] = ()
    log_prior_ratio: Array | float = 0.0
    extrapolates: bool = False
    seed: int = 0

    @property
    def changes_rows(self) -> bool:
        """Whether the learners are given other rows than the target's own."""
        return self.transform is not None or bool(self.imputations)

    def apply(self, X: Matrix) -> Matrix:
        """Target rows in the source's terms."""
        if not self.changes_rows:
            return X
        X = X.copy() if self.transform is None else self.transform(X)
        if self.imputations:
            rng = np.random.default_rng(self.seed)
            donors = rng.integers(len(self.imputations[0].donors), size=len(X))
            uniforms = rng.random(len(X))
            for imputation in self.imputations:
                imputation.apply(X, donors, uniforms)
        return X

    def saved_transform(self, width: int) -> ColumnTransform | None:
        """The transform for a saved model, which draws nothing: a column that is mostly imputed becomes missing."""
        lost = [
            each for each in self.imputations if each.share * each.affected >= 0.5 and not np.isnan(each.lost).all()
        ]
        if not lost:
            return self.transform
        transform = self.transform or ColumnTransform.identity(width)
        offset = transform.offset.astype(float)
        offset[np.r_[*(each.column.span for each in lost)]] = np.nan
        return replace(transform, offset=offset)
