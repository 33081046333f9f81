from itertools import product
from math import inf, log, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from shiftgauge.core.errors import InputError
from shiftgauge.measures import bounds, discrepancy, phd, s_disc

labellings = st.lists(st.tuples(*[st.integers(0, 2)] * 5), min_size=1, max_size=20).map(np.transpose)
columns = st.lists(st.integers(0, 5), min_size=1, max_size=15).map(np.array)


@pytest.mark.parametrize("loss", ["zero_one", "absolute"])
@given(labellings)
def test_theorem_1_holds_for_any_hypotheses(loss, hypotheses):
    h, h1, h2, best, truth = hypotheses

    def risk(a, b):
        return phd(a, b, loss=loss)

    bound = bounds.theorem_1(risk=risk(h, h1), phd=risk(h1, h2), infeasible=risk(h2, best), max_loss=2)
    assert risk(h, truth).value - risk(best, truth).value <= bound.value + 1e-12


@given(columns, columns, st.integers(-1, 5), st.integers(0, 4), st.integers(-1, 5))
def test_inequalities_2_and_3_hold_for_thresholds_and_2_is_the_tighter(some, target, cut, source_cut, target_cut):
    source = np.append(some, [source_cut, source_cut + 1])
    shared = {
        "source_risk": phd(source > cut, source > source_cut),
        "infeasible": phd(target > source_cut, target > target_cut),
    }
    second = bounds.inequality_2(**shared, s_disc=s_disc(source, source > source_cut, target, held_out=False))
    third = bounds.inequality_3(**shared, discrepancy=discrepancy(source, target))
    assert phd(target > cut, target > target_cut).value <= second.value + 1e-12 <= third.value + 2e-12


def test_finite_sample_bounds_have_the_papers_constants():
    shared = {"complexity": 0.001, "n": 50_000, "delta": 0.1}
    estimation, pair = {"estimation_1": 0.01, "estimation_2": 0.02}, {"phd": 0.04, "infeasible": 0.08}

    def root(events):
        return sqrt(log(events / 0.1) / 100_000)

    second = bounds.theorem_2(**shared, **estimation)
    third = bounds.theorem_3(**shared, **estimation, **pair, risk=0.16, pair_complexity=0.005)
    fourth = bounds.theorem_4(**shared, **pair, risk=0.16)
    seventh = bounds.theorem_7(**shared, **pair, margin_risk=0.16, classes=5, margin=0.5)
    assert second.value == pytest.approx(0.003 + 3 * root(12) + 0.03)
    assert third.value == pytest.approx(0.28 + 0.001 + 0.015 + 4 * root(7) + 0.03)
    assert fourth.value == pytest.approx(0.28 + 0.002 + 2 * root(2))
    assert seventh.value == pytest.approx(0.28 + 0.04 + 2 * root(2))
    assert bounds.lemma_1(n=50_000, delta=0.1, max_loss=3).value == pytest.approx(3 * root(2))
    assert bounds.lemma_1(n=50_000, delta=0.1, two_sided=False).value == pytest.approx(root(1))
    assert {bound.level for bound in (second, third, fourth, seventh)} == {0.9}


def test_lemma_1_covers_the_true_phd():
    for n, rate in product((10, 100, 1000), (0.02, 0.3, 0.5)):
        counts = np.arange(n + 1)
        covered = abs(counts / n - rate) <= bounds.lemma_1(n=n).value
        assert stats.binom.pmf(counts[covered], n, rate).sum() >= 0.95


def test_a_term_that_needs_target_labels_is_unknown_until_supplied():
    bound = bounds.theorem_1(risk=0, phd=0.25)
    assert (bound.value, bound.known, bound.unknown, bound.vacuous) == (None, 0.25, ("infeasible",), False)
    assert "0.2500 + unknown" in str(bound)
    third = bounds.theorem_3(phd=0.1, complexity=0, pair_complexity=0, n=10**6)
    assert third.unknown == ("risk", "infeasible", "estimation_1", "estimation_2")


def test_a_vacuous_bound_says_so_even_with_unknown_terms():
    bound = bounds.theorem_4(risk=0, phd=0.01, complexity=0.9, n=10_000)
    assert bound.vacuous
    assert "Vacuous" in str(bound)
    assert not bounds.theorem_1(risk=5, phd=7, max_loss=inf).vacuous


def test_margin_loss_counts_rows_won_by_no_more_than_the_margin():
    scores = [[3, 1, 0], [3, 2, 0], [0, 5, 1], [0, 0, 9]]
    assert bounds.margin_loss(scores, [0, 0, 0, 2], margin=1) == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.theorem_1(risk=-0.1, phd=0), "risk must be a number"),
        (lambda: bounds.theorem_1(risk=0, phd=np.nan), "phd must be a number"),
        (lambda: bounds.theorem_2(complexity="0.1", n=5), "complexity"),
        (lambda: bounds.lemma_1(n=0), "n must"),
        (lambda: bounds.lemma_1(n=5, delta=0), "delta"),
        (lambda: bounds.margin_loss([[1, 0]], [0], margin=0), "margin must be positive"),
        (lambda: bounds.margin_loss([[1, 0]], [2], margin=1), "column numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
