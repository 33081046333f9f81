"""The disagreement discrepancy bound on a classifier's target accuracy (Rosenfeld and Garg 2023).

For the classifier h and a critic h', with R their rate of disagreement, and with probability 1 - delta:

    err_T <= err_S + [R_T(h, h') - R_S(h, h')] + sqrt((n_S + 4 n_T) ln(1 / delta) / (2 n_S n_T))

The bracket is the disagreement discrepancy. The bound assumes that the critic's is at least the true labelling's.
"""

from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_torch
from shiftgauge.core.seeds import derive
from shiftgauge.core.types import Array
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

    Examples:
        >>> import numpy as np
        >>> from shiftgauge.measures import dis2
        >>> labels = np.arange(400) % 2
        >>> proba = np.where(np.eye(2)[labels], 0.9, 0.1)  # Right on every row, and alike in both domains.
        >>> round(dis2(proba, labels, proba), 1)  # 1, less the sampling error of 200 held-out rows a side.
        0.8
    """
    require_torch("dis2 trains a critic, and")
    from shiftgauge.measures.disagreement import fit_critic

    require_probability("delta", delta)
    source, labels, target = checked_outputs(source_proba, source_labels, target_proba)
    if features is None:
        features = _centred_logits(source), _centred_logits(target)
    samples = Samples.of(*features)
    if (samples.source.shape[0], samples.target.shape[0]) != (len(source), len(target)):
        raise InputError("features must have a row for each row of source_proba, and then of target_proba.")
    X_source, X_target = dense(samples.source), dense(samples.target)
    predicted_source, predicted_target = source.argmax(axis=1), target.argmax(axis=1)

    def rows_at(in_source: Array, in_target: Array) -> list[tuple[Array, Array]]:
        return [(X_source[in_source], predicted_source[in_source]), (X_target[in_target], predicted_target[in_target])]

    training, (held_source, held_target) = samples.halves(seed)
    discrepancy_on = fit_critic(rows_at(*training), source.shape[1], device, derive(seed, "critic"))
    # h is itself a critic, with a discrepancy of 0.
    discrepancy = max(discrepancy_on(rows_at(held_source, held_target)), 0.0)
    source_error = np.mean(predicted_source[held_source] != labels[held_source])
    n, m = len(held_source), len(held_target)
    sampling_error = np.sqrt((n + 4 * m) * np.log(1 / delta) / (2 * n * m))
    return float(max(1 - source_error - discrepancy - sampling_error, 0.0))


def _centred_logits(probabilities: Array) -> Array:
    logits = np.log(np.maximum(probabilities, 1e-12))
    return logits - logits.mean(axis=1, keepdims=True)
