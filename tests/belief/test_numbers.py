import numpy as np
import pytest
from scipy import stats

from shiftgauge.belief.constants import LABEL_POWER
from shiftgauge.belief.numbers.posterior import Likelihood
from shiftgauge.belief.numbers.view import TAIL, View


def view(rows, floor=-np.inf, power=0.0):
    rng = np.random.default_rng(0)
    spread, shapes = rng.uniform(1, 2, rows), stats.norm.ppf((np.arange(100) + 0.5) / 100)[None]
    fit, band = np.array([[-0.2], [1.0]]), np.zeros(rows, int)
    return View(rng.uniform(5, 9, rows), spread, spread[None], band, shapes, fit, floor, power, 0.1, 0.0)


@pytest.mark.parametrize("power", [0.0, 0.8])
def test_the_gradient_is_that_of_the_likelihood(power):
    own, at = view(20, 0.0, power), np.array([0.4, -0.3])
    likelihood = Likelihood(own, own.centre + np.arange(20) - 5, np.ones(20), own, np.full(20, 0.05), 8.0, 50)
    slopes = [(likelihood.local(at + step)[0] - likelihood.local(at - step)[0]) / 2e-6 for step in 1e-6 * np.eye(2)]
    assert likelihood.local(at)[1] == pytest.approx(slopes, rel=1e-4)


def test_the_posterior_is_that_of_a_grid():
    own, sizes = view(80), np.array([1.0, 0.4])
    y = own.centre + own.spread * (0.7 + 1.3 * np.random.default_rng(1).standard_t(TAIL, 80))
    shift, width = (each.ravel() for each in np.meshgrid(np.linspace(-1, 3, 200), np.linspace(-1, 1.5, 200)))
    scale = np.exp(width)[:, None] * own.spread
    logs = stats.t.logpdf(y, TAIL, own.centre + shift[:, None] * own.spread - 0.2 * scale, scale).sum(axis=1)
    weights = np.exp(LABEL_POWER * (logs - logs.max()) - (shift / sizes[0]) ** 2 / 2 - (width / sizes[1]) ** 2 / 2)
    found = Likelihood(own, y, np.ones(80)).posterior(np.zeros(2), sizes)
    assert found.mean == pytest.approx(np.average([shift, width], 1, weights), abs=0.03)
    deviations = np.sqrt(np.diag(np.cov([shift, width], aweights=weights)))
    assert np.linalg.norm(found.root, axis=1) == pytest.approx(deviations, rel=0.15)
