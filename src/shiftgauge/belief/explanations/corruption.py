"""Corruption: some columns broke on their way to the model, and the rows behind them are as they were."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.seeds import derive
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.stats.column_faults import SEVERE
from shiftgauge.tasks.explanation import LOG_ODDS, Explanation, Imputation

NAME = "broken columns"
# Below this severity the explanation's weight would be too small to show in any figure.
_NEGLIGIBLE = 1e-3


def explain(comparison: Comparison) -> Explanation | None:
    """A rescaled column is scaled back, and lost values are imputed. A milder fault is undone in part.

    A column on which one population was cut in two lies outside the source's range too, and is left as it is.
    """
    reference, faults = comparison.reference, comparison.column_faults
    worst = max((fault.severity for fault in faults.values()), default=0.0)
    if worst < _NEGLIGIBLE or sparse.issparse(comparison.target.X):
        return None
    transform = ColumnTransform.identity(reference.schema.width)
    imputations = []
    for column in reference.columns:
        fault = faults[column.name]
        share = min(fault.severity / min(worst, SEVERE), 1) ** 2 * (1 - fault.cut)
        if share < _NEGLIGIBLE:
            continue
        if fault.line is not None:
            slope, intercept = fault.line
            transform.gain[column.span] = 1 + share * (slope - 1)
            transform.offset[column.span] = share * (intercept + (slope - 1) * column.origin)
        elif fault.values is not None:
            imputations.append(Imputation(column, fault.values, share, fault.after, reference.values[column.name]))
    found = Explanation(
        NAME,
        "some columns are broken",
        {},
        reference.ensemble,
        transform,
        tuple(imputations),
        reference.task.source_prior_ratio(reference),
        seed=derive(reference.settings.seed, "faults"),
    )
    # A fault in a column that says nothing of the label must not take weight from the other explanations.
    before = reference.ensemble.outputs(comparison.on_target)
    after = reference.ensemble.outputs(reference.ensemble.combined(comparison.logits_under(found)))
    change = np.abs(after - before).mean()
    spread = np.abs(before - before.mean(axis=0)).mean()
    support = {
        "corruption_odds": 1.0,
        LOG_ODDS: np.log(worst * (change + 1e-9) / (change + spread + 1e-9)),
        # Rows that are stuck at a usual value lie nearer than sound ones do, which does not speak against a fault.
        "nearness": max(comparison.nearness(found.apply(comparison.target.X)), 0.0),
    }
    return replace(found, support=support)
