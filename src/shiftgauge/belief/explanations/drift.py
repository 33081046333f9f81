"""The measurements drifted: every column has a new zero and scale, and the class shares may be new too."""

import numpy as np
from scipy import sparse

from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.explanations.explanation import Explanation
from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import flags

NAME = "drifted measurements"


def explain(comparison: Comparison) -> Explanation | None:
    """Columns are given the source's means and spreads. Its support is how much nearer that brings the rows.

    A column on which one population was cut in two has moved without any drift, and is left as it is. So are the
    flags of a thinned reference: it knows a rare one's share only roughly, and trees take one nudged past that as set.
    """
    problem, ensemble = comparison.problem, comparison.reference.ensemble
    if problem.pixels or sparse.issparse(problem.X):
        return None
    source, target = problem.scalers("shares", narrow=False)
    assert source is not None and target is not None
    stretch = np.divide(target.gain, source.gain, out=np.ones_like(source.gain), where=source.gain > 0)
    cut = np.zeros_like(stretch)
    for column in comparison.reference.columns:
        cut[column.span] = comparison.column_faults[column.name].cut
    if comparison.reference.fits is not None:
        cut[flags(problem.X)] = 1

    def read(X: Array) -> Array:
        rooted = np.where(source.rooted, np.copysign(np.sqrt(np.abs(X)), X), X)
        moved = (rooted - target.centre) * stretch + source.centre
        np.multiply(moved, np.abs(moved), out=moved, where=source.rooted)
        return moved + cut * (X - moved)

    rows = read(comparison.target.X)
    return Explanation(
        NAME,
        {"drift_odds": 1.0, "nearness": comparison.distance_as_they_are - comparison.distance(rows)},
        ensemble,
        ensemble.combined(ensemble.logits(rows, comparison.fold)),
        read,
        problem.prior_offset("shares"),
    )
