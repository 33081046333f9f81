"""Measurement drift: each column has a new zero and scale, x_source = gain * x_target + offset, beside label shift."""

import numpy as np
from scipy import sparse

from shiftgauge.belief.comparison import Comparison
from shiftgauge.methods.scaling import flags
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.tasks.explanation import Explanation

NAME = "measurement drift"


def explain(comparison: Comparison) -> Explanation | None:
    """Columns are given the source's means and spreads. Its support is how much nearer that brings the rows.

    A column on which one population was cut in two has moved without any drift, and is left as it is. So is one
    that the user calls sound, and so are flags, as trees take one that is nudged from 0 as set.
    """
    problem, reference = comparison.problem, comparison.reference
    if problem.pixels or sparse.issparse(problem.X):
        return None
    source, target = problem.scalers("shares", narrow=False)
    assert source is not None and target is not None
    gain = np.divide(target.gain, source.gain, out=np.ones_like(source.gain), where=source.gain > 0).astype(float)
    offset = source.centre - gain * target.centre
    undone = np.where(flags(problem.X), 0.0, 1.0)
    for column in reference.columns:
        undone[column.span] *= 0 if column.name in comparison.word.sound else 1 - comparison.cuts[column.name]
    transform = ColumnTransform(1 + undone * (gain - 1), undone * offset, source.rooted & (undone > 0))
    nearness = comparison.nearness(transform(comparison.target.X))
    return Explanation(
        NAME,
        "the measurements have drifted",
        {"measurement_drift_odds": 1.0, "nearness": nearness},
        reference.ensemble,
        transform,
        log_prior_ratio=problem.prior_offset("shares"),
        extrapolates=True,
    )
