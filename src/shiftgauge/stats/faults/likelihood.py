"""How probable a column's counts in the target are, given the shares that a hypothesis expects and a new population.

The square root of a share has a sampling variance that does not depend on the share. With q observed and p expected,

    sqrt(q) = sqrt(p) * (1 + f(value) + g(context)) + sqrt(p + new rows) * e + sampling error

The bracket is the square root of a reweighting. f is a cubic in a number's normal score, and g is free. e is noise, in
each bin and in each cell, and is larger for a category or a common value, whose share is free. All are Gaussian, so
they are integrated out in closed form, by Woodbury's identity. A *state* gives their three scales: how far the
population differs in this column.
"""

from itertools import product

import numpy as np

from shiftgauge.core.types import Array
from shiftgauge.stats.faults.cells import Cells

# (states, 3): the scales of e, which is the roughness, of f and of g.
STATES = np.array(list(product((0, 0.03, 0.07, 0.16, 0.4, 1), (0, 0.12, 0.4, 1.2), (0, 0.12, 0.5))))
# A few states that tell promising hypotheses from the rest.
SCREENING = np.array([(0.0, 0.0, 0.0), (0.07, 0.3, 0.3)])
# Against the scale of f: those of its terms from the constant up, and that of a common value's share.
_POLYNOMIAL, _AT_A_COMMON_VALUE = np.array([0.3, 1.0, 0.4, 0.15]), 0.3
# The scale of e in a cell, against that in a bin; and the share of rows that e may spread over cells that had none.
_IN_A_CELL, _NEW_ROWS = 0.6, 0.2
# A factor on the sampling variance, which is too low for small counts; and the most weight that it allows for.
_INFLATION, _MOST_WEIGHT = 1.5, 4
# Two hypotheses that fit alike differ by the source's sampling error. So a misfit that is below this share of what
# chance would leave counts with only this slope.
_BY_CHANCE, _SLOPE = 0.95, 0.3


def log_likelihoods(cells: Cells, expected: Array, states: Array = STATES) -> Array:
    """(hypotheses, states), from each hypothesis's ``expected`` shares, and but for a constant."""
    expected, observed = cells.smoothed(expected), cells.observed
    roots, amplitude = np.sqrt(expected), np.sqrt(expected + _NEW_ROWS / observed.size)
    # (hypotheses, bins, context bins, terms): the regressors of f and g, and last the response.
    terms = np.concatenate([roots[..., None] * _basis(cells), (np.sqrt(observed) - roots)[..., None]], axis=-1)

    # The part of the covariance that is each cell's own. The source's error grows with the weight that a bin needs.
    weights = np.clip(observed.sum(axis=-1) / (expected.sum(axis=-1) + 1e-9), 1, _MOST_WEIGHT)[..., None]
    sampling = _INFLATION * (weights / cells.units[0] + 1 / cells.units[1]) / 4
    roughness, of_state = np.unique(states[:, 0], return_inverse=True)
    precision = 1 / (sampling + (_IN_A_CELL * roughness[:, None, None, None] * amplitude) ** 2)
    weighted = precision[..., None] * terms
    flat = terms.reshape(len(terms), -1, terms.shape[-1])
    gram = (weighted.reshape(len(roughness), *flat.shape).swapaxes(-1, -2) @ flat)[of_state]
    log_determinant = -np.log(precision).sum(axis=(-1, -2))[of_state]

    # The part that the cells of one bin share.
    along = np.einsum("shbct,hbc->shbt", weighted, amplitude)[of_state]
    variance = (states[:, :1] ** 2 + (states[:, 1:2] * _freedom(cells)) ** 2)[:, None]
    inflation = 1 + variance * np.sum(precision * amplitude**2, axis=-1)[of_state]
    gram -= (along * (variance / inflation)[..., None]).swapaxes(-1, -2) @ along
    log_determinant += np.log(inflation).sum(axis=-1)

    # f and g. The Cholesky factor's last entry then gives the response's squared length under the covariance.
    scales = np.column_stack([np.repeat(states[:, 1:], [len(_POLYNOMIAL), cells.width], axis=1), np.ones(len(states))])
    gram *= (scales[:, :, None] * scales[:, None])[:, None]
    diagonal = np.diagonal(np.linalg.cholesky(gram + np.eye(scales.shape[1])), axis1=-2, axis2=-1)
    log_determinant += 2 * np.log(diagonal[..., :-1]).sum(axis=-1)
    misfit, by_chance = diagonal[..., -1] ** 2 - 1, _BY_CHANCE * np.count_nonzero(observed) / _INFLATION
    return np.asarray(-(log_determinant + np.maximum(misfit, by_chance + _SLOPE * (misfit - by_chance))).T / 2)


def _basis(cells: Cells) -> Array:
    """(bins, context bins, terms): Hermite polynomials of the value's normal score, and a flag for each context."""
    z = cells.bins.position
    polynomials = np.column_stack([np.ones(len(z)), z, (z**2 - 1) / 2**0.5, (z**3 - 3 * z) / 6**0.5]) * _POLYNOMIAL
    flags = np.tile(np.eye(cells.width), (len(z), 1, 1))
    return np.concatenate([np.repeat(polynomials[:, None], cells.width, axis=1), flags], axis=2)


def _freedom(cells: Cells) -> Array:
    """The scale of each bin's own share, against that of f. That of missing values is free too."""
    bins = cells.bins
    return np.append(np.where(bins.is_level, 1.0 if bins.is_code else _AT_A_COMMON_VALUE, 0.0)[:-1], 1.0)
