"""An estimator that has yet to be fitted, of which copies are fitted to parts of the source."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import is_a, lightgbm_threads
from shiftgauge.core.seeds import derive
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.methods.scaling import fit_scaler
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.models.calling import Adapter, caller
from shiftgauge.models.columns import FittedColumns
from shiftgauge.models.decoder import fit_decoder
from shiftgauge.models.kinds.estimators import check_kind, output
from shiftgauge.models.numbers import numbers_in
from shiftgauge.models.retyping import ColumnTypes, retyped
from shiftgauge.models.rows import Converter, Layout, matrix, one_column, only, unchanged
from shiftgauge.models.user import Respond


def is_unfitted(model: Any) -> bool:
    """Whether the model is a scikit-learn estimator that has yet to be fitted."""
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        return False
    if is_a(model, "catboost", "CatBoost"):
        return not model.is_fitted()
    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    except (TypeError, AttributeError):  # Not one of scikit-learn's own, so go by its conventions.
        return not any(name.endswith("_") and not name.startswith("__") for name in vars(model))
    return False


def _copy(estimator: Any) -> Any:
    try:
        return clone(estimator)
    except RuntimeError:  # CatBoost copies its list of categories, which scikit-learn takes for changing it.
        return copy.deepcopy(estimator)


class Numbered(ClassifierMixin, BaseEstimator):
    """An estimator that takes only the labels 0, 1, 2..., as XGBoost's does, made to take any."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        """Fit a copy to the labels' places in sorted order."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = _copy(self.estimator).fit(X, codes)
        return self

    def predict(self, X: Any) -> Array:
        """Each row's label."""
        return self.classes_[np.ravel(self.estimator_.predict(X)).astype(int)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> Array:
        """Each row's probabilities, in the order of ``classes_``."""
        return self.estimator_.predict_proba(X)


def fitted_copy(estimator: Any, source: LabelledDomain, schema: Schema, seed: int) -> tuple[Any, Respond]:
    """A clone of an unfitted estimator fitted to the source, and its predictions. Unset seeds come from ours.

    It gets the raw columns. If it cannot take them and does not pick its own, it gets ours, encoded.
    """
    check_kind(estimator, schema)
    template = _copy(estimator)
    layout = Layout(schema, source)
    errors = []
    raw = ColumnTypes.of(layout, FittedColumns())(source)
    unset = [name for name, value in template.get_params().items() if name.endswith("random_state") and value is None]
    template.set_params(**dict.fromkeys(unset, derive(seed, "estimator")))
    selects_columns = any(hasattr(part, "transformers") for part in (template, *template.get_params().values()))
    scaler = fit_scaler(source.X, pixels=schema.image_shape is not None)
    forms: list[Converter] = list(_forms(layout, selects_columns))
    if not selects_columns:
        forms.append(scaler)
    for form in forms:
        encoded = form is scaler
        candidates = [_copy(template)] if schema.task == REGRESSION else [_copy(template), Numbered(template)]
        for model in candidates:
            try:
                with lightgbm_threads() as threads:
                    jobs = [name for name in model.get_params() if threads and name.endswith("n_jobs")]
                    model.set_params(**dict.fromkeys(jobs, threads))
                    model.fit(form((source.X if encoded else raw).copy()), schema.labels(source.y))
            except Exception as error:  # The user's own code runs here.
                errors.append(error)
                continue
            respond = _responder(model, layout, form, encoded)
            if encoded:
                model = make_pipeline(FunctionTransformer(lambda rows: scaler(encode_all(schema, rows))), model)
            return model, respond
    raise InputError(f"The model could not be fitted to {source.name}: {errors[0]}") from errors[0]


def _forms(layout: Layout, selects_columns: bool) -> Iterator[Converter]:
    if not isinstance(layout.source.raw, pd.DataFrame):
        yield unchanged
        return
    chosen = unchanged if selects_columns else partial(only, tuple(layout.of_kind()))
    yield chosen
    if selects_columns:
        yield partial(retyped, layout=layout, parse=True)
    elif layout.of_kind("block"):
        yield lambda rows: matrix(chosen(rows))
    elif len(texts := layout.of_kind("text") or layout.of_kind()) == 1:
        yield lambda rows: one_column(rows[texts])


def _responder(model: Any, layout: Layout, form: Converter, encoded: bool) -> Respond:
    run = caller(Adapter(type(model).__name__, [partial(output, model, layout, form)]), layout, "model")

    def respond(domain: Domain) -> Predictions:
        raw_output = run(
            replace(domain, raw=domain.X, given=replace(domain.given, as_text=False)) if encoded else domain
        )
        if layout.schema.task == REGRESSION:
            return numbers_in(raw_output, "model")
        return fit_decoder(raw_output, layout.schema.classes, np.empty(0, int), "model")(raw_output)

    return respond
