"""Tests of shift on held-out rows: can the domains be told apart, and does a pair disagree more on the target?

The first is a classifier two-sample test. With s the score of a domain classifier that was fitted to other rows,

    AUC = P(s(target row) > s(source row)) = U / (n_S n_T)

and the one-sided Mann-Whitney test of U gives the p-value. The second holds a pair's PHD (Lee et al. 2019) on the
target against its PHD on the source, by Fisher's exact test for classes and by Mann-Whitney for numbers.
"""

import numpy as np
from scipy import sparse, stats

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import fit_scaler
from shiftgauge.methods.shallow.linear import fit_affine
from shiftgauge.methods.shallow.trees import fit_forest

_TREES = 120


def domain_test(fit: tuple[Matrix, Matrix], test: tuple[Matrix, Matrix], seed: int) -> tuple[float, float]:
    """The p-value and AUC of a domain classifier, fitted to one (source, target) pair and scored on another.

    The classifier is frozen before it sees the test rows. If these are independent and the domains are one
    population, their scores are exchangeable, and the one-sided Mann-Whitney test holds whatever it learnt.
    """
    fit_sizes = [part.shape[0] for part in fit]
    n_source, n_target = (part.shape[0] for part in test)
    if min(*fit_sizes, n_source, n_target) == 0:
        return 1.0, 0.5
    X, held_out = _joined(fit), _joined(test)
    y = np.repeat([0, 1], fit_sizes)
    weights = (len(y) / 2 / np.bincount(y))[y]  # The domains weigh the same.
    scaler = fit_scaler(X)
    # Trees see the raw values, so that a change in what is missing counts; the linear model sees many small moves.
    forest = fit_forest(X, y, 2, weights, _TREES, seed)
    linear = fit_affine(scaler(X), y, 2, weights)
    logits = forest(held_out) + linear(scaler(held_out))
    scores = logits[:, 1] - logits[:, 0]
    if np.ptp(scores) == 0:
        return 1.0, 0.5
    result = stats.mannwhitneyu(scores[n_source:], scores[:n_source], alternative="greater")
    return float(result.pvalue), float(result.statistic / (n_source * n_target))


def disagreement_test(on_source: Array, on_target: Array) -> float:
    """Fisher's exact one-sided p-value that a frozen pair disagrees on more target rows than source rows."""
    total = len(on_source) + len(on_target)
    disagreements = int(on_source.sum() + on_target.sum())
    return float(stats.hypergeom.sf(on_target.sum() - 1, total, disagreements, len(on_target))) if total else 1.0


def gap_test(on_source: Array, on_target: Array) -> float:
    """The one-sided Mann-Whitney p-value that a frozen pair's predicted numbers lie further apart on target rows."""
    if not (len(on_source) and len(on_target) and np.ptp(np.append(on_source, on_target))):
        return 1.0
    return float(stats.mannwhitneyu(on_target, on_source, alternative="greater").pvalue)


def _joined(parts: tuple[Matrix, Matrix]) -> Matrix:
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
