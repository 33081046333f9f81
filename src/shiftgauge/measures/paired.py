"""The paired hypotheses discrepancy of two given hypotheses (Lee et al. 2019, Definition 1).

    PHD(h1, h2) = mean over target rows of loss(h1(x), h2(x))

If h2 is the true labelling, that is h1's loss on the target. If the loss obeys the triangle inequality, the two
hypotheses' true losses satisfy |err_1 - err_2| <= PHD <= err_1 + err_2.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.estimate import Estimate, proportion
from shiftgauge.core.types import Array
from shiftgauge.measures.samples import dense, require_probability

_MODULE_BATCH_ROWS = 1024


def phd(
    h1: Any,
    h2: Any,
    X: Any = None,
    *,
    loss: str | Callable[[Array, Array], Any] = "zero_one",
    level: float = 0.95,
) -> Estimate:
    """PHD(h1, h2) = mean over the rows of loss(h1(x), h2(x)) (Lee et al. 2019, Definition 1).

    Use target rows that neither hypothesis was fitted to. PHD is not zero on identical domains, so read it
    beside the same pair's PHD on held-out source rows. The interval covers the sampling of rows only: it is
    exact for the 0-1 loss, and Student's t otherwise.

    Args:
        h1, h2: each a fitted estimator, a torch module, a function of ``X``, or an array of predictions. The
            columns of a model's scores are its ``classes_``, or without those the classes 0, 1, 2 and so on.
        loss: "zero_one" for labels, or for class scores, which stand for their largest column; "absolute" for
            regression; or a function of the two arrays of predictions that returns a loss for each row. The
            paper's bounds need it to obey the triangle inequality.

    Examples:
        >>> from shiftgauge.measures import phd
        >>> estimate = phd([0, 1, 1, 0], [0, 1, 0, 0])
        >>> estimate.value, round(estimate.low, 2), round(estimate.high, 2)
        (0.25, 0.01, 0.81)
        >>> phd([1.0, 2.0], [1.5, 3.5], loss="absolute").value
        1.0
    """
    require_probability("level", level)
    if not callable(loss):
        require_choice("loss", loss, ("zero_one", "absolute"))
    a, b = _predictions(h1, X, "h1"), _predictions(h2, X, "h2")
    if len(a) != len(b):
        raise InputError(f"h1 gives {len(a)} predictions and h2 gives {len(b)}: they must be for the same rows.")
    both_arrays = not (_is_model(h1) or _is_model(h2))
    if X is not None and both_arrays and (_row_count(X) != len(a) or max(a.ndim, b.ndim) > 1):
        raise InputError(
            "phd takes two models and the rows X, or two arrays of predictions alone, and not features and labels. "
            "Pass h1 and h2 first."
        )
    if loss == "zero_one":
        classes = [getattr(h, "classes_", None) for h in (h1, h2)]
        _check_scores(a, b, *classes)
        differ = _disagreements(_labels(a, classes[0], "h1"), _labels(b, classes[1], "h2"))
        return proportion(float(np.mean(differ)), len(a), level=level)
    losses = np.asarray(loss(a, b) if callable(loss) else _absolute_loss(a, b), dtype=float)
    if losses.shape != (len(a),) or not (np.isfinite(losses) & (losses >= 0)).all():
        raise InputError(f"The loss must be one finite number, 0 or more, for each of the {len(a)} rows.")
    return _mean_with_t_interval(losses, level)


def _is_model(h: Any) -> bool:
    return hasattr(h, "predict") or callable(h)


def _row_count(X: Any) -> int:
    return int(X.shape[0] if hasattr(X, "shape") else len(X))


def _predictions(h: Any, X: Any, name: str) -> Array:
    if _is_model(h):
        if X is None:
            raise InputError(f"{name} is a model, so pass the target rows as X.")
        torch = sys.modules.get("torch")
        if hasattr(h, "predict"):
            h = h.predict(X)
        else:
            h = _module_outputs(h, X) if torch and isinstance(h, torch.nn.Module) else h(X)
    values = np.asarray(h.detach().cpu() if hasattr(h, "detach") else h)
    if values.ndim not in (1, 2) or values.size == 0:
        raise InputError(f"{name} must give one prediction a row, not an array of shape {values.shape}.")
    if values.dtype.kind in "fO":
        from pandas import isna

        if isna(values).any():
            raise InputError(f"{name} has missing predictions. Drop those rows from both hypotheses.")
    return values[:, 0] if values.shape[1:] == (1,) else values


def _module_outputs(module: Any, X: Any) -> Any:
    import torch

    parameter = next(module.parameters(), torch.zeros(()))
    rows = X if torch.is_tensor(X) else torch.tensor(np.asarray(dense(X)), dtype=parameter.dtype)
    modes = [(layer, layer.training) for layer in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            return torch.cat([module(part.to(parameter.device)) for part in rows.split(_MODULE_BATCH_ROWS)])
    finally:
        for layer, training in modes:
            layer.training = training


def _check_scores(a: Array, b: Array, classes_a: Any, classes_b: Any) -> None:
    """Refuse scores whose columns cannot be the classes of the other hypothesis."""
    for name, scores, classes, other in (("h1", a, classes_a, b), ("h2", b, classes_b, a)):
        if scores.ndim == 1:
            continue
        width = scores.shape[1]
        if scores.dtype.kind not in "biuf":
            raise InputError(f"{name} has {width} columns that are not all numbers, so they are no class scores.")
        if classes is not None:
            if len(classes) != width:
                raise InputError(f"{name} gives {width} scores a row, and its classes_ has {len(classes)} entries.")
        elif other.shape[1:] not in ((), (width,)) or (other.ndim == 1 and not set(other) <= set(range(width))):
            raise InputError(
                f"{name} has {width} columns, which as scores stand for the classes 0 to {width - 1}, and the other "
                "hypothesis has other classes. Pass predicted labels, or set classes_ on the model."
            )


def _labels(predictions: Array, classes: Any, name: str) -> Array:
    if predictions.ndim == 2:
        best = predictions.argmax(axis=1)
        return best if classes is None else np.asarray(classes)[best]
    if predictions.dtype.kind == "f" and (predictions % 1).any():
        raise InputError(f"{name} gives fractions, not labels. Threshold them, or pass loss='absolute'.")
    return predictions


def _disagreements(a: Array, b: Array) -> Array:
    if isinstance(a[0], str) != isinstance(b[0], str):
        raise InputError(
            f"h1 gives labels like {str(a[0])!r} and h2 like {str(b[0])!r}; only one is text. Use one coding."
        )
    return a != b


def _absolute_loss(a: Array, b: Array) -> Array:
    if a.shape != b.shape:
        raise InputError(f"h1's predictions have shape {a.shape} and h2's {b.shape}: they must match.")
    try:
        return np.abs(a.astype(float) - b.astype(float)).reshape(len(a), -1).sum(axis=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"The absolute loss needs predictions that are numbers: {error}") from error


def _mean_with_t_interval(losses: Array, level: float) -> Estimate:
    from scipy.special import stdtrit

    n, mean = len(losses), float(losses.mean())
    half_width = float(stdtrit(n - 1, (1 + level) / 2) * losses.std(ddof=1) / np.sqrt(n)) if n > 1 else np.inf
    return Estimate(mean, max(mean - half_width, 0.0), mean + half_width, level, "approximate")
