from functools import partial

import numpy as np
import pytest
from scipy import stats

from shiftgauge.stats.laplace import Gaussian, laplace
from shiftgauge.tasks.constants import LABEL_POWER
from shiftgauge.tasks.regression.design import DEGREES_OF_FREEDOM, LocationScaleDesign


def design(rows, floor=-np.inf, power=0.0):
    rng = np.random.default_rng(0)
    spread, shapes = rng.uniform(1, 2, rows), stats.norm.ppf((np.arange(100) + 0.5) / 100)[None]
    student, band = np.array([[-0.2], [1.0]]), np.zeros(rows, int)
    return LocationScaleDesign(
        rng.uniform(5, 9, rows), spread, spread[None], band, shapes, student, floor, power, 0.1, 0
    )


@pytest.mark.parametrize("power", [0.0, 0.8])
def test_the_gradient_is_that_of_the_likelihood(power):
    own, at = design(20, 0.0, power), np.array([0.4, -0.3])
    likelihood = partial(own.log_likelihood, y=own.centre + np.arange(20) - 5, weights=np.ones(20))
    slopes = [(likelihood(at + step).value - likelihood(at - step).value) / 2e-6 for step in 1e-6 * np.eye(2)]
    assert likelihood(at).gradient == pytest.approx(slopes, rel=1e-4)


def test_the_posterior_is_that_of_a_grid():
    own, sizes, dof = design(80), np.array([1.0, 0.4]), DEGREES_OF_FREEDOM
    y = own.centre + own.spread * (0.7 + 1.3 * np.random.default_rng(1).standard_t(dof, 80))
    shift, width = (each.ravel() for each in np.meshgrid(np.linspace(-1, 3, 200), np.linspace(-1, 1.5, 200)))
    scale = np.exp(width)[:, None] * own.spread
    logs = stats.t.logpdf(y, dof, own.centre + shift[:, None] * own.spread - 0.2 * scale, scale).sum(axis=1)
    weights = np.exp(LABEL_POWER * (logs - logs.max()) - (shift / sizes[0]) ** 2 / 2 - (width / sizes[1]) ** 2 / 2)
    found, _ = laplace(partial(own.log_likelihood, y=y, weights=np.ones(80)), Gaussian.independent(np.zeros(2), sizes))
    assert found.mean == pytest.approx(np.average([shift, width], 1, weights), abs=0.03)
    deviations = np.sqrt(np.diag(np.cov([shift, width], aweights=weights)))
    assert np.linalg.norm(found.root, axis=1) == pytest.approx(deviations, rel=0.15)
