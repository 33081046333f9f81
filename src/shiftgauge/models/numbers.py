"""A model's raw output as one predicted number a row."""

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.data.notation.words import listed
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.models.raw_outputs import RawOutput


class GivesNumbers(InputError):
    """The model predicts a quantity, and the label was taken as classes."""


def numbers_in(output: RawOutput, role: str) -> Predictions:
    """A regression model's predictions. Anything but one finite number for each row is refused."""
    if output.labels is None or output.scores is not None or output.names is not None:
        what = (
            "is a classifier"
            if output.scores is None or output.names
            else f"gives {output.scores.shape[1]} values a row"
        )
        raise InputError(
            f"The {role} {what}, and the label is taken as a number. Pass a model that gives one number a row, or "
            "--task classification."
        )
    values = pd.to_numeric(pd.Series(output.labels), errors="coerce").to_numpy(float, na_value=np.nan)
    finite = np.abs(values) <= np.finfo(np.float32).max
    if not finite.all():
        raise InputError(
            f"The {role} predicts {listed(pd.unique(output.labels[~finite]), 3)} for some rows. It must give a finite "
            "number for all, those with missing values too."
        )
    return Predictions(values)
