import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from shiftgauge.measures.audit.design import allocate, stratify
from shiftgauge.measures.audit.interval import Stratum, audit_interval


@given(st.lists(st.floats(0, 1) | st.just(np.nan), min_size=1, max_size=40), st.integers(2, 45))
def test_every_row_has_a_chance_and_the_budget_is_spent(belief, budget):
    belief = np.array(belief)
    strata = stratify(belief, np.random.default_rng(0))
    drawn = allocate(belief, strata, budget)
    assert sorted(np.concatenate(strata)) == list(range(len(belief)))
    assert sum(drawn) == min(budget, len(belief))
    assert all(min(1, len(rows)) <= n <= len(rows) for rows, n in zip(strata, drawn, strict=True))


def test_doubtful_rows_are_drawn_more_often():
    belief = np.linspace(0.4, 1, 1000)
    doubtful, confident = strata = stratify(belief, np.random.default_rng(0))
    assert belief[doubtful].max() < belief[confident].min()
    assert allocate(belief, strata, 50)[0] / 50 > len(doubtful) / 1000


def test_fifty_labels_stay_within_forty_points_under_the_most_lopsided_beliefs():
    for share, low, high in [(0.3, 0.5, 1), (0.5, 0.5, 1), (0.5, 0, 0.5), (0.3, 0, 0.5)]:
        belief = np.where(np.arange(3000) < share * 3000, low, high)
        strata = stratify(belief, np.random.default_rng(0))
        drawn = allocate(belief, strata, 50)
        found = audit_interval(*(Stratum(len(s), n, n // 2, n - n // 2) for s, n in zip(strata, drawn, strict=True)))
        assert found.high - found.low < 0.32
