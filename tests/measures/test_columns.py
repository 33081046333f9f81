import numpy as np
import pytest
from scipy import stats

from shiftgauge.stats.two_sample import (
    category_difference,
    moved,
    number_difference,
    one_row_per_unit,
    vector_difference,
)


def test_planted_shifts_are_found_in_order_with_few_false_discoveries():
    rng = np.random.default_rng(0)
    false_shares = []
    for _ in range(40):
        source, target = (rng.normal(size=(400, 40)) + 0.5 * rng.normal(size=(400, 1)) for _ in range(2))
        target[:, 7] += 1.6
        target[:, 3] += 0.7
        target[:, 20] *= 3
        found = moved([number_difference(s, t) for s, t in zip(source.T, target.T, strict=True)])
        assert found[0] == 7
        assert {3, 20} <= set(found)
        false_shares.append(1 - 3 / len(found))
    assert np.mean(false_shares) <= 0.05


@pytest.mark.parametrize("rows", [(300, 300), (2000, 25)])
@pytest.mark.parametrize(
    ("test", "draw"),
    [
        (number_difference, lambda rng, n: rng.normal(size=n)),
        (number_difference, lambda rng, n: np.where(rng.random(n) < 0.3, np.nan, rng.poisson(1, n))),
        (category_difference, lambda rng, n: rng.zipf(1.5, n)),
        (category_difference, lambda rng, n: rng.random(n) < 0.02),
        (vector_difference, lambda rng, n: rng.normal(size=(n, 20))),
    ],
)
def test_one_population_is_rejected_no_more_than_it_should_be(test, draw, rows):
    rng = np.random.default_rng(1)
    rejected = sum(test(*(draw(rng, n) for n in rows)).p_value <= 0.05 for _ in range(300))
    assert rejected <= stats.binom.ppf(0.99, 300, 0.05)


def test_effects_are_gaps_in_shares():
    values = np.arange(100.0)
    assert number_difference(values, values + 30).effect == pytest.approx(0.3)
    assert number_difference(np.ones(100), np.where(values < 40, np.nan, 1)).effect == pytest.approx(0.4)
    assert category_difference(values < 50, values < 75).effect == pytest.approx(0.25)
    assert category_difference(np.zeros(50), np.zeros(9)) == (0, 1)


@pytest.mark.parametrize("levels", [2, 3, 8])
def test_the_test_of_categories_is_scipys(levels):
    rng = np.random.default_rng(levels)
    for _ in range(20):
        source, target = rng.integers(levels, size=900), rng.integers(levels, size=300)
        expected = stats.chi2_contingency([np.bincount(source), np.bincount(target)]).pvalue
        assert category_difference(source, target).p_value == pytest.approx(expected)


def test_a_shifted_embedding_is_found():
    rng = np.random.default_rng(2)
    assert vector_difference(rng.normal(size=(200, 50)), rng.normal(0.2, size=(200, 50))).p_value < 1e-6


def test_copies_in_domains_of_unequal_size_make_no_shift():
    rng = np.random.default_rng(3)
    source, target = rng.geometric(0.002, 20_000), rng.geometric(0.002, 2000)
    left, right = one_row_per_unit(source, target, rng)
    assert sorted([*source[left], *target[right]]) == sorted({*source, *target})
    assert number_difference(source[left], target[right]).p_value > 0.05
