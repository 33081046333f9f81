"""The unknowns of one explanation, given the evidence: a normal distribution by Laplace's method."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import logit

from shiftgauge.belief.evidence.departures import Departures
from shiftgauge.core.types import Array

_MOST_STEPS, _LONGEST_STEP, _CLOSE = 25, 2.0, 0.02
_POINTS = (np.arange(24) + 0.5) / 24
_EDGE = 1e-4


class Normal(NamedTuple):
    """A distribution of the unknowns, and the log-probability of the evidence that led to it, up to a constant."""

    mean: Array
    covariance: Array
    log_evidence: float


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows under one explanation, and how much each counts."""

    departures: Departures
    weights: Array

    @cached_property
    def terms(self) -> Array:
        """As ``Departures.terms``."""
        return self.departures.terms()

    def change(self, unknowns: Array) -> Array:
        """(classes, rows): what these unknowns add to the log-odds."""
        return np.tensordot(unknowns.astype(np.float32), self.terms, 1)

    def at(self, unknowns: Array) -> tuple[Array, Array]:
        """The log-probabilities, and the gradient of each."""
        logs = self.departures.base + self.change(unknowns)
        logs -= logs.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        return logs, self.terms - np.einsum("dkn,kn->dn", self.terms, np.exp(logs))[:, None]


@dataclass(frozen=True, eq=False)
class Likelihood:
    """The evidence under one explanation.

    Attributes:
        others: a sample of the rows without a label, with weights that sum to 1.
        bounds: (2, classes): the least and the most of each class among all such rows, if a share is known.
        count: how many independent rows those are.
    """

    labelled: Rows
    y: Array
    others: Rows
    bounds: Array | None
    count: float

    def posterior(self, spreads: Array, start: Array) -> Normal:
        """Newton's method from ``start``, under a prior of independent normals with these standard deviations."""
        at = start
        for _ in range(_MOST_STEPS):
            found = self._with_shares(self._with_labels(spreads, at), at)
            step = found.mean - at
            parts = [rows.change(step) for rows in (self.labelled, self.others) if len(rows.weights)]
            length = max(float(np.sqrt(np.mean(np.ptp(part, axis=0) ** 2))) for part in parts)
            if length < _CLOSE:
                break
            at = at + step * min(1.0, _LONGEST_STEP / length)
        return found

    def _with_labels(self, spreads: Array, at: Array) -> Normal:
        """The prior times the labels' likelihood, whose logarithm is taken to be quadratic about ``at``."""
        if not len(self.y):
            return Normal(np.zeros(len(at)), np.diag(spreads**2), 0.0)
        (logs, slopes), weights, rows = self.labelled.at(at), self.labelled.weights, np.arange(len(self.y))
        gradient = slopes[:, self.y, rows] @ weights - at / spreads**2
        if len(logs) == 2:  # The same curvature, for half the work.
            slopes, logs_of_spread = slopes[:, :1] - slopes[:, 1:], logs.sum(axis=0)
        else:
            logs_of_spread = logs
        flat = (slopes * np.sqrt(np.exp(logs_of_spread) * weights, dtype=np.float32)).reshape(len(at), -1)
        factor = cho_factor(flat @ flat.T + np.diag(spreads**-2.0), check_finite=False)
        covariance = cho_solve(factor, np.eye(len(at)), check_finite=False)
        step = covariance @ gradient
        peak = logs[self.y, rows] @ weights - np.sum((at / spreads) ** 2) / 2 + gradient @ step / 2
        return Normal(at + step, covariance, peak - np.log(np.diag(factor[0]) * spreads).sum())

    def _with_shares(self, known: Normal, at: Array) -> Normal:
        """Each bounded share in turn, whose log-odds are taken to be linear about ``at``, by matching moments."""
        if self.bounds is None:
            return known
        (mean, covariance, log_evidence), (logs, slopes) = known, self.others.at(at)
        p, weights = np.exp(logs), self.others.weights
        shares = np.clip(p @ weights, _EDGE, 1 - _EDGE)
        spread = shares * (1 - shares)
        slopes = np.einsum("dkn,kn->kd", slopes, (p * weights).astype(np.float32)) / spread[:, None]
        # Flatter odds would also move a share, but on real shifts a new share says nothing of the slope.
        slopes *= self.others.departures.shifts()
        # The rows' own luck, and that of the sample which stands for them here.
        noise = ((p * (1 - p)) @ weights + _EDGE) / self.count + p.var(axis=1) * max(
            1 / len(weights) - 1 / self.count, 0
        )
        bounded = np.flatnonzero(np.ptp(self.bounds, axis=0) < 1)
        for code in bounded[: 1 if len(shares) == 2 else None]:
            pull = covariance @ slopes[code]
            expected = logit(shares[code]) + slopes[code] @ (mean - at)
            deviation = np.sqrt(slopes[code] @ pull + noise[code] / spread[code] ** 2)
            ends = (
                logit(np.clip(self.bounds[:, code], 0.5 / (self.count + 1), 1 - 0.5 / (self.count + 1))) - expected
            ) / deviation
            centre, variance, log_mass = _truncated(ends[0], ends[1], least=1e-3 / deviation)
            mean = mean + pull * centre / deviation
            covariance = covariance - np.outer(pull, pull) * (1 - variance) / deviation**2
            log_evidence += log_mass
        return Normal(mean, covariance, log_evidence)


def _truncated(low: float, high: float, least: float) -> tuple[float, float, float]:
    """The mean, variance and log-mass of a standard normal between two ends, which count as ``least`` apart or more."""
    nearest = float(np.clip(0, low, high))
    arm = 5 / max(1, abs(nearest))
    start, width = max(low, nearest - arm), max(min(high, nearest + arm) - max(low, nearest - arm), least)
    points = start + width * _POINTS
    density = np.exp((nearest**2 - points**2) / 2)
    mean = density @ points / density.sum()
    return (
        mean,
        density @ (points - mean) ** 2 / density.sum(),
        np.log(density.mean() * width / np.sqrt(2 * np.pi)) - nearest**2 / 2,
    )
