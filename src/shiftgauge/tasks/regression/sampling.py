"""Drawing numbers from a posterior, and what they say of each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.metrics.scorer import CHUNK_CELLS
from shiftgauge.tasks.label_model import DrawnLabels, Posterior, RowsToDraw
from shiftgauge.tasks.labels import labelled
from shiftgauge.tasks.regression.location_scale import error_shapes

# Steps of this size round a circle spread any number of points about evenly.
GOLDEN_RATIO = 0.618034
# A predicted number is wrong if it is further off than this share of the source's.
_USUAL_ERRORS = 0.9
_SHAPES_A_DRAW, _CALIBRATED_DRAWS, _CALIBRATED_BANDS = 16, 8, 20


def draw_labels(posteriors: Sequence[Posterior], rows: RowsToDraw, rng: np.random.Generator) -> DrawnLabels:
    """The expected labels are the drawn ones."""
    unit, weights, means = rows
    step, parts = max(1, CHUNK_CELLS // (2 * len(weights))), []
    for posterior in posteriors:
        for start in range(0, len(posterior.draws), step):
            parts.append(posterior.design.draw(np.repeat(posterior.draws[start : start + step], 2, axis=0), rng, unit))
    labels = np.concatenate(parts)
    if means is not None:
        wanted = means[0, 0]
        found = (labels @ weights / weights.sum())[:, None]
        in_proportion = posteriors[0].design.floor == 0 and wanted >= 0 and found.min() > 0
        labels = labels * (wanted / found) if in_proportion else labels + (wanted - found)
    return DrawnLabels(labels, labels)


def row_errors(
    posteriors: Sequence[Posterior], predictions: Predictions, y: Array, source_losses: Array
) -> dict[str, Array]:
    """As ``Task.row_errors``. Each draw takes a few of the errors' shapes, and the next draw the ones after."""
    large = np.quantile(source_losses, _USUAL_ERRORS)
    chances = []
    sizes = []
    for posterior in posteriors:
        design = posterior.design
        step = design.shapes.shape[1] // _SHAPES_A_DRAW
        for number, theta in enumerate(posterior.draws):
            shapes = design.shapes[:, int((number * GOLDEN_RATIO + 0.5) % 1 * step) :: step][design.band].T
            centre, spread = design.moved(theta)
            errors = np.abs(np.maximum(centre + spread * shapes, design.floor) - predictions.values)
            chances.append(np.mean(errors > large, axis=0))
            sizes.append(errors.mean(axis=0))
    known, real = labelled(y), np.abs(predictions.values - y)
    return {
        "chance_wrong": np.where(known, real > large, np.mean(chances, axis=0)),
        # As for the metrics: a few draws have long tails.
        "expected_error": np.where(known, real, np.median(sizes, axis=0)),
    }


@dataclass(frozen=True, eq=False)
class ErrorCalibrator:
    """Labels from predictions alone: each prediction, plus the errors that the source has at that level.

    Attributes:
        errors: (bands, atoms) of label less prediction.
    """

    edges: Array
    errors: Array

    @classmethod
    def of(cls, predicted: Array, y: Array) -> "ErrorCalibrator":
        """From source rows."""
        return cls(*error_shapes(predicted, y - predicted, _CALIBRATED_BANDS))

    def __call__(self, predictions: Predictions) -> Array:
        """The atoms are dealt out evenly in the order of the predictions, so a mean over rows has little noise."""
        predicted, atoms = predictions.values, self.errors.shape[1]
        places = np.empty(len(predicted))
        places[np.argsort(predicted, kind="stable")] = np.arange(len(predicted)) * GOLDEN_RATIO
        places = (places + (np.arange(_CALIBRATED_DRAWS)[:, None] + 0.5) / _CALIBRATED_DRAWS) % 1
        return predicted + self.errors[np.searchsorted(self.edges, predicted), (places * atoms).astype(int)]
