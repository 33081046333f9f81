"""Anything with a ``predict`` method: scikit-learn's estimators and pipelines, and those that follow them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import is_a, lightgbm_threads
from shiftgauge.core.task import REGRESSION
from shiftgauge.data.encode.schema import Schema
from shiftgauge.models.calling import Adapter
from shiftgauge.models.columns import fitted_columns, forms
from shiftgauge.models.numbers import GivesNumbers
from shiftgauge.models.raw_outputs import RawOutput, to_raw_output
from shiftgauge.models.rows import Converter, Layout, only, unchanged


def adapter(model: Any, layout: Layout) -> Adapter:
    """The adapter for an estimator. One that records no columns may be a text model, which takes a single column."""
    check_kind(model, layout.schema)
    layout.require_transform()
    fitted = fitted_columns(model, layout.source.raw)
    if fitted.names is None and fitted.width is None:
        texts = layout.of_kind("text")
        choices = layout.choices()
        if len(texts) == 1:
            choices.append(partial(only, tuple(texts)))
        offered = [_composed(choice, container) for choice in choices for container in layout.containers()]
    else:
        offered = forms(fitted, layout)
    return Adapter(type(model).__name__, [partial(output, model, layout, form) for form in offered], fitted=fitted)


def check_kind(model: Any, schema: Schema) -> None:
    """Refuse an estimator of the other task. A search for a regressor may yet give the score of two classes."""
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    if schema.task == REGRESSION:
        if isinstance(last, ClassifierMixin):
            raise InputError(
                f"This {type(last).__name__} is a classifier, and the label is taken as a number. Pass a regressor, "
                "or --task classification."
            )
    elif isinstance(last, RegressorMixin):
        raise regressor(model)
    elif len(schema.classes) > 2 and hasattr(last, "refit"):
        check_kind(getattr(last, "estimator", None), schema)


def regressor(model: Any) -> InputError:
    """The error for a regressor, where the label is taken as classes."""
    return GivesNumbers(
        f"This {type(model).__name__} is a regressor, and the label is taken as classes. For a quantity, pass --task "
        "regression. If its output is a score for two classes, wrap it in a function and pass --threshold."
    )


def saved(model: Any, layout: Layout) -> Adapter:
    """The adapter for a shiftgauge ``Model``, which matches and types its columns itself."""
    if model.task == REGRESSION and layout.schema.task != REGRESSION:
        raise regressor(model)

    def call(form: Converter, rows: Any) -> RawOutput:
        if model.task == REGRESSION:
            return RawOutput(labels=model.predict(form(rows)))
        codes, probabilities = model._decided(form(rows), {})
        return RawOutput(labels=model.classes_[codes], scores=probabilities, names=model.classes_.tolist())

    return Adapter("the saved model", [partial(call, form) for form in (unchanged, *layout.choices())])


def _composed(first: Converter, second: Converter) -> Converter:
    return lambda rows: second(first(rows))


def output(model: Any, layout: Layout, form: Converter, rows: Any) -> RawOutput:
    """The output of ``predict``, with the scores of ``predict_proba`` or, failing that, of ``decision_function``."""

    def output_of(method: str) -> RawOutput:
        with lightgbm_threads() as threads:
            options = {"num_threads": threads} if threads and is_a(model, "lightgbm", "LGBMModel") else {}
            output = getattr(model, method)(form(rows.copy()), **options)
        return to_raw_output(output, rows.shape[0], len(layout.schema.classes))

    predicted = output_of("predict")
    names = getattr(model, "classes_", None)
    predicted = predicted if names is None else replace(predicted, names=np.ravel(names).tolist())
    for method in ("predict_proba", "decision_function"):
        if predicted.scores is None and hasattr(model, method):
            try:
                scored = output_of(method)
            except Exception as error:  # The predictions alone are enough to assess a model by.
                notes.note(f"The model's {method} failed, so its scores are not used: {error}")
                continue
            scores = scored.scores if scored.labels is None else scored.labels.astype(float)[:, None]
            scale: Any = "margins" if method == "decision_function" else "order"
            return replace(predicted, scores=scores, names=predicted.names or scored.names, scale=scale)
    return predicted
