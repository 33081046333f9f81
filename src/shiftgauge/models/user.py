"""The user's own model, whatever it is, as a function from rows to its answers and scores."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import derive
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.parse.labels import class_codes
from shiftgauge.measures.performance.answers import Answers, are_probabilities, from_one_score
from shiftgauge.methods.scaling import fit_scaler

Respond = Callable[[Domain], Answers]
_CHUNK_ROWS = 50_000
_TORCH_ROWS = 1024


def is_module(model: Any) -> bool:
    """Whether the model is a torch module, without importing torch."""
    return any(kind.__module__ == "torch.nn.modules.module" for kind in type(model).__mro__)


def is_unfitted(model: Any) -> bool:
    """Whether the model is a scikit-learn estimator that has yet to be fitted."""
    if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "get_params")):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    except (TypeError, AttributeError):  # Not one of scikit-learn's own, so go by its conventions.
        return not any(name.endswith("_") and not name.startswith("__") for name in vars(model))
    return False


def as_is(model: Any, schema: Schema, role: str = "model") -> Respond:
    """A fitted estimator, torch module or saved model, applied to the raw rows."""
    if is_module(model):
        return lambda domain: _module_answers(model, domain.raw, len(schema.classes), role)
    if isinstance(model, type) or not hasattr(model, "predict"):
        raise InputError(
            f"The {role} must be a scikit-learn estimator, a torch module or a saved shiftgauge model, "
            f"not {model!r:.80}."
        )
    return lambda domain: _estimator_answers(model, _wanted(model, domain.raw, schema), schema, role)


def fitted_copy(estimator: Any, source: LabelledDomain, schema: Schema, seed: int) -> tuple[Any, Respond]:
    """A clone of an unfitted estimator fitted to the source, and its predictions. Unset seeds come from ours.

    It gets the raw columns. If it is a bare estimator and those hold words or gaps, it gets ours, encoded.
    """
    model = clone(estimator)
    unset = [name for name, value in model.get_params().items() if name.endswith("random_state") and value is None]
    model.set_params(**dict.fromkeys(unset, derive(seed, "estimator")))
    labels = schema.classes[source.y]
    try:
        model.fit(_features(source.raw, schema, model), labels)
        return model, lambda domain: _estimator_answers(model, _features(domain.raw, schema, model), schema, "model")
    except (ValueError, TypeError, KeyError) as error:
        first_error = error
    if not hasattr(model, "steps") or not _selects_columns(model):
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer

        scaler = fit_scaler(source.X, pixels=schema.image_shape is not None)
        try:
            model.fit(scaler(source.X), labels)
        except (ValueError, TypeError, KeyError):
            pass
        else:
            whole = make_pipeline(FunctionTransformer(lambda rows: scaler(encode_all(schema, rows))), model)
            return whole, lambda domain: _estimator_answers(model, scaler(domain.X), schema, "model")
    raise InputError(f"The model could not be fitted to {source.name}: {first_error}") from first_error


def _selects_columns(model: Any) -> bool:
    return any(hasattr(part, "transformers") for part in (model, *model.get_params().values()))


def _features(raw: Any, schema: Schema, model: Any = None) -> Any:
    """The raw rows without identifiers, groups and dropped columns, unless the model picks its own columns."""
    if not isinstance(raw, pd.DataFrame) or (model is not None and _selects_columns(model)):
        return raw
    names = {column.name for column in schema.columns}
    return raw[[name for name in raw.columns if str(name) in names]]


def _wanted(model: Any, raw: Any, schema: Schema) -> Any:
    """The raw rows in the form that a fitted estimator was fitted to."""
    names, width = getattr(model, "feature_names_in_", None), getattr(model, "n_features_in_", None)
    if not isinstance(raw, pd.DataFrame) or (names is None and width is None):
        return raw
    if names is not None and set(names) <= set(raw.columns):
        return raw[list(names)]
    raw = raw if width == raw.shape[1] else _features(raw, schema)
    return raw.to_numpy() if names is None else raw


def _estimator_answers(model: Any, rows: Any, schema: Schema, role: str) -> Answers:
    try:
        labels = _in_chunks(model.predict, rows)
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(f"The {role} could not predict for these rows: {error}") from error
    codes = class_codes(schema.classes, labels[:, 0])
    if labels.shape[1] > 1 or (codes < 0).any():
        raise InputError(
            f"The {role} answers {labels[np.argmin(codes)].squeeze().tolist()!r}, which is none of the source's "
            f"classes ({', '.join(map(str, schema.classes[:8]))}). Its answers must be written as the labels are, "
            "and the source must hold every class that it predicts."
        )
    for method in ("predict_proba", "decision_function"):
        if hasattr(model, method) and (scores := _scores(model, method, rows, schema.classes, role)) is not None:
            return Answers(codes, scores, method == "predict_proba" and are_probabilities(scores))
    return Answers(codes)


def _scores(model: Any, method: str, rows: Any, classes: Array, role: str) -> Array | None:
    """One score for each of the source's classes, or None if the method does not give them."""
    try:
        given = _in_chunks(getattr(model, method), rows)
        given = given if given.dtype == np.float32 else given.astype(float)
    except Exception as error:  # The answers alone are enough to assess a model by.
        notes.note(f"The {role}'s {method} failed, so its scores are not used: {error}")
        return None
    own = class_codes(classes, np.ravel(model.classes_)) if hasattr(model, "classes_") else np.arange(len(classes))
    given = from_one_score(given[:, 0], 1) if given.shape[1] == 1 and len(own) == 2 else given
    if given.shape[1] != len(own) or not np.isfinite(given).all():
        return None
    scores = np.full((len(given), len(classes)), min(given.min(), 0), given.dtype)
    scores[:, own[own >= 0]] = given[:, own >= 0]
    return scores


def _in_chunks(method: Callable[[Any], Any], rows: Any) -> Array:
    chunks = (getattr(rows, "iloc", rows)[i : i + _CHUNK_ROWS] for i in range(0, rows.shape[0], _CHUNK_ROWS))
    return np.concatenate([np.asarray(method(chunk)).reshape(chunk.shape[0], -1) for chunk in chunks])


def _module_answers(module: Any, raw: Any, classes: int, role: str) -> Answers:
    """Outputs are one score a class in sorted order; or, for two classes, one logit or probability."""
    import torch

    like = next((p for p in module.parameters() if p.is_floating_point()), torch.zeros(()))
    modes = {layer: layer.training for layer in module.modules()}
    outputs = []
    try:
        module.eval()
        for start in range(0, raw.shape[0], _TORCH_ROWS):
            chunk = getattr(raw, "iloc", raw)[start : start + _TORCH_ROWS]
            rows = np.array(chunk.toarray() if sparse.issparse(chunk) else chunk, dtype=np.float64)
            with torch.no_grad():
                outputs.append(module(torch.as_tensor(rows).to(like)).reshape(len(rows), -1).float().cpu())
    except (RuntimeError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"The {role}, a torch module, failed on rows of shape {raw.shape[1:]}: {error}") from error
    finally:
        for layer, training in modes.items():
            layer.training = training
    scores = torch.cat(outputs).double().numpy()
    if np.isnan(scores).any():
        raise InputError(f"The {role} gives NaN for some rows. Fill their missing values first.")
    if scores.shape[1] == 1 and classes == 2:
        scores = from_one_score((scores if ((scores >= 0) & (scores <= 1)).all() else expit(scores))[:, 0], 1)
    if scores.shape[1] != classes:
        raise InputError(f"The {role} gives {scores.shape[1]} scores a row, and the source has {classes} classes.")
    return Answers(scores.argmax(axis=1), scores if are_probabilities(scores) else softmax(scores, axis=1), True)
