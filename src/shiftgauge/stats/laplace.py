"""Laplace's method: a posterior as the Gaussian at its mode, and its evidence.

With the prior theta = m + s z, z ~ N(0, I), a log-likelihood L and its Fisher information H:

    mode         = argmax L(m + s z) - |z|^2 / 2, by Fisher scoring
    covariance   = s (I + s H s)^-1 s
    log evidence = L(mode) - |z|^2 / 2 - log det(I + s H s) / 2

The logarithm of a factor has a skewed posterior. If the factor is near 0, the likelihood is flat at the mode and falls
steeply above it. So the Gaussian is narrowed in that direction, until it hardly reaches values that the data refute.

A bound on a linear function of theta is then taken in by matching the moments of the truncated Gaussian.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr

from shiftgauge.core.types import Array

_MOST_STEPS, _MOST_HALVINGS = 40, 12
# The search ends when a step would add less than this to the log-posterior.
_CONVERGED = 1e-3
# Bounds that are closer than this many standard deviations count as one point, of that width.
_POINT = 1e-3
# Two standard deviations above the mode, the log-posterior may have fallen as far as a Gaussian's does at three.
_CHECKED_AT, _MOST_FALL = 2.0, 4.5
# A logarithm with a smaller standard deviation is nearly linear in its factor.
_NEARLY_LINEAR = 0.2


class Gaussian(NamedTuple):
    """A normal distribution of the parameters. ``root`` times its own transpose is the covariance."""

    mean: Array
    root: Array

    @classmethod
    def independent(cls, mean: Array, deviations: Array) -> "Gaussian":
        """Independent normals with these standard deviations."""
        return cls(mean, np.diag(deviations))


class Expansion(NamedTuple):
    """A log-likelihood to second order about one point. ``log_factor`` is a parameter that enters it through exp."""

    value: float
    gradient: Array
    information: Array
    log_factor: int | None = None


class Bound(NamedTuple):
    """The observation that ``low <= slope @ theta + noise <= high``, for normal noise of this ``variance``."""

    slope: Array
    low: float
    high: float
    variance: float


def laplace(
    log_likelihood: Callable[[Array], Expansion], prior: Gaussian, start: Array | None = None
) -> tuple[Gaussian, float]:
    """The posterior, and the logarithm of the evidence. A step that does not raise the posterior is halved.

    Args:
        start: parameters to search from, if they are better than the prior's mean.
    """
    at, local = np.zeros(len(prior.mean)), log_likelihood(prior.mean)
    if start is not None:
        other = np.linalg.lstsq(prior.root, start - prior.mean)[0]
        there = log_likelihood(prior.mean + prior.root @ other)
        if there.value - other @ other / 2 > local.value:
            at, local = other, there
    for _ in range(_MOST_STEPS):
        gradient = prior.root.T @ local.gradient - at
        step = np.linalg.solve(_precision(prior, local), gradient)
        if step @ gradient / 2 < _CONVERGED:
            break
        for trial in (at + step / 2**halvings for halvings in range(_MOST_HALVINGS)):
            there = log_likelihood(prior.mean + prior.root @ trial)
            if there.value - trial @ trial / 2 > local.value - at @ at / 2:
                at, local = trial, there
                break
        else:
            break
    values, axes = np.linalg.eigh(_precision(prior, local))
    shrinkage = np.maximum(values, 1) ** -0.5
    root, peak = (axes * shrinkage) @ axes.T, local.value - at @ at / 2

    def fall(step: Array) -> float:
        there = at + step
        return float(peak - log_likelihood(prior.mean + prior.root @ there).value + there @ there / 2)

    if local.log_factor is not None:
        root = _narrowed(root, prior.root[local.log_factor] @ root, fall)
    return Gaussian(prior.mean + prior.root @ at, prior.root @ root), float(peak + np.log(shrinkage).sum())


def _narrowed(root: Array, loadings: Array, fall: Callable[[Array], float]) -> Array:
    """The root, shrunk in the direction of the parameter with these ``loadings`` on its columns."""
    if (deviation := np.linalg.norm(loadings)) < _NEARLY_LINEAR:
        return root
    direction = loadings / deviation
    step = root @ direction
    if fall(_CHECKED_AT * step) <= _MOST_FALL:
        return root
    kept = brentq(lambda share: fall(share * _CHECKED_AT * step) - _MOST_FALL, 0, 1, rtol=0.05)
    return root - (1 - kept) * np.outer(step, direction)


def _precision(prior: Gaussian, local: Expansion) -> Array:
    return prior.root.T @ local.information @ prior.root + np.eye(len(prior.mean))


def bounded_by(gaussian: Gaussian, bound: Bound) -> tuple[Gaussian, float]:
    """The Gaussian with the moments that the parameters have given the bound, and the bound's log-probability."""
    direction = gaussian.root.T @ bound.slope
    deviation = np.sqrt(direction @ direction + bound.variance)
    centre = bound.slope @ gaussian.mean
    mean, variance, log_mass = truncated_normal(
        (bound.low - centre) / deviation, (bound.high - centre) / deviation, _POINT / deviation
    )
    pull = gaussian.root @ direction / deviation
    # The root loses only its part along the direction, by the factor that leaves the wanted variance there.
    explained = direction @ direction / deviation**2
    kept = np.sqrt(max(1 - explained * (1 - variance), 0))
    root = gaussian.root - np.outer(pull, direction / deviation) * (1 - variance) / (1 + kept)
    return Gaussian(gaussian.mean + pull * mean, root), log_mass


def truncated_normal(low: float, high: float, least_width: float) -> tuple[float, float, float]:
    """The mean, variance and log-mass of a standard normal between two ends.

    These are the closed forms, as ``scipy.stats.truncnorm`` takes a millisecond a call and cannot take equal ends.
    """
    if high - low < _POINT:
        middle = (low + high) / 2
        return middle, 0.0, float(_log_density(middle) + np.log(max(high - low, least_width)))
    if low + high > 0:  # The lower tail has the digits.
        mean, variance, log_mass = truncated_normal(-high, -low, least_width)
        return -mean, variance, log_mass
    log_mass = float(log_ndtr(high) + np.log1p(-np.exp(log_ndtr(low) - log_ndtr(high))))
    at_low, at_high = np.exp(_log_density(np.array([low, high])) - log_mass)
    mean = at_low - at_high
    return float(mean), float(np.clip(1 + low * at_low - high * at_high - mean**2, 0, 1)), log_mass


def _log_density(z: Array | float) -> Array:
    return np.asarray(-np.square(z) / 2 - np.log(2 * np.pi) / 2)
