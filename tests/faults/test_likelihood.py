"""The closed forms of the search, against brute force."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

from shiftgauge.data.encode.schema import Column
from shiftgauge.stats.faults import likelihood
from shiftgauge.stats.faults.cells import Bins, Cells, last_place
from shiftgauge.stats.faults.context import Contexts
from shiftgauge.stats.faults.lines import round_numbers
from shiftgauge.stats.leaks import find_leak

COLUMN = Column("x", "number", slice(1))


def cells_of(seed=0, rows=600):
    rng = np.random.default_rng(seed)
    source, target = np.where(rng.random((2, rows)) < 0.1, np.nan, rng.poisson(20, (2, rows)) + np.array([[0], [3]]))
    contexts = [(np.nan_to_num(each) + 4 * rng.normal(size=rows) > 20).astype(int) for each in (source, target)]
    return Cells(Bins.of(COLUMN, source, target, rows), *contexts, 2, np.empty((0, 0)), (rows, rows))


def test_the_likelihood_is_that_of_a_multivariate_normal(monkeypatch):
    monkeypatch.setattr(likelihood, "_SLOPE", 1.0)
    cells = cells_of()
    p, q = cells.smoothed(cells.expected), cells.observed
    amplitude = np.sqrt(p + likelihood._NEW_ROWS / q.size).ravel()
    bin_of, context_of = np.indices(q.shape).reshape(2, -1)
    weights = np.clip(q.sum(axis=1) / (p.sum(axis=1) + 1e-9), 1, likelihood._MOST_WEIGHT)[bin_of]
    smooth = np.sqrt(p).reshape(-1, 1) * likelihood._basis(cells)[:, :, :4].reshape(q.size, -1)
    expected = []
    for rough, own, by_context in likelihood.STATES[::7]:
        covariance = np.diag(1.5 * (weights + 1) / 600 / 4 + (likelihood._IN_A_CELL * rough * amplitude) ** 2)
        in_a_bin = rough**2 + (own * likelihood._freedom(cells)[bin_of]) ** 2
        covariance += np.outer(amplitude, amplitude) * (bin_of[:, None] == bin_of) * in_a_bin
        covariance += own**2 * smooth @ smooth.T
        covariance += by_context**2 * np.sqrt(np.outer(p, p)) * (context_of[:, None] == context_of)
        expected.append(stats.multivariate_normal(np.sqrt(p).ravel(), covariance).logpdf(np.sqrt(q).ravel()))
    (found,) = likelihood.log_likelihoods(cells, cells.expected[None], likelihood.STATES[::7])
    assert found - q.size / 2 * np.log(2 * np.pi) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("factor", "offset"), [(1, 3), (2.54, 0), (-1, 44), (0.01, -7)])
def test_a_lines_shares_are_those_of_the_moved_values(factor, offset):
    cells = cells_of()
    (found,) = cells.under_lines(np.array([factor], float), np.array([offset], float))
    assert found == pytest.approx(cells.with_values(factor * cells.bins.source + offset))


def test_a_context_is_a_ridge_regression_on_the_other_half():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(500, 1)) + rng.normal(size=(500, 5))).astype(np.float32)
    half = np.arange(500) % 2 == 0
    contexts = Contexts.of([features[:, :1], features[:, 1:3], features[:, 3:4], features[:, 4:]], half, 300)
    fitted = (np.arange(500) < 300) & ~half
    peer = Ridge(20 + 5, fit_intercept=False).fit(features[fitted][:, [0, 4]], features[fitted, 1:3])
    assert contexts.predicted(1, without=[2])[half] == pytest.approx(peer.predict(features[half][:, [0, 4]]), abs=1e-4)


def test_a_rounder_number_is_likelier():
    prior = round_numbers(np.array([10.0, 12.0, 12.37]))
    assert prior[10] > prior[12] > prior[12.4] > prior[12.37]


@pytest.mark.parametrize(("values", "step"), [([3, 40], 1), ([0.25, 7.5], 0.01), ([np.pi, 2000.0], 0), ([], 1)])
def test_the_last_decimal_place(values, step):
    assert last_place(np.array(values, np.float32).astype(float)) == step


def test_a_leak_is_a_copy_of_the_label_or_of_its_presence_and_not_a_good_predictor():
    y, noise = np.arange(1000) % 2, np.random.default_rng(0).normal(size=1000)
    for leak in (7.0 - y, np.where(y, noise, np.nan), np.where(y, noise, 0)):
        assert find_leak(leak, y) == 1
    for sound in (y + noise / 10, (y ^ (noise > 1.7)).astype(float), np.arange(1000.0), 0.0 * y):
        assert find_leak(sound, y) is None
