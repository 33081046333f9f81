"""The target's class shares from column means, when the columns may also have drifted."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from shiftgauge.core.types import Array

# Differences in column means below this many standard deviations are not taken as evidence of anything.
_FLOOR = 0.05
# Keeps a rare category, whose standard deviation is tiny, from outweighing the other columns.
_LEAST_SPREAD = 0.1


@dataclass(frozen=True, eq=False)
class Shares:
    """How a shift divides into changed class shares and drift.

    Attributes:
        drift: the root mean square move of the column means that no change of shares explains, in
            within-class standard deviations and net of sampling noise.
        explained: how much of the means' squared move the best shares could account for; 1 if they did not move.
        closest: those best shares, which take no column to have drifted.
        accounted: how far the means both moved, and moved as those shares say, by the measure of sampling noise.
    """

    source: Array
    target: Array
    drift: float
    explained: float
    closest: Array
    accounted: float

    @property
    def ratio(self) -> Array:
        """Each class's share in the target over its share in the source; 1 for a class the source lacks."""
        return np.divide(self.target, self.source, out=np.ones_like(self.source), where=self.source > 0)


def estimate_shares(source: Array, y: Array, target: Array, classes: int) -> Shares:
    """Fit the target's column means as a mixture of the source's class means.

    If only the shares changed, every column moves along its own contrast between the classes. A column that
    drifted moves otherwise, so the fit has Cauchy errors, and such columns lose their say. Correlated columns
    share one vote. The more drift there is, the more the answer stays with the source's shares.
    """
    counts = np.bincount(y, minlength=classes)
    seen, usable = counts > 0, source.std(axis=0) > 0
    before = counts / len(y)
    if not usable.any() or seen.sum() < 2:
        return Shares(before, before, 0.0, 1.0, before, 0.0)
    source, target = source[:, usable].astype(np.float64), target[:, usable].astype(np.float64)
    means = np.eye(classes)[y].T @ source / np.maximum(counts, 1)[:, None]
    within = source - means[y]
    within_variance = within.var(axis=0)
    spread = np.sqrt((within_variance + target.var(axis=0)) / 2) + _LEAST_SPREAD
    means, goal = means[seen] / spread, target.mean(axis=0) / spread
    within /= within.std(axis=0) + 1e-9
    votes = 1 / np.maximum(np.sum((within.T @ within / len(y)) ** 2, axis=1), 1.0)

    def fit(weight: Array, pull: float) -> Array:
        design = np.vstack([(means * weight).T, pull * np.eye(len(means)), np.full(len(means), 1e3)])
        mix = nnls(design, np.concatenate([goal * weight, pull * before[seen], [1e3]]), maxiter=100 * classes)[0]
        return mix / mix.sum()

    def noise(mix: Array) -> Array:
        """The squared distance of the target's means from a mixture's that sampling alone would give."""
        return (target.var(axis=0) / len(target) + within_variance * np.sum(mix**2 / counts[seen])) / spread**2

    def misfit(mix: Array) -> float:
        """The mean squared distance between them, less that."""
        return max(float(np.average((goal - mix @ means) ** 2 - noise(mix), weights=votes)), 0.0)

    shares = fit(np.sqrt(votes), 0.0)
    explained = 1 - misfit(shares) / max(misfit(before[seen]), _FLOOR**2)
    closest = np.zeros(classes)
    closest[seen] = shares
    moved, left = (misfit(mix) / (np.average(noise(mix), weights=votes) + 1e-12) for mix in (before[seen], shares))
    accounted = max(moved - left, 0.0) / (moved + 1) / (1 + left / 2)
    for _ in range(30):
        residual = goal - shares @ means
        # 0.455 is the median of chi-square(1). The pull is a prior spread of about 1 / classes on each share.
        scale = max(np.median(residual**2) / 0.455, 1 / len(source) + 1 / len(target) + _FLOOR**2)
        shares = fit(np.sqrt(2 * votes / (scale + residual**2)), len(means) / np.sqrt(2))

    after = np.zeros(classes)
    after[seen] = 0.95 * shares + 0.05 * before[seen]  # No class that the source has is ever ruled out.
    return Shares(before, after, float(np.sqrt(misfit(shares))), max(explained, 0.0), closest, float(accounted))
