"""The target's class prevalences from column means, when the columns may also have drifted.

Under label shift alone, the target's means are a mixture of the source's class means mu_k. A column that drifted is
an outlier to that fit, so the loss is Cauchy's. With K classes, prevalences q on the simplex and p the source's:

    minimise  sum_j v_j log(1 + r_j^2 / s) + sum_k c_k (q_k - p_k)^2,   r = mean_T - sum_k q_k mu_k

The residuals r are in within-class standard deviations, s is their robust variance, and the weight v_j makes correlated
columns count once. c_k = max(K^2, K / p_k) / 4 holds a rare class nearer to its prevalence. The fit is by iteratively
reweighted non-negative least squares.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from shiftgauge.core.types import Array

# Differences in column means below this many standard deviations are not taken as evidence of anything.
_FLOOR = 0.05
# Keeps a rare category, whose standard deviation is tiny, from outweighing the other columns.
_MIN_STD = 0.1
# The weight of the equation that makes the prevalences sum to 1.
_SUM_WEIGHT = 1e3
_REWEIGHTINGS = 30
# The median of chi-square(1), which turns a median of squares into a variance.
_CHI2_MEDIAN = 0.455


@dataclass(frozen=True, eq=False)
class Shares:
    """How a shift divides into label shift and drift.

    Attributes:
        source, target: each domain's class prevalences. The target's are the robust estimate.
        drift: the root mean square move of the column means that no label shift explains, in within-class standard
            deviations and net of sampling error.
        explained: the part of the means' squared move that ``closest`` accounts for; 1 if they did not move.
        closest: the least-squares prevalences, which take no column to have drifted.
        accounted: from 0 to 1, the evidence for label shift alone. It is high if the means moved by more than sampling
            error, and ``closest`` leaves no more than that.
    """

    source: Array
    target: Array
    drift: float
    explained: float
    closest: Array
    accounted: float

    @property
    def ratio(self) -> Array:
        """Each class's prevalence in the target over that in the source; 1 for a class that the source lacks."""
        return np.divide(self.target, self.source, out=np.ones_like(self.source), where=self.source > 0)


def estimate_shares(source: Array, y: Array, target: Array, classes: int) -> Shares:
    """Fit the target's column means as a mixture of the source's class means.

    The more drift there is, the closer the estimate stays to the source's prevalences.
    """
    counts = np.bincount(y, minlength=classes)
    seen = counts > 0
    usable = source.std(axis=0) > 0
    source_prevalences = counts / len(y)
    if not usable.any() or seen.sum() < 2:
        return Shares(source_prevalences, source_prevalences, 0.0, 1.0, source_prevalences, 0.0)
    source, target = source[:, usable].astype(np.float64), target[:, usable].astype(np.float64)
    means = np.eye(classes)[y].T @ source / np.maximum(counts, 1)[:, None]
    within = source - means[y]
    within_variance = within.var(axis=0)
    std = np.sqrt((within_variance + target.var(axis=0)) / 2) + _MIN_STD
    means = means[seen] / std
    target_means = target.mean(axis=0) / std
    within /= within.std(axis=0) + 1e-9
    column_weights = 1 / np.maximum(np.sum((within.T @ within / len(y)) ** 2, axis=1), 1.0)

    rarity = np.sqrt(np.maximum(1 / (len(means) * source_prevalences[seen]), 1))

    def fit(weight: Array, shrinkage: float) -> Array:
        """Weighted least-squares prevalences of the seen classes, shrunk towards the source's."""
        design = np.vstack([(means * weight).T, np.diag(shrinkage * rarity), np.full(len(means), _SUM_WEIGHT)])
        response = np.concatenate([target_means * weight, shrinkage * rarity * source_prevalences[seen], [_SUM_WEIGHT]])
        mixture = nnls(design, response, maxiter=100 * classes)[0]
        return mixture / mixture.sum()

    def sampling_variance(mixture: Array) -> Array:
        """The squared distance of the target's means from a mixture's that sampling alone would give."""
        return (target.var(axis=0) / len(target) + within_variance * np.sum(mixture**2 / counts[seen])) / std**2

    def excess_error(mixture: Array) -> float:
        """The mean squared distance of the target's means from a mixture's, less what sampling would give."""
        excess = (target_means - mixture @ means) ** 2 - sampling_variance(mixture)
        return max(float(np.average(excess, weights=column_weights)), 0.0)

    def relative_error(mixture: Array) -> float:
        """``excess_error`` as a multiple of the sampling variance."""
        return excess_error(mixture) / (np.average(sampling_variance(mixture), weights=column_weights) + 1e-12)

    fitted = fit(np.sqrt(column_weights), 0.0)
    explained = 1 - excess_error(fitted) / max(excess_error(source_prevalences[seen]), _FLOOR**2)
    closest = np.zeros(classes)
    closest[seen] = fitted
    moved = relative_error(source_prevalences[seen])
    unexplained = relative_error(fitted)
    accounted = max(moved - unexplained, 0.0) / (moved + 1) / (1 + unexplained / 2)
    for _ in range(_REWEIGHTINGS):
        residual = target_means - fitted @ means
        # The shrinkage is a prior standard deviation of about 1 / classes on each prevalence.
        variance = max(np.median(residual**2) / _CHI2_MEDIAN, 1 / len(source) + 1 / len(target) + _FLOOR**2)
        fitted = fit(np.sqrt(2 * column_weights / (variance + residual**2)), len(means) / np.sqrt(2))

    target_prevalences = np.zeros(classes)
    # No class that the source has is ever ruled out.
    target_prevalences[seen] = 0.95 * fitted + 0.05 * source_prevalences[seen]
    drift = float(np.sqrt(excess_error(fitted)))
    return Shares(source_prevalences, target_prevalences, drift, max(explained, 0.0), closest, float(accounted))
