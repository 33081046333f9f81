"""Several regressors as one: stacked on labelled rows, or without any by their mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.stats.laplace import Gaussian
from shiftgauge.tasks.base import Combiner
from shiftgauge.tasks.explanation import agreement
from shiftgauge.tasks.label_model import ExplainedRows, Hypothesis, Prior
from shiftgauge.tasks.regression.design import DEGREES_OF_FREEDOM, LocationScaleDesign
from shiftgauge.tasks.regression.ensemble import NumberEnsemble, fit_line

# A difference between models may sway the centre this much, for each unit by which it may sway a class's log-odds.
_AS_LOGITS = 1.2
# Without a source, the errors' scale is this share of the predictions' standard deviation. The others are the
# standard deviations of the shift and the slope, in that scale, and of its logarithm.
_SCALE, _DEVIATIONS = 0.6, (0.6, 0.3, 1.0)
_ATOMS = 1024


def stack_models(on_source: Sequence[Predictions], y: Array) -> Combiner:
    """A weighted sum, fitted as that of our learners is. Copies share one weight."""
    line = fit_line(np.column_stack([each.values for each in on_source]), y)
    return lambda predictions: np.column_stack([each.values for each in predictions]) @ line[:-1, None] + line[-1]


def output_views(predictions: Predictions, rows: Array) -> Array:
    """The predicted number is the only one."""
    return _AS_LOGITS * predictions.values[None, None, rows]


@dataclass(frozen=True, eq=False)
class MeanHypothesis(Hypothesis):
    """Its rows' features are a weighted mean of the predictions, about which the labels have a Student t."""

    level: float
    scale: float

    @classmethod
    def of(cls, consensus: Array) -> "MeanHypothesis":
        """From all the models' weighted mean for some rows."""
        prior = Prior(1.0, False, Gaussian.independent(np.zeros(len(_DEVIATIONS)), np.array(_DEVIATIONS)))
        level = float(consensus.mean())
        scale = _SCALE * float(consensus.std() or abs(level) or 1)
        return cls(agreement(NumberEnsemble({})), False, [prior], level, scale)

    def design(self, rows: ExplainedRows) -> LocationScaleDesign:
        centre = rows.features[:, 0]
        spread = np.full(len(centre), self.scale)
        return LocationScaleDesign(
            centre=centre,
            spread=spread,
            terms=np.array([spread, _SCALE * (centre - self.level)]),
            band=np.zeros(len(centre), int),
            shapes=stats.t.ppf((np.arange(_ATOMS) + 0.5) / _ATOMS, DEGREES_OF_FREEDOM)[None],
            student=np.array([[0.0], [1.0]]),
            floor=-np.inf,
            power=0.0,
            pad=0.0,
            lowest=-np.inf,
        )
