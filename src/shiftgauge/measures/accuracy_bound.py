"""The disagreement discrepancy bound on a classifier's target accuracy (Rosenfeld and Garg 2023)."""

from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import derive
from shiftgauge.measures.accuracy import checked_outputs
from shiftgauge.measures.samples import Samples, dense, require_probability


def dis2(
    source_proba: Any,
    source_labels: Any,
    target_proba: Any,
    *,
    features: tuple[Any, Any] | None = None,
    delta: float = 0.01,
    device: str = "auto",
    seed: int = 0,
) -> float:
    """A lower bound on target accuracy, not an estimate; 0 is vacuous (Rosenfeld and Garg 2023).

    1 - (err_S + [R_T(h, h') - R_S(h, h')] + sqrt((n_S + 4 n_T) ln(1 / delta) / (2 n_S n_T))). The linear
    critic h' is trained on half the rows to agree with h on the source and disagree on the target, and every
    term is measured on the other half. It holds with probability 1 - ``delta`` *if* the critic's bracket is
    at least the true labelling's, which cannot be checked without target labels.

    Args:
        features: what the critic reads, for the source rows and the target rows, such as a network's last
            hidden layer. None takes the logits, which is tighter and less surely valid.
    """
    from shiftgauge.measures.disagreement import most_contrary

    require_probability("delta", delta)
    source, labels, target = checked_outputs(source_proba, source_labels, target_proba)
    if features is None:
        logs = [np.log(np.maximum(p, 1e-12)) for p in (source, target)]
        features = (
            logs[0] - logs[0].mean(axis=1, keepdims=True),
            logs[1] - logs[1].mean(axis=1, keepdims=True),
        )
    samples = Samples.of(*features)
    if (samples.source.shape[0], samples.target.shape[0]) != (len(source), len(target)):
        raise InputError("features must have a row for each row of source_proba, and then of target_proba.")
    rows = dense(samples.source), dense(samples.target)
    predictions = source.argmax(axis=1), target.argmax(axis=1)
    searched, scored = samples.halves(seed)
    fit, held = (
        [(x[at], y[at]) for x, y, at in zip(rows, predictions, half, strict=True)] for half in (searched, scored)
    )
    bracket = most_contrary(fit, source.shape[1], device, derive(seed, "critic"))(held)
    error, (n, m) = np.mean(predictions[0][scored[0]] != labels[scored[0]]), map(len, scored)
    sampling = np.sqrt((n + 4 * m) * np.log(1 / delta) / (2 * n * m))
    # h is itself a critic, with a bracket of 0.
    return float(max(1 - error - max(bracket, 0.0) - sampling, 0.0))
