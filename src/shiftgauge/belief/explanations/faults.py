"""Some columns broke on their way to the model, and the rows behind them are as they were."""

import numpy as np

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.explanation import Explanation
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.encode.features import column_values
from shiftgauge.stats.column_faults import SEVERE

NAME = "broken columns"
# Below this severity the explanation's weight would be too small to show in any figure.
_NEGLIGIBLE = 1e-3


def explain(comparison: Comparison) -> Explanation | None:
    """The broken columns are undone. A milder sign is undone in fewer rows, and gives less support.

    A column on which one population was cut in two lies outside the source's range too, and is left as it is.
    """
    reference, column_faults = comparison.reference, comparison.column_faults
    worst = max((sign.severity for sign in column_faults.values()), default=0.0)
    if worst < _NEGLIGIBLE:
        return None

    def read(X: Array) -> Array:
        X, rng = X.copy(), generator(reference.settings.seed, "faults")
        donors, luck = rng.integers(len(reference.source), size=len(X)), rng.random(len(X))
        for column in reference.columns:
            sign = column_faults[column.name]
            rows = np.flatnonzero(luck < min(sign.severity / min(worst, SEVERE), 1) ** 2 * (1 - sign.cut))
            given = column_values(column, reference.source.X[donors[rows]])
            values = sign.undone(column_values(column, X[rows]), given)
            if column.kind == "category":
                codes = np.nan_to_num(values, nan=len(column.levels) - 1)
                X[rows, column.span] = codes[:, None] == np.arange(len(column.levels))
            else:
                X[rows, column.span.start] = values - column.origin
        return X

    rows = read(comparison.target.X)
    on_target = reference.ensemble.combined(reference.ensemble.logits(rows, comparison.fold))
    # A break in a column that says nothing of the label must not take weight from the other explanations.
    before, after = map(reference.ensemble.outputs, (comparison.as_they_are, on_target))
    change, spread = np.abs(after - before).mean(), np.abs(before - before.mean(axis=0)).mean()
    support = {"faults_odds": 1.0, "severity": np.log(worst * (change + 1e-9) / (change + spread + 1e-9))}
    support["nearness"] = comparison.distance_as_they_are - comparison.distance(rows)
    return Explanation(NAME, support, reference.ensemble, on_target, read, reference.reweighting)
