"""Two tests on held-out rows: can the domains be told apart, and does a pair disagree more on the target?"""

import numpy as np
from scipy import sparse, stats

from shiftgauge.core.types import Array, Matrix
from shiftgauge.methods.scaling import fit_scaler
from shiftgauge.methods.shallow.linear import fit_affine
from shiftgauge.methods.shallow.trees import fit_forest


def domain_test(fit: tuple[Matrix, Matrix], test: tuple[Matrix, Matrix], seed: int) -> tuple[float, float]:
    """The p-value and AUC of a domain classifier, fitted to one (source, target) pair and scored on another.

    The classifier is frozen before it sees the test rows. If these are independent and the domains are one
    population, their scores are exchangeable, and the one-sided Mann-Whitney test holds whatever it learnt.
    """
    sizes = [part.shape[0] for part in (*fit, *test)]
    if min(sizes) == 0:
        return 1.0, 0.5
    X, held_out = _joined(fit), _joined(test)
    y = np.repeat([0, 1], sizes[:2])
    weights = (len(y) / 2 / np.bincount(y))[y]
    scaler = fit_scaler(X)
    # Trees see the raw values, so that a change in what is missing counts; the linear model sees many small moves.
    logits = fit_forest(X, y, 2, weights, 120, seed)(held_out) + fit_affine(scaler(X), y, 2, weights)(scaler(held_out))
    scores = logits[:, 1] - logits[:, 0]
    if np.ptp(scores) == 0:
        return 1.0, 0.5
    result = stats.mannwhitneyu(scores[sizes[2] :], scores[: sizes[2]], alternative="greater")
    return float(result.pvalue), float(result.statistic / (sizes[2] * sizes[3]))


def disagreement_test(on_source: Array, on_target: Array) -> float:
    """Fisher's exact one-sided p-value that a frozen pair disagrees on more target rows than source rows."""
    total, disputed = len(on_source) + len(on_target), int(on_source.sum() + on_target.sum())
    return float(stats.hypergeom.sf(on_target.sum() - 1, total, disputed, len(on_target))) if total else 1.0


def gap_test(on_source: Array, on_target: Array) -> float:
    """The one-sided Mann-Whitney p-value that a frozen pair's numbers lie further apart on target rows."""
    if not (len(on_source) and len(on_target) and np.ptp(np.append(on_source, on_target))):
        return 1.0
    return float(stats.mannwhitneyu(on_target, on_source, alternative="greater").pvalue)


def _joined(parts: tuple[Matrix, Matrix]) -> Matrix:
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.concatenate(parts)
