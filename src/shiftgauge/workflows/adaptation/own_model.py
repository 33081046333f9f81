"""The user's model, or its outputs in columns, as the baseline that ``adapt`` must beat."""

from dataclasses import replace
from typing import Any

import numpy as np

from shiftgauge.adaptation.request import OwnModel
from shiftgauge.belief.comparison import Comparison
from shiftgauge.core.errors import InputError
from shiftgauge.data.domain import Study
from shiftgauge.metrics.predictions import CONFIDENCE, Predictions, in_columns
from shiftgauge.models.user import WrappedModel
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.workflows.assessment.outputs import outputs_of


def _has_no_cut(study: Study, model: WrappedModel | None) -> bool:
    if model is not None:
        return not model.decides
    single = len(study.score_columns) == 1 and study.prediction_column is None
    return single and not all(in_columns(None, each.scores, 2, 1).probabilities for each in study.sources)


def own_model(
    study: Study,
    comparison: Comparison,
    model: WrappedModel | None,
    transform: Any,
    positive: int | None,
    threshold: float | None,
) -> OwnModel:
    """From a model that has been consulted, or else from the study's columns."""
    if threshold is None and _has_no_cut(study, model):
        raise InputError("The score is no probability, so it is not known where your model cuts it. Pass --threshold.")
    outputs = outputs_of(comparison, model, study.prediction_column, study.score_columns, positive, threshold)

    def cut(predictions: Predictions) -> Predictions:
        return (
            predictions
            if outputs.threshold is None or positive is None
            else predictions.cut(outputs.threshold, positive)
        )

    on_labelled = None
    classes = len(study.schema.classes)
    given = study.sources[0].given
    if (rows := study.labelled_target) is not None:
        on_labelled = cut(
            in_columns(rows.predictions, rows.scores, classes, outputs.scored) if model is None else model.respond(rows)
        )
    follows = all(
        each.scores is not None
        and np.array_equal(each.values, cut(replace(each, values=each.scores.argmax(axis=1))).values)
        for each in (outputs.measured, outputs.everywhere)
    )
    start = BaseModel(
        name=outputs.name,
        prediction=study.prediction_column,
        scores=study.score_columns,
        positive=positive,
        threshold=outputs.threshold,
        follows=follows and study.prediction_column is None,
        container=given.container,
        apart=given.apart,
        decoder=None if model is None else model.decoder,
        output_encoder=comparison.reference.task.output_encoder(study.schema, outputs.on_source),
        confidence=outputs.scored == CONFIDENCE,
        precision=outputs.measured.precision,
        model=model and model.model,
        transform=transform,
    )
    return OwnModel(outputs, on_labelled, start)
