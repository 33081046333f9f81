"""The review queue: for every target row, how far to doubt the model's prediction."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.belief import Belief
from shiftgauge.core.types import Array
from shiftgauge.diagnosis.novelty import Novelty
from shiftgauge.diagnosis.segments.measure import Segment
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.tasks.labels import labelled

# An unfamiliar row is taken to be as likely of a new class as not.
_NEW_CLASS = 0.5


def review_queue(belief: Belief, on_source: Predictions, novelty: Novelty, segments: Sequence[Segment]) -> pd.DataFrame:
    """A row for each target row that has features. One that is in several segments goes with the worst."""
    reference, rows = belief.comparison.reference, len(belief.target)
    figures = belief.row_errors(belief.task.losses(on_source.values, reference.held.y))
    if (confidence := figures.pop("confidence", None)) is not None:
        may_be_new = _NEW_CLASS * (novelty.unfamiliar & ~belief.evidence.labelled[:rows])
        figures["chance_wrong"] = 1 - (1 - figures["chance_wrong"]) * (1 - may_be_new)
    figures["unfamiliarity"] = novelty.scores(confidence)
    segment = np.full(rows, -1)
    for number, each in reversed(list(enumerate(segments))):
        segment[each.rows] = number
    codes = belief.predictions.values[:rows]
    predicted = reference.schema.labels(codes)
    if not (is_known := labelled(codes)).all():  # The model predicts a class that the source lacks.
        predicted = np.where(is_known, predicted.astype(object), None)  # type: ignore[call-overload]
    return pd.DataFrame(
        {
            "prediction": predicted,
            **{name: values.astype(float).round(6) for name, values in figures.items()},
            "unfamiliar": novelty.unfamiliar,
            "segment": pd.array([*(each.rule for each in segments), None], "string")[segment],
        }
    )


def named(frame: pd.DataFrame, rows: Array, names: Mapping[str, Any]) -> pd.DataFrame:
    """A queue after its rows' positions and what else they go by."""
    keys = {f"input_{name}" if name in (*frame, "row") else name: cells for name, cells in names.items()}
    return pd.concat([pd.DataFrame({"row": rows, **keys}), frame.reset_index(drop=True)], axis=1)
