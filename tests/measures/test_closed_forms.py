from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from shiftgauge.core.errors import InputError, ShiftgaugeWarning
from shiftgauge.measures import discrepancy, l1, wasserstein

columns = st.lists(st.integers(0, 5), min_size=1, max_size=15).map(np.array)
planes = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=12).map(np.array)


@given(columns, columns)
def test_threshold_discrepancy_is_the_maximum_over_all_pairs(source, target):
    def risk(x, h, other):
        return np.mean(((x > h[0]) != h[1]) != ((x > other[0]) != other[1]))

    pairs = product(product(range(-1, 6), (False, True)), repeat=2)
    brute = max(abs(risk(target, *pair) - risk(source, *pair)) for pair in pairs)
    assert discrepancy(source, target) == pytest.approx(brute)


def test_squared_discrepancy_is_the_maximum_over_a_fine_grid_of_pairs():
    rng = np.random.default_rng(0)
    source, target = rng.normal(size=(40, 2)), rng.normal(size=(30, 2)) * [2, 0.5] + 1
    angles = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    weights = 1.5 * np.column_stack([np.cos(angles), np.sin(angles)])
    differences = (weights[:, None] - weights).reshape(-1, 2).T
    brute = np.abs(np.mean((target @ differences) ** 2, 0) - np.mean((source @ differences) ** 2, 0)).max()
    assert discrepancy(source, target, loss="squared", radius=1.5) == pytest.approx(brute, rel=1e-3)


def test_wide_data_gives_the_value_of_its_few_used_columns_without_the_square_matrix():
    rng = np.random.default_rng(0)
    narrow = rng.normal(size=(30, 20)), rng.normal(size=(50, 20)) + 0.3
    source, target = (sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((len(X), 200_000))]) for X in narrow)
    assert discrepancy(source, target, loss="squared") == pytest.approx(discrepancy(*narrow, loss="squared"))
    assert discrepancy(source, source.tocsr()[::-1], loss="squared") == 0


@pytest.mark.parametrize(
    "measure",
    [
        lambda a, b: discrepancy(a[:, 0], b[:, 0]),
        lambda a, b: discrepancy(a, b, loss="squared"),
        l1,
        wasserstein,
    ],
    ids=["thresholds", "squared", "l1", "wasserstein"],
)
@given(planes, planes, planes)
def test_exact_measures_are_pseudometrics(measure, a, b, c):
    assert measure(a, a[::-1]) == pytest.approx(0, abs=1e-6)
    assert measure(a, b) == pytest.approx(measure(b, a), abs=1e-6)
    assert measure(a, c) <= measure(a, b) + measure(b, c) + 1e-6


def test_l1_between_gaussians_is_twice_their_total_variation():
    source, target = np.random.default_rng(0).normal([[0], [1]], size=(2, 30_000))
    assert l1(source, target, bins=20) == pytest.approx(4 * stats.norm.cdf(0.5) - 2, abs=0.02)


def test_l1_is_joint_and_counts_missing_values_as_a_bin():
    assert l1([[0, 0], [1, 1]] * 20, [[0, 1], [1, 0]] * 20) == 2
    assert l1([0, np.nan] * 20, [0, 0] * 20) == 1
    assert l1(sparse.csr_matrix([[0, 0], [1, 1]] * 20), [[0, 0], [1, 0]] * 20) == 1


def test_l1_warns_when_rows_are_alone_in_their_cells():
    with pytest.warns(ShiftgaugeWarning, match="inflated"):
        assert l1(*np.random.default_rng(0).normal(size=(2, 100, 30))) == pytest.approx(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: discrepancy(x, x), "one column, not 2"),
        (lambda x: discrepancy(x, x, loss="hinge"), "Unknown loss"),
        (lambda x: discrepancy(x, x, loss="squared", radius=0), "radius"),
        (lambda x: discrepancy(x * np.nan, x, loss="squared"), "missing values"),
        (lambda x: l1(x, x, bins=1), "bins"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(np.ones((6, 2)))
