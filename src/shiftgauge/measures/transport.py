"""The Wasserstein-1 distance, by its primal or by its dual:

    W1 = inf over couplings of E |x_S - x_T|_2 = sup over 1-Lipschitz f of E_S f - E_T f

The primal is solved exactly by POT (Flamary et al. 2021). ``critic.py`` estimates the dual with a network
(Gulrajani et al. 2017).
"""

from typing import Any

import numpy as np

from shiftgauge.core.libraries import require_torch
from shiftgauge.measures.samples import Samples, dense, require_count

_EXACT_ROWS = 2000
_CRITIC_ROWS = 50_000


def wasserstein(
    X_source: Any,
    X_target: Any,
    *,
    critic: Any = None,
    steps: int = 1000,
    max_rows: int | None = None,
    device: str = "auto",
    seed: int = 0,
) -> float:
    """The Wasserstein-1 distance: the least mean Euclidean distance that source rows move to become the target.

    Without a critic this is the exact distance between the two samples, solved by POT (Flamary et al. 2021).
    With many columns it is far above zero even on identical domains, so compare values at equal sample sizes.

    Args:
        critic: "mlp", "pnu_mlp", "dcgan" (images) or your own torch module without batch norm. It is
            trained for ``steps`` with a gradient penalty (Gulrajani et al. 2017) on half the rows and scored
            on the rest, which gives about zero on identical domains.
        max_rows: a side with more rows is sampled. None is 2,000 for the exact distance and 50,000 for a
            critic; the exact distance on one column then uses every row.

    Examples:
        >>> from shiftgauge.measures import wasserstein
        >>> round(wasserstein([[0, 0], [1, 0]], [[3, 4], [4, 4]]), 6)  # Every row moves by (3, 4).
        5.0
    """
    samples = Samples.of(X_source, X_target)
    if max_rows is not None:
        require_count("max_rows", max_rows)
        samples = samples.at_most(max_rows, seed)
    if critic is not None:
        require_torch("A critic")
        from shiftgauge.measures.critic import critic_distances

        require_count("steps", steps)
        return critic_distances([samples.at_most(max_rows or _CRITIC_ROWS, seed)], [seed], critic, steps, device)[0]
    if samples.source.shape[1] == 1:
        from scipy.stats import wasserstein_distance

        return float(wasserstein_distance(dense(samples.source)[:, 0], dense(samples.target)[:, 0]))
    return _exact(samples.at_most(max_rows or _EXACT_ROWS, seed))


def _exact(samples: Samples) -> float:
    import ot
    from sklearn.metrics.pairwise import euclidean_distances

    source, target = samples.source.astype(np.float64), samples.target.astype(np.float64)
    if isinstance(source, np.ndarray):  # Far from the origin, distances by dot products lose their digits.
        centre = source.mean(axis=0)
        source, target = source - centre, target - centre
    cost = euclidean_distances(source, target)
    return float(ot.emd2(ot.unif(cost.shape[0]), ot.unif(cost.shape[1]), cost, numItermax=10**9))
