"""About how many labels would settle an unclear verdict."""

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from shiftgauge.belief.ranges import LEVEL, Outlook
from shiftgauge.core.types import Array
from shiftgauge.metrics.classification import Metric

_COUNTS = np.outer(10 ** np.arange(7), [10, 15, 25, 40, 60]).ravel()
_POINTS, _OUTCOMES = 161, 15
CHANCE = 2 / 3


def labels_needed(outlook: Outlook, weights: Array, metric: Metric, allowed: float, rows: int) -> int:
    """The fewest more labels that would probably give a clear verdict, of ``rows`` that have none.

    Labels are taken to measure the metric with normal noise. Each value that it may have, and each measurement of
    that, is tried.
    """
    noise = float(outlook.label_noise)
    edges = np.linspace(outlook.quantile(weights, 0.002), outlook.quantile(weights, 0.998), _POINTS + 1)
    spread = max(float(outlook.noise), edges[1] - edges[0], 1e-300)
    prior = np.diff(weights[weights > 0] @ ndtr((edges - outlook.worlds[weights > 0][:, None]) / spread))
    values, prior = (edges[1:] + edges[:-1]) / 2, prior / prior.sum() + 1e-12
    drops = metric.worse(values, outlook.source)
    luck = ndtri((np.arange(_OUTCOMES) + 0.5) / _OUTCOMES)
    for count in _COUNTS[rows > _COUNTS].tolist():
        error = max(noise * np.sqrt(rows / count - 1), 1e-9 * spread)
        seen = values[:, None] + error * luck
        after = softmax(np.log(prior) - ((seen[..., None] - values) / error) ** 2 / 2, axis=2)
        harmful = (after @ drops > allowed) & (after @ (drops <= 0) < (1 - LEVEL) / 2)
        harmless = after @ (drops > allowed) <= (1 - LEVEL) / 2
        if prior @ (harmful | harmless).mean(axis=1) >= CHANCE:
            return count
    return rows
