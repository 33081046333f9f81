"""The worlds that a belief is made of, and the weight of each.

A world is an explanation, heard with or without the model's own outputs, and a value of two unknowns for what no
explanation sees: a slope and a shift of the log-odds. The worlds are fixed, and the constants only weigh them. The two
parts of a weight take one case, or many along a leading axis.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, ndtr, softmax

from shiftgauge.belief.constants import Constants
from shiftgauge.core.types import Array

_LOG_SLOPES = np.array([-1.6, -1.2, -0.85, -0.55, -0.3, -0.13, 0, 0.13, 0.3, 0.55])
_SIZES = np.array([0.2, 0.45, 0.8, 1.3, 2, 3.2])
_SHIFTS = np.concatenate([-_SIZES[::-1], [0], _SIZES])
UNKNOWNS = len(_LOG_SLOPES) * len(_SHIFTS)
_LEAST_SPREAD = 0.02
# Worlds lighter than this are not worked out. Together they weigh about 1% at most.
_LIGHTEST = 2e-5


@dataclass(frozen=True)
class Signs:
    """What the inputs and the model's outputs show. Each is a number, or an array over cases.

    Attributes:
        support: for each constant by name, how much of it goes into each explanation's log-odds. "severity" goes in
            as it is.
        lost: for each explanation, how much its link with the model has changed on the target, from 0 to 1.
        separation, separation_noise: twice the domain classifier's AUC less one, and its standard error.
        distance: how far the target's rows lie from the source's, as a log ratio.
        moved: the share of rows that changed class, if the rows mean what they did.
        dissent: how much more an adapted learner differs from the unadapted ones on the target than on the source.
        table: 1 for a table, 0 for vectors and pictures.
    """

    support: Mapping[str, Any]
    lost: Any
    separation: Any
    separation_noise: Any
    distance: Any
    moved: Any
    dissent: Any
    table: Any


def world_weights(signs: Signs, constants: Constants) -> Array:
    """(explanations, 2, unknowns): the weight of each world, for one case."""
    weights = explanation_weights(signs, constants)[..., None] * unknown_weights(signs, constants)
    weights[weights < _LIGHTEST] = 0
    return weights / weights.sum()


def explanation_weights(signs: Signs, constants: Constants) -> Array:
    """(explanations, 2): each one's weight without the model's outputs, and with them."""
    odds = sum(
        values * (1.0 if name == "severity" else getattr(constants, name)) for name, values in signs.support.items()
    )
    # All but the first account for a difference, and so need there to be one.
    odds = odds + np.log(onset(signs.separation, signs.separation_noise, constants))[..., None] * (
        np.arange(np.shape(odds)[-1]) > 0
    )
    trust = (1 - signs.lost) ** constants.distrust
    return softmax(odds, axis=-1)[..., None] * np.stack([1 - trust, trust], axis=-1)


def unknown_weights(signs: Signs, constants: Constants) -> Array:
    """The weight of each slope and shift. They have heavy tails, and vanish as the domains become one population."""
    centre, slope_spread, shift_spread = unknown_scales(signs, constants)
    slopes = _cells(expit(1.7 * _edges(_LOG_SLOPES, centre, slope_spread)))
    edges = _edges(_SHIFTS, 0.0, shift_spread)
    shifts = _cells(0.5 + edges / (2 * np.sqrt(2 + edges**2)))  # Student's t with two degrees of freedom.
    return (slopes[..., :, None] * shifts[..., None, :]).reshape(*slopes.shape[:-1], UNKNOWNS)


def unknown_scales(signs: Signs, constants: Constants) -> tuple[Array, Array, Array]:
    """The centre and the scale of the slope's logarithm, and the scale of the shift."""
    c, distance = constants, np.maximum(signs.distance, 0)
    apart = onset(signs.separation, signs.separation_noise, c)
    centre = signs.table * (c.steepening * signs.moved - c.flattening * apart) - c.flattening_by_dissent * signs.dissent
    slope_spread = _LEAST_SPREAD + apart * (c.slope_spread + c.slope_spread_by_distance * distance)
    shift_spread = _LEAST_SPREAD + apart * (c.shift_spread + c.shift_spread_by_distance * distance)
    return centre, slope_spread, shift_spread


def unknowns(places: Array) -> tuple[Array, Array]:
    """Each slope, and each shift as one number a class.

    With many classes a shift has a direction, which is drawn once and used both ways. Each class takes the
    entry at its own place.
    """
    rng, classes = np.random.default_rng(0), len(places)
    half = rng.normal(size=(len(_LOG_SLOPES), len(_SIZES), classes))[..., places]
    half *= _SIZES[:, None] / (half.std(axis=2, ddof=1, keepdims=True) * np.sqrt(2))
    if classes == 2:
        half = np.broadcast_to(_SIZES[:, None] * [0, 1], half.shape)
    shifts = np.concatenate([-half[:, ::-1], np.zeros((len(half), 1, classes)), half], axis=1)
    return np.repeat(np.exp(_LOG_SLOPES), len(_SHIFTS)), shifts.reshape(UNKNOWNS, classes)


def within_shares(labels: Array, bounds: Array, weights: Array) -> Array:
    """Each world with its classes' odds moved, alike in every row, until their shares lie within the bounds."""
    weights = (weights / weights.sum()).astype(np.float32)
    labels += 1e-12
    for _ in range(40):
        shares = labels @ weights
        gap = np.clip(shares, *bounds) - shares
        if np.abs(gap).max() < 1e-5:
            break
        # Half of Newton's step for each class alone cannot overshoot, and is the whole step for two.
        step = gap / (2 * (shares - labels**2 @ weights) + 1e-9)
        labels *= np.exp(np.clip(step, -1, 1), dtype=np.float32)[:, :, None]
        labels /= labels.sum(axis=1, keepdims=True)
    return labels


def onset(separation: Any, noise: Any, constants: Constants) -> Array:
    """How far the domains differ at all, from 0 to 1."""
    z = separation / noise
    # The separation to expect, given that it cannot be negative: on few rows, a shift could hide.
    apart = noise * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    return np.asarray(1 - np.exp(-constants.onset * np.maximum(apart, 1e-9)))


def _edges(grid: Array, centre: Any, spread: Any) -> Array:
    return ((grid[1:] + grid[:-1]) / 2 - np.asarray(centre)[..., None]) / np.asarray(spread)[..., None]


def _cells(cumulative: Array) -> Array:
    return np.diff(cumulative, prepend=0, append=1)
