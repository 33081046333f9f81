"""Fitting the constants of the accuracy estimate and its range to cases whose truth is known."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize, nnls

from benchmarks.panels import Case
from shiftgauge.measures.accuracy_drop import Calibration, Signals, Z

# Each arm aims to miss this share of the cases that it is fitted to: under 5%, as new data misses more.
_TAIL = 0.035


def calibrate(cases: Sequence[Case]) -> Calibration:
    """Least absolute error for the estimate, and quantile loss for each arm. Datasets weigh the same."""
    counts = Counter(case["dataset"] for case in cases)
    weights = np.array([1 / counts[case["dataset"]] for case in cases])
    signals = [Signals(**case["signals"]) for case in cases]
    drops = np.array([case["accuracy"] - case["truth"] for case in cases])
    evidence = np.array([each.evidence(case["accuracy"]) for each, case in zip(signals, cases, strict=True)])
    scale = np.sqrt(weights)
    for _ in range(40):
        mix = nnls(evidence * scale[:, None], drops * scale)[0]
        scale = np.sqrt(weights / np.maximum(np.abs(drops - evidence @ mix), 0.02))
    estimates = evidence @ mix
    unease = np.array([each.unease(drop) for each, drop in zip(signals, estimates, strict=True)])
    variance = [0.2 * sum(1 / rows for rows in case["rows"]) for case in cases]
    noise = Z * np.sqrt(np.array([each.noise for each in signals]) ** 2 + variance)

    def arm(misses: np.ndarray) -> tuple[float, ...]:
        def loss(theta: np.ndarray) -> float:
            beyond = misses - np.hypot(unease @ theta, noise)
            return weights @ np.maximum((1 - _TAIL) * beyond, -_TAIL * beyond)

        start = np.full(unease.shape[1], 0.3)
        return _rounded(minimize(loss, start, method="Nelder-Mead", bounds=[(0, 3)] * len(start)).x)

    return Calibration(_rounded(mix), arm(estimates - drops), arm(drops - estimates))


def _rounded(values: np.ndarray) -> tuple[float, ...]:
    return tuple(np.round(values, 2).tolist())
