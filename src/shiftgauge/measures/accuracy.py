"""Published label-free estimates of accuracy on the target. Each returns an accuracy, never an error rate.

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
    """
    require_choice("score", score, ("confidence", "entropy"))
    source, labels, target = checked_outputs(source_proba, source_labels, target_proba)
    of_source, of_target = (
        p.max(axis=1) if score == "confidence" else np.sum(p * np.log(np.maximum(p, 1e-300)), axis=1)
        for p in (source, target)
    )
    wrong = int(np.sum(source.argmax(axis=1) != labels))
    if wrong == len(labels):
        return 0.0
    threshold = np.partition(of_source, wrong)[wrong]
    tied_share = (np.sum(of_source <= threshold) - wrong) / np.sum(of_source == threshold)
    return float(np.mean(of_target > threshold) + tied_share * np.mean(of_target == threshold))


def difference_of_confidences(source_proba: Any, source_labels: Any, target_proba: Any) -> float:
    """acc_S + mean_T max p - mean_S max p, kept within [0, 1] (Guillory et al. 2021)."""
    source, labels, target = checked_outputs(source_proba, source_labels, target_proba)
    accuracy = np.mean(source.argmax(axis=1) == labels)
    return float(np.clip(accuracy + target.max(axis=1).mean() - source.max(axis=1).mean(), 0, 1))


def cot(source_proba: Any, source_labels: Any, target_proba: Any, *, seed: int = 0) -> float:
    """Confidence optimal transport (Lu et al. 2023). It assumes that the class shares have not changed.

    1 - the least mean cost of moving the target rows to classes in the source's shares, at a cost of 1 - p_k.
    Up to 3,000 rows this is exact. Beyond, a sample sets each class's price, the dual variable, and all rows
    are charged at those prices; the error is of second order in the sampling noise.
    """
    import ot

    source, labels, target = checked_outputs(source_proba, source_labels, target_proba)
    shares = np.bincount(labels, minlength=source.shape[1]) / len(labels)
    cost, shares = 1 - target[:, shares > 0], shares[shares > 0]
    sample = cost[generator(seed, "cot").permutation(len(cost))[:_TRANSPORT_ROWS]]
    prices = ot.emd(ot.unif(len(sample)), shares, sample, numItermax=10**8, log=True)[1]["v"]
    return float(np.clip(1 - (cost - prices).min(axis=1).mean() - prices @ shares, 0, 1))


def seed_disagreement(predictions_a: Any, predictions_b: Any) -> float:
    """The accuracy that two independently trained copies imply: 1 - R_T(h, h') (Jiang et al. 2022).

    Takes each copy's label for every target row, and returns the share on which they *agree*.
    """
    a, b = np.asarray(predictions_a), np.asarray(predictions_b)
    if a.ndim != 1 or a.shape != b.shape or not len(a):
        raise InputError(f"Pass one label a row from each copy, not arrays of shape {a.shape} and {b.shape}.")
    return float(np.mean(a == b))


def checked_outputs(source_proba: Any, source_labels: Any, target_proba: Any) -> tuple[Array, Array, Array]:
    """A classifier's probabilities on both domains and the source's labels, as arrays that fit together."""
    source, target = (
        _probabilities(source_proba, "source_proba"),
        _probabilities(target_proba, "target_proba"),
    )
    labels, classes = np.asarray(source_labels), source.shape[1]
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
