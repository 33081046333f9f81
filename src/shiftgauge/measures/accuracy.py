"""Published label-free estimates of accuracy on the target. Each returns an accuracy, never an error rate.

With p a row's probabilities and acc_S the accuracy on the source:

    atc                        P_T(max p > t), with t such that P_S(max p > t) = acc_S   (Garg et al. 2022)
    difference_of_confidences  acc_S + mean_T max p - mean_S max p                       (Guillory et al. 2021)
    cot                        mean_T p_k, for the best assignment of rows to classes k
                               at the source's prevalences                               (Lu et al. 2023)
    seed_disagreement          P_T(h = h'), for two independently trained copies         (Jiang et al. 2022)

Probabilities have one row an example and one column a class, and labels are column numbers. The source rows
must be ones that the classifier was not fitted to. Calibrating the probabilities on them first usually helps.
"""

from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array

_TRANSPORT_ROWS = 3000


def atc(source_proba: Any, source_labels: Any, target_proba: Any, *, score: str = "confidence") -> float:
    """Average thresholded confidence (Garg et al. 2022): P_T(s > t), with t such that P_S(s > t) = acc_S.

    Rows that tie with the threshold count in part, so that trees, whose scores tie often, lose nothing.

    Args:
        score: s is the largest probability ("confidence") or minus the "entropy".

    Examples:
        >>> from shiftgauge.measures import atc
        >>> source = [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]]
        >>> labels = [0, 1, 0, 1]  # One error in four, so the threshold leaves out the least confident row.
        >>> atc(source, labels, [[0.95, 0.05], [0.55, 0.45]])
        0.5
    """
    require_choice("score", score, ("confidence", "entropy"))
    source, labels, target = checked_outputs(source_proba, source_labels, target_proba)
    source_scores, target_scores = (
        p.max(axis=1) if score == "confidence" else np.sum(p * np.log(np.maximum(p, 1e-300)), axis=1)
        for p in (source, target)
    )
    errors = int(np.sum(source.argmax(axis=1) != labels))
    if errors == len(labels):
        return 0.0
    threshold = np.partition(source_scores, errors)[errors]
    tied_share = (np.sum(source_scores <= threshold) - errors) / np.sum(source_scores == threshold)
    return float(np.mean(target_scores > threshold) + tied_share * np.mean(target_scores == threshold))


def difference_of_confidences(source_proba: Any, source_labels: Any, target_proba: Any) -> float:
    """Difference of confidences (Guillory et al. 2021): acc_S + mean_T max p - mean_S max p, kept within [0, 1].

    Examples:
        >>> from shiftgauge.measures import difference_of_confidences
        >>> source = [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]]
        >>> labels = [0, 1, 0, 1]  # Accuracy and mean confidence are both 0.75.
        >>> round(difference_of_confidences(source, labels, [[0.7, 0.3], [0.4, 0.6]]), 2)
        0.65
    """
    source, labels, target = checked_outputs(source_proba, source_labels, target_proba)
    accuracy = np.mean(source.argmax(axis=1) == labels)
    return float(np.clip(accuracy + target.max(axis=1).mean() - source.max(axis=1).mean(), 0, 1))


def cot(source_proba: Any, source_labels: Any, target_proba: Any, *, seed: int = 0) -> float:
    """Confidence optimal transport (Lu et al. 2023). It assumes that there is no label shift.

    1 - the least mean cost of moving the target rows to classes at the source's prevalences, at a cost of 1 - p_k.
    Up to 3,000 rows this is exact. Beyond, a subsample sets each class's dual potential, and the dual objective is
    evaluated on all rows; the error is of second order in the sampling error.

    Examples:
        >>> from shiftgauge.measures import cot
        >>> source = [[0.9, 0.1], [0.2, 0.8], [0.7, 0.3], [0.6, 0.4]]
        >>> labels = [0, 1, 0, 1]
        >>> round(cot(source, labels, [[0.9, 0.1], [0.7, 0.3]]), 2)  # One row must go to class 1: (0.9 + 0.3) / 2.
        0.6
    """
    import ot

    source, labels, target = checked_outputs(source_proba, source_labels, target_proba)
    prevalences = np.bincount(labels, minlength=source.shape[1]) / len(labels)
    cost = 1 - target[:, prevalences > 0]
    prevalences = prevalences[prevalences > 0]
    sample = cost[generator(seed, "cot").permutation(len(cost))[:_TRANSPORT_ROWS]]
    potentials = ot.emd(ot.unif(len(sample)), prevalences, sample, numItermax=10**8, log=True)[1]["v"]
    return float(np.clip(1 - (cost - potentials).min(axis=1).mean() - potentials @ prevalences, 0, 1))


def seed_disagreement(predictions_a: Any, predictions_b: Any) -> float:
    """The accuracy that two independently trained copies imply: 1 - R_T(h, h') (Jiang et al. 2022).

    Takes each copy's label for every target row, and returns the share on which they *agree*.

    Examples:
        >>> from shiftgauge.measures import seed_disagreement
        >>> seed_disagreement([0, 1, 1, 0], [0, 1, 0, 0])
        0.75
    """
    a, b = np.asarray(predictions_a), np.asarray(predictions_b)
    if a.ndim != 1 or a.shape != b.shape or not len(a):
        raise InputError(f"Pass one label a row from each copy, not arrays of shape {a.shape} and {b.shape}.")
    return float(np.mean(a == b))


def checked_outputs(source_proba: Any, source_labels: Any, target_proba: Any) -> tuple[Array, Array, Array]:
    """A classifier's probabilities on both domains and the source's labels, as arrays that fit together."""
    source = _probabilities(source_proba, "source_proba")
    target = _probabilities(target_proba, "target_proba")
    labels = np.asarray(source_labels)
    classes = source.shape[1]
    if target.shape[1] != classes:
        raise InputError(f"source_proba has {classes} classes and target_proba has {target.shape[1]}.")
    if labels.shape != (len(source),):
        raise InputError(f"source_proba has {len(source)} rows and source_labels has shape {labels.shape}.")
    if labels.dtype.kind not in "biuf" or not np.isin(labels, np.arange(classes)).all():
        raise InputError(
            f"source_labels must be column numbers of source_proba, 0 to {classes - 1}. "
            "For a scikit-learn model, pass np.searchsorted(model.classes_, y)."
        )
    return source, labels.astype(int), target


def _probabilities(values: Any, name: str) -> Array:
    try:
        p = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of probabilities: {error}") from error
    if p.ndim != 2 or len(p) == 0 or p.shape[1] < 2:
        raise InputError(f"{name} needs one row an example and one column a class, not shape {p.shape}.")
    if not ((p >= 0).all() and np.allclose(p.sum(axis=1), 1, atol=0.02)):
        raise InputError(f"Each row of {name} must be probabilities that sum to 1. Apply a softmax to logits.")
    return p
