"""Scalers, scorers and predictors in the graph. Each function follows the ``__call__`` of its class."""

from dataclasses import dataclass

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.methods.dense import Dense
from shiftgauge.methods.predictors import Affine, Clouds, Forest, Kernel, Net, Predictor, Scorer
from shiftgauge.methods.scaling import CLIP, Scaler
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.storage.model.export.graph import Tensor, joined
from shiftgauge.storage.model.export.trees import forest_scores


@dataclass(frozen=True, eq=False)
class Rows:
    """Features, and whether ``predict`` would hold them in a sparse matrix, which a scaler treats in its own way."""

    X: Tensor
    sparse: bool


def logits(predictor: Predictor, rows: Rows) -> Tensor:
    """A predictor's logits in float64, of shape (rows, classes), or (rows, 1) for a number."""
    rows = transformed(predictor.transform, rows)
    X = rows.X if predictor.scaler is None else scaled(predictor.scaler, rows)
    values = _scores(predictor.scorer, X).astype(float) / predictor.temperature + predictor.offset
    return values if len(predictor.offset) > 1 else values.at_least(predictor.floor)


def transformed(transform: ColumnTransform | None, rows: Rows) -> Rows:
    """In float64, and then rounded to float32."""
    if transform is None:
        return rows
    X = rows.X.astype(float)
    rooted = rows.X.graph.constant(transform.rooted, bool)
    if transform.rooted.any():
        root = abs(X).op("Sqrt")
        X = rooted.where((X < 0).where(root * -1, root), X)
    X = X * transform.gain + transform.offset
    if transform.rooted.any():
        X = rooted.where(X * abs(X), X)
    return Rows(X.astype(np.float32), rows.sparse)


def scaled(scaler: Scaler, rows: Rows) -> Tensor:
    """The scaled rows, in float32 at each step, so that a tree sees the very numbers that it does in ``predict``."""
    X = rows.X
    if rows.sparse:
        X = _unit((X * scaler.gain).astype(np.float32))
    else:
        if scaler.rooted.any():  # The runtime's root of a float32 may be off by one in the last place.
            root = abs(X).astype(float).op("Sqrt").astype(np.float32)
            X = X.graph.constant(scaler.rooted, bool).where((X < 0).where(root * -1, root), X)
        X = ((X - scaler.centre).astype(np.float32) * scaler.gain).astype(np.float32)
        X = X.filled(0).op("Clip", np.float32(-CLIP), np.float32(CLIP))
    return X if scaler.basis is None else _unit(X @ scaler.basis - scaler.origin)


def _unit(X: Tensor) -> Tensor:
    return X / ((X * X).astype(float).op("ReduceMean", [1]).op("Sqrt").astype(X.dtype) + 1e-12)


def _scores(scorer: Scorer, X: Tensor) -> Tensor:
    match scorer:
        case Affine():
            return X @ scorer.weight + scorer.bias
        case Clouds():
            rows = X.astype(float) @ scorer.axes
            steps = [rows @ root - centre for root, centre in zip(scorer.roots, scorer.centres, strict=True)]
            lengths = joined([(step * step).op("ReduceSum", [1]) for step in steps])
            return (lengths + 1).op("Log") * -float(scorer.power) + scorer.levels
        case Kernel():
            rows = X.astype(float)
            landmarks = scorer.landmarks
            squares = (rows * rows).op("ReduceSum", [1]) + np.sum(landmarks**2, axis=1) - rows @ (2 * landmarks.T)
            return (squares * -float(scorer.width)).op("Exp") @ scorer.weight
        case Forest():
            return forest_scores(scorer, X)
        case Dense():
            X = X.astype(np.float32)
            for weight, bias, slope in scorer.layers:
                X = X @ weight + bias
                if slope is not None:
                    X = X.op("LeakyRelu", alpha=float(slope)) if slope else X.op("Relu")
            return X
        case Net() if scorer.architecture.module is not None:
            raise InputError(
                f"Cannot export your own torch module, {type(scorer.architecture.module).__name__}. "
                "Serve this model with predict, or adapt with a built-in network."
            )
        case Net() if scorer.architecture.name == "backbone":
            from shiftgauge.storage.model.export.encoders import fine_tuned_scores

            return fine_tuned_scores(scorer, X)
        case Net():
            from shiftgauge.storage.model.export.networks import net_scores

            return net_scores(scorer, X.astype(np.float32))
    raise InputError(f"Cannot export a scorer of the kind {type(scorer).__name__}. Serve this model with predict.")
