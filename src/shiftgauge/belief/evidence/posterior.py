"""The unknowns of one explanation, given the evidence: a normal distribution by Laplace's method."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import logit

from shiftgauge.belief.evidence.departures import Departures
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.types import Array

_MOST_STEPS, _LONGEST_STEP, _CLOSE = 25, 2.0, 0.02
_POINTS = (np.arange(24) + 0.5) / 24
_EDGE, _CHUNK_CELLS = 1e-4, 500_000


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

    def logs(self, unknowns: Array) -> Array:
        """(classes, rows): the log-probabilities."""
        logs = self.departures.logits(unknowns[None])[0]
        logs -= logs.max(axis=0)
        return logs - np.log(np.exp(logs).sum(axis=0))

    def change(self, steps: Array) -> Array:
        """(steps, classes, rows): what each step in the unknowns adds to the log-odds."""
        return self.departures.logits(steps) - self.departures.base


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
            parts = [rows.change(step[None])[0] for rows in (self.labelled, self.others) if len(rows.weights)]
            length = max(float(np.sqrt(np.mean(np.ptp(part, axis=0) ** 2))) for part in parts)
            if length < _CLOSE:
                break
            at = at + step * min(1.0, _LONGEST_STEP / length)
        return found

    def overlooked(self, centre: Array, steps: Array) -> Array:
        """How much less likely the labels are after each step than the normal takes them to be, as a logarithm.

        It is large where labels that are all but certain give no curvature, and the step makes them wrong.
        """
        logs, found = self.labelled.logs(centre), []
        for chunk in np.array_split(steps, 1 + len(steps) * logs.size // _CHUNK_CELLS):
            change = self.labelled.change(chunk)
            change -= np.sum(np.exp(logs) * change, axis=1, keepdims=True)
            top = np.max(moved := logs + change, axis=1, keepdims=True)
            exact = top[:, 0] + np.log(np.exp(moved - top).sum(axis=1))
            found.append((exact - np.sum(np.exp(logs) * change**2, axis=1) / 2) @ self.labelled.weights)
        return np.concatenate(found)

    def _with_labels(self, spreads: Array, at: Array) -> Normal:
        """The prior times the labels' likelihood, whose logarithm is taken to be quadratic about ``at``."""
        if not len(self.y):
            return Normal(np.zeros(len(at)), np.diag(spreads**2), 0.0)
        logs, weights, rows = self.labelled.logs(at), self.labelled.weights, np.arange(len(self.y))
        slopes = self.labelled.terms - np.einsum("dkn,kn->dn", self.labelled.terms, np.exp(logs))[:, None]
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
        (mean, covariance, log_evidence), departures = known, self.others.departures
        p, weights = np.exp(self.others.logs(at)).astype(float), self.others.weights
        shares = np.clip(p @ weights, _EDGE, 1 - _EDGE)
        spread = shares * (1 - shares)
        # Flatter odds would also move a share, but on real shifts a new share says nothing of the slope.
        slopes, blocks = np.zeros((len(p), len(at))), departures.only_shifts().blocks
        for column, (_, features, code) in zip(np.flatnonzero(departures.shifts()), blocks, strict=True):
            pull = p[code] * weights * features[0]
            slopes[:, column] = ((np.arange(len(p)) == code) * pull.sum() - p @ pull) / spread
        # The rows' own luck, and that of the sample which stands for them here.
        noise = ((p * (1 - p)) @ weights + _EDGE) / self.count
        noise += p.var(axis=1) * max(1 / len(weights) - 1 / self.count, 0)
        ends = logit(np.clip(self.bounds, 0.5 / (self.count + 1), 1 - 0.5 / (self.count + 1)))
        for code in dict.fromkeys(block.direction for block in blocks):
            if np.ptp(self.bounds[:, code]) == 1:
                continue
            pull = covariance @ slopes[code]
            deviation = np.sqrt(slopes[code] @ pull + noise[code] / spread[code] ** 2)
            low, high = (ends[:, code] - logit(shares[code]) - slopes[code] @ (mean - at)) / deviation
            centre, variance, log_mass = _truncated(low, high, least=1e-3 / deviation)
            mean = mean + pull * centre / deviation
            covariance = covariance - np.outer(pull, pull) * (1 - variance) / deviation**2
            log_evidence += log_mass
        return Normal(mean, covariance, log_evidence)


def _truncated(low: float, high: float, least: float) -> tuple[float, float, float]:
    """The mean, variance and log-mass of a standard normal between two ends, which count as ``least`` apart or more."""
    nearest = float(np.clip(0, low, high))
    arm = 5 / max(1, abs(nearest))
    start, end = max(low, nearest - arm), min(high, nearest + arm)
    points = start + (end - start) * _POINTS
    density = np.exp((nearest - points) * (nearest + points) / 2)
    mean, mass = density @ points / density.sum(), density.mean() * max(end - start, least) / np.sqrt(2 * np.pi)
    return mean, density @ (points - mean) ** 2 / density.sum(), np.log(mass) - nearest**2 / 2
