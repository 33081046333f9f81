"""The boosting libraries' own boosters, as their ``train`` functions return them."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from shiftgauge.core.libraries import is_a, lightgbm_threads
from shiftgauge.core.task import CLASSIFICATION
from shiftgauge.models.calling import Adapter
from shiftgauge.models.columns import fitted_columns, forms
from shiftgauge.models.kinds.estimators import regressor
from shiftgauge.models.raw_outputs import RawOutput, to_raw_output
from shiftgauge.models.rows import Converter, Layout


def is_booster(model: Any) -> bool:
    """Whether the model is a boosting library's own booster. CatBoost's classifier is a subclass of its booster."""
    catboost = is_a(model, "catboost", "CatBoost") and not hasattr(model, "predict_proba")
    return catboost or is_a(model, "lightgbm", "Booster") or is_a(model, "xgboost", "Booster")


def adapter(booster: Any, layout: Layout) -> Adapter:
    """The adapter for a booster. Only CatBoost's knows its labels; the others number them from 0."""
    layout.require_transform()
    of_classes = layout.schema.task == CLASSIFICATION
    if of_classes and _objective(booster).startswith(("regression", "reg:squared", "reg:absolute", "RMSE", "MAE")):
        raise regressor(booster)
    fitted = fitted_columns(booster, layout.source.raw)
    names = list(getattr(booster, "classes_", ())) or None

    def call(form: Converter, rows: Any) -> RawOutput:
        output = to_raw_output(_predicted(booster, form(rows), of_classes), rows.shape[0], len(layout.schema.classes))
        return replace(output, names=names, scale="logits")

    return Adapter(type(booster).__name__, [partial(call, form) for form in forms(fitted, layout)], fitted=fitted)


def _objective(booster: Any) -> str:
    if is_a(booster, "xgboost", "Booster"):
        return str(json.loads(booster.save_config())["learner"]["objective"]["name"])
    if is_a(booster, "catboost", "CatBoost"):
        return str(booster.get_all_params().get("loss_function"))
    return str(booster.dump_model(num_iteration=1).get("objective"))


def _predicted(booster: Any, rows: Any, of_classes: bool) -> Any:
    if is_a(booster, "xgboost", "Booster"):
        import xgboost

        return booster.predict(xgboost.DMatrix(rows, enable_categorical=True))
    if is_a(booster, "catboost", "CatBoostRegressor", "CatBoostRanker"):
        return booster.predict(rows)
    if is_a(booster, "catboost", "CatBoost"):
        on_log_scale = _objective(booster).startswith(("Poisson", "Tweedie"))
        kind = "Probability" if of_classes else "Exponent" if on_log_scale else "RawFormulaVal"
        return booster.predict(rows, prediction_type=kind)
    with lightgbm_threads() as threads:
        return booster.predict(rows, **({"num_threads": threads} if threads else {}))
