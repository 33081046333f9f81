from itertools import product

import numpy as np
import pytest
from scipy.stats import hypergeom

from shiftgauge.measures.audit.two_strata import Stratum, audit_interval


def intervals(sizes, drawn):
    """The ends, in rows, for every outcome."""
    ends = np.empty((2, drawn[0] + 1, drawn[1] + 1))
    for x in product(*(range(n + 1) for n in drawn)):
        found = audit_interval(*(Stratum(N, n, k, n - k) for N, n, k in zip(sizes, drawn, x, strict=True)))
        assert 0 <= found.low <= found.value <= found.high <= 1
        ends[:, x[0], x[1]] = found.low, found.high
    return np.round(ends * sum(sizes))


def worst_coverage(sizes, drawn, low, high, step=1):
    counts = [np.arange(0, N + 1, step) for N in sizes]
    p1, p2 = (hypergeom.pmf(np.arange(n + 1), N, K[:, None], n) for N, n, K in zip(sizes, drawn, counts, strict=True))
    total = (counts[0][:, None] + counts[1])[..., None, None]
    return np.einsum("ax,by,abxy->ab", p1, p2, (low <= total) & (total <= high)).min()


@pytest.mark.parametrize(
    ("sizes", "drawn"),
    [((12, 18), (5, 6)), ((30, 45), (9, 4)), ((6, 40), (6, 7)), ((20, 20), (1, 1)), ((9, 14), (8, 12))],
)
def test_covers_every_small_population(sizes, drawn):
    assert worst_coverage(sizes, drawn, *intervals(sizes, drawn)) >= 0.95


def test_covers_a_population_too_large_to_search_row_by_row():
    sizes, drawn = (4000, 6000), (4, 4)
    assert 0.95 <= worst_coverage(sizes, drawn, *intervals(sizes, drawn), step=23) < 0.96


def test_undecided_rows_hold_every_way_they_could_come_out():
    found = audit_interval(Stratum(80, 14, 6, 5), Stratum(120, 12, 9, 1))
    for a, b in product(range(4), range(3)):
        known = audit_interval(Stratum(80, 14, 6 + a, 8 - a), Stratum(120, 12, 9 + b, 3 - b))
        assert found.low <= known.low
        assert known.high <= found.high


def test_a_stratum_with_no_labels_could_be_anything():
    found = audit_interval(Stratum(400, 24, 0, 0), Stratum(600, 600, 540, 60))
    assert (found.low, found.high) == (0.54, 0.94)


@pytest.mark.parametrize(("first", "share"), [(Stratum(40, 40, 10, 30), 0.6), (Stratum(0, 0, 0, 0), 50 / 60)])
def test_a_census_is_a_point(first, share):
    found = audit_interval(first, Stratum(60, 60, 50, 10))
    assert (found.low, found.value, found.high) == (share, share, share)


def test_a_large_budget_meets_the_normal_interval():
    found = audit_interval(Stratum(40_000, 1000, 500, 500), Stratum(60_000, 1000, 900, 100))
    half = 1.96 * np.sqrt(0.16 * 0.25 / 1000 * 0.975 + 0.36 * 0.09 / 1000 * (1 - 1 / 60))
    assert found.value == pytest.approx(0.74)
    assert found.high - found.low == pytest.approx(2 * half, rel=0.04)
