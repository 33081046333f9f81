"""The review queue: for every target row, how far to doubt the model's answer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.belief.numbers.informed import InformedNumbers
from shiftgauge.belief.rows.unfamiliar import Familiarity
from shiftgauge.core.types import Array
from shiftgauge.diagnosis.segments.measure import Segment

# An unfamiliar row is taken to be as likely of a new class as not.
_NEW = 0.5
# A predicted number is wrong if it is further off than this share of the source's.
_USUAL_ERRORS = 0.9


def class_doubts(
    believed: Array, predictions: Array, familiarity: Familiarity, known: Array, y: Array
) -> dict[str, Array]:
    """From each row's probability of each class. The rows at ``known`` have the labels ``y``, negative if foreign."""
    wrong = 1 - believed[np.arange(len(predictions)), predictions] * (1 - _NEW * familiarity.unfamiliar)
    wrong[known] = predictions[known] != y
    wrong[predictions < 0] = 1
    return {"chance_wrong": wrong.clip(0, 1), "unfamiliarity": familiarity.scores(believed.max(axis=1))}


def number_doubts(informed: InformedNumbers, familiarity: Familiarity, known: Array, y: Array) -> dict[str, Array]:
    """The rows at ``known`` have the labels ``y``."""
    belief = informed.belief
    large = float(np.quantile(np.abs(belief.on_source.codes - belief.comparison.reference.held.y), _USUAL_ERRORS))
    wrong, error = informed.errors(large)
    error[known] = np.abs(informed.everywhere.codes[known] - y)
    wrong[known] = error[known] > large
    return {"chance_wrong": wrong, "expected_error": error, "unfamiliarity": familiarity.scores(None)}


def queue(
    predictions: Array, doubts: Mapping[str, Array], familiarity: Familiarity, segments: Sequence[Segment]
) -> pd.DataFrame:
    """A row that is in several segments goes with the worst."""
    segment = np.full(len(predictions), -1)
    for number, each in reversed(list(enumerate(segments))):
        segment[each.rows] = number
    said = familiarity.comparison.reference.schema.labels(predictions)
    if predictions.dtype.kind != "f" and (predictions < 0).any():  # A class that the source lacks.
        said = said.astype(object)
        said[predictions < 0] = None
    return pd.DataFrame(
        {
            "prediction": said,
            **{name: values.astype(float).round(6) for name, values in doubts.items()},
            "unfamiliar": familiarity.unfamiliar,
            "segment": pd.array([*(each.rule for each in segments), None], "string")[segment],
        }
    )


def named(frame: pd.DataFrame, rows: Array, names: Mapping[str, Any]) -> pd.DataFrame:
    """A queue after its rows' positions and what else they go by."""
    keys = {f"input_{name}" if name in (*frame, "row") else name: cells for name, cells in names.items()}
    return pd.concat([pd.DataFrame({"row": rows, **keys}), frame.reset_index(drop=True)], axis=1)
