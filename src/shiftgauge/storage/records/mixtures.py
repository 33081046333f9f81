"""The stored keys of what joins a saved model's predictors into one model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from shiftgauge.methods.predictors import Ensemble, Predictor
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.storage.records.predictors import SCALER, TRANSFORM, load_transform
from shiftgauge.storage.records.record import Arrays, Record, under
from shiftgauge.tasks.classification.mixture import ClassMixture
from shiftgauge.tasks.regression.ensemble import SPREAD
from shiftgauge.tasks.regression.location_scale import FeatureExtractor, LocationScale
from shiftgauge.tasks.regression.mixture import NumberComponent, NumberMixture

Saved = Ensemble | ClassMixture | NumberMixture
# A predictor, and the keys that its entry among the "members" gains.
Member = tuple[Predictor, dict[str, Any]]

CLASS_MIXTURE = Record(
    ClassMixture,
    {"weights": "weights", "intercepts": "intercepts", "votes": "votes", "gains": "gains"},
    not_stored=["predictors"],
)
LOCATION_SCALE = Record(
    LocationScale,
    {
        "line": "line",
        "widths": "widths",
        "floor": "floor",
        "power": "power",
        "usual": "mean_spread",
        "lowest": "lowest",
        "levels": "levels",
        "shapes": "shapes",
        "fit": "student",
        "carried": "carried",
        "anchor": "anchor",
    },
)
EXTRACTOR = Record(
    FeatureExtractor, {"edges": "edges", "columns": "columns"}, optional=["edges"], not_stored=["names", "scaler"]
)
NUMBER_COMPONENT = Record(
    NumberComponent,
    {"vote": "vote", "weight": "weight", "unknowns": "mean", "covariance": "covariance"},
    not_stored=["transform"],
)


def dump_model(model: Saved) -> tuple[list[Member], Arrays]:
    """Each predictor, and the model's other arrays."""
    if isinstance(model, Ensemble):
        return [(each, {"weight": weight}) for each, weight in zip(model.predictors, model.weights, strict=True)], {}
    if isinstance(model, ClassMixture):
        return [(each, {}) for each in model.predictors], CLASS_MIXTURE.dump_arrays(model, "blend")
    arrays = LOCATION_SCALE.dump_arrays(model.model, "footing") | SCALER.dump_arrays(model.extractor.scaler, "scaler")
    arrays |= EXTRACTOR.dump_arrays(model.extractor, "questions")
    for number, component in enumerate(model.components):
        arrays |= NUMBER_COMPONENT.dump_arrays(component, f"voice {number}")
        if component.transform is not None:
            arrays |= TRANSFORM.dump_arrays(component.transform, f"voice {number}/transform")
    roles = [*model.predictors.items(), *((None, each) for each in model.additions)]
    return [(predictor, {"role": role}) for role, predictor in roles], arrays


def load_model(members: Sequence[Member], arrays: Arrays) -> Saved:
    """The model that ``dump_model`` described."""
    predictors = tuple(predictor for predictor, _ in members)
    if under("blend", arrays):
        return CLASS_MIXTURE.load_arrays(arrays, "blend", predictors=predictors)
    if not under("footing", arrays):
        return Ensemble(predictors, tuple(keys["weight"] for _, keys in members))
    named = {keys["role"]: predictor for predictor, keys in members if keys["role"] is not None}
    names = [name for name in named if name != SPREAD]
    scaler = SCALER.load_arrays(arrays, "scaler")
    count = sum(name.endswith("/vote") for name in arrays)
    return NumberMixture(
        named,
        EXTRACTOR.load_arrays(arrays, "questions", names=names, scaler=scaler),
        LOCATION_SCALE.load_arrays(arrays, "footing"),
        [_load_component(under(f"voice {number}", arrays)) for number in range(count)],
        [predictor for predictor, keys in members if keys["role"] is None],
    )


def _load_component(arrays: Arrays) -> NumberComponent:
    """Up to format 5, its transform is "reading": a gain and an offset for each feature, or empty."""
    transform = load_transform(arrays)
    if (line := arrays.get("reading")) is not None and line.size:
        transform = ColumnTransform(line[0], line[1], np.zeros(line.shape[1], bool))
    return NUMBER_COMPONENT.load(arrays, transform=transform)
