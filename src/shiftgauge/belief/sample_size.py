"""About how many labels would settle an unclear verdict, by preposterior analysis.

Labels are taken to measure the metric with normal noise. Each value that it may have, and each measurement of that,
is tried, and the verdict is read from the posterior that would follow.
"""

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from shiftgauge.belief.estimate import ENDS, MetricPosterior
from shiftgauge.belief.verdict import ACCEPTED_RISK

_COUNTS = np.outer(10 ** np.arange(7), [10, 15, 25, 40, 60]).ravel()
_POINTS, _OUTCOMES = 161, 15
CHANCE = 2 / 3


def labels_needed(found: MetricPosterior, allowed: float, rows: int) -> int:
    """The fewest more labels that would probably give a clear verdict, of ``rows`` that have none."""
    low, high = np.quantile(found.values, [0.002, 0.998])
    edges = np.linspace(low, high, _POINTS + 1)
    step = max(edges[1] - edges[0], 1e-300)
    values = (edges[1:] + edges[:-1]) / 2
    prior = np.diff(ndtr((edges - found.values[:, None]) / step).mean(axis=0)) + 1e-12
    prior /= prior.sum()
    drops = found.metric.worse(values, found.estimate._unchanged)
    normals = ndtri((np.arange(_OUTCOMES) + 0.5) / _OUTCOMES)
    for count in _COUNTS[rows > _COUNTS].tolist():
        error = max(found.label_error * np.sqrt(rows / count - 1), 1e-9 * step)
        measured = values[:, None] + error * normals
        after = softmax(np.log(prior) - ((measured[..., None] - values) / error) ** 2 / 2, axis=2)
        harmful = (after @ drops > allowed) & (after @ (drops <= min(allowed, 0)) < ENDS[0])
        harmless = after @ (drops > allowed) <= ACCEPTED_RISK
        if prior @ (harmful | harmless).mean(axis=1) >= CHANCE:
            return count
    return rows
