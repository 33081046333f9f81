"""Faults in the columns that hold a model's outputs."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.notation.words import listed
from shiftgauge.diagnosis.faults.fault import Fault
from shiftgauge.metrics.predictions import Predictions, are_probabilities
from shiftgauge.stats.faults import frozen
from shiftgauge.stats.faults.cells import Bins, Cells
from shiftgauge.stats.faults.evidence import LEVEL_PRIOR, ColumnEvidence

# The odds that an output is frozen, before it is seen.
_PRIOR_ODDS = 0.01


def output_faults(
    source: Predictions, target: Predictions, units: tuple[int, int], prediction: object, scores: Sequence[object]
) -> list[Fault]:
    """Prediction and score columns that froze, and scores that are probabilities in one domain only.

    Args:
        scores: the only score column, or each class's.
    """
    columns = [] if prediction is None else [(prediction, source.values, target.values)]
    faults = []
    if source.scores is not None and target.scores is not None:
        columns += [(name, source.scores[:, k], target.scores[:, k]) for k, name in enumerate(scores)]
    for name, before, after in columns:
        if (found := _frozen(before.astype(float), after.astype(float), units)) is not None:
            faults.append(
                Fault(str(name), "frozen", True, f"The model's output {name!r} is frozen at one value {found.where}.")
            )
    if scores and not faults and source.scores is not None and target.scores is not None:
        ours, theirs = are_probabilities(source.scores), are_probabilities(target.scores)
        if ours != theirs:
            where = "source, and not in the target" if ours else "target, and not in the source"
            message = f"The scores in {listed(scores)} are probabilities in the {where}."
            faults.append(Fault(str(scores[0]), "rescaled", True, message))
    return faults


def _frozen(source: Array, target: Array, units: tuple[int, int]) -> frozen.Frozen | None:
    """As in a feature, but without a context."""
    bins = Bins.of(Column("", "number", slice(1)), source, target, min(units))
    cells = Cells(bins, np.zeros(len(source), int), np.zeros(len(target), int), 1, np.empty((0, 0)), units)
    if (found := frozen.candidates(cells)) is None:
        return None
    (fault,) = found.faults
    assert isinstance(fault, frozen.Frozen)
    return (
        fault if ColumnEvidence.of(cells, [found]).log_ratios(np.log(LEVEL_PRIOR))[0] > -np.log(_PRIOR_ODDS) else None
    )
