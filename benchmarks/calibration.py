"""Fitting the constants of the accuracy estimate and its range to cases whose truth is known."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from benchmarks.panels import Case
from shiftgauge.measures.accuracy_drop import UNSEEN, Calibration, Signals, Z

# The share of the fitted cases that each arm may miss. Both are under 5%, as new data misses more, and a drop
# that is larger than promised is the worse mistake.
_TAIL_BELOW, _TAIL_ABOVE = 0.035, 0.025
_GRID = np.arange(0, 301) / 100


def calibrate(cases: Sequence[Case]) -> Calibration:
    """Least absolute error for the estimate, and quantile loss for each arm. Datasets weigh the same."""
    counts = Counter(case["dataset"] for case in cases)
    weights = np.array([1 / counts[case["dataset"]] for case in cases])

    def best(truth: np.ndarray, guesses: np.ndarray, quantile: float) -> float:
        beyond = truth[:, None] - guesses
        return float(_GRID[np.argmin(weights @ np.maximum(quantile * beyond, (quantile - 1) * beyond))])

    rise, unease, noise = np.transpose([(s.rise, s.unease, s.noise) for s in (Signals(**c["signals"]) for c in cases)])
    drops = np.array([case["accuracy"] - case["truth"] for case in cases])
    multiple = best(drops, np.outer(rise, _GRID), 0.5)
    # 0.2 stands for p(1 - p), in the sampling variance that the accuracy's range adds.
    variance = noise**2 + UNSEEN**2 + [0.2 * sum(1 / rows for rows in case["rows"]) for case in cases]
    arms, misses = np.hypot(np.outer(unease, _GRID), Z * np.sqrt(variance)[:, None]), drops - multiple * rise
    return Calibration(multiple, best(-misses, arms, 1 - _TAIL_BELOW), best(misses, arms, 1 - _TAIL_ABOVE))
