from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse, stats

from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.measures import d_h, discrepancy, l1, rademacher, s_disc
from shiftgauge.methods.neural.source_only import SourceOnly
from shiftgauge.training.networks import Architecture

columns = st.lists(st.integers(0, 7), min_size=2, max_size=20).map(np.array)
MEMORISER = SourceOnly(network=Architecture("mlp", {"hidden": [128], "dropout": 0.0}), steps=200, weight_decay=0.0)


def thresholds(x):
    """Every threshold classifier on 0..7, in both orientations, as its predictions for x."""
    return [(x > cut) != flip for cut, flip in product(range(-1, 8), (False, True))]


def gaussians(shift, n=3000, m=3000, width=4):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, width)), rng.normal(size=(m, width)) + shift * np.eye(width)[1]


@given(columns, columns)
def test_d_h_on_one_column_is_the_maximum_over_all_thresholds(source, target):
    brute = max(abs(s.mean() - t.mean()) for s, t in zip(thresholds(source), thresholds(target), strict=True))
    assert d_h(source, target, held_out=False) == pytest.approx(brute)
    assert d_h(target, source, held_out=False) == pytest.approx(brute)


@given(columns, columns, st.integers(0, 6))
def test_s_disc_on_one_column_matches_enumeration_and_is_below_disc_and_l1(half, target, cut):
    source = np.append(half, [cut, cut + 1])  # These two pin h_S to the cut.
    brute = max(
        abs(np.mean(t != (target > cut)) - np.mean(s != (source > cut)))
        for s, t in zip(thresholds(source), thresholds(target), strict=True)
    )
    value = s_disc(source, source > cut, target, held_out=False)
    assert value == pytest.approx(brute)
    assert value <= discrepancy(source, target) + 1e-12 <= l1(source, target) / 2 + 2e-12


@given(columns, columns, st.randoms())
def test_s_disc_is_below_disc_whatever_the_labels(source, target, random):
    labels = [random.choice("ab") for _ in source]
    assume(len(set(labels)) == 2)
    assert s_disc(source, labels, target, held_out=False) <= discrepancy(source, target) + 1e-12


@pytest.mark.parametrize("name", ["linear", "mlp", "own"])
def test_d_h_between_gaussians_of_unequal_size_is_their_total_variation(name):
    torch.manual_seed(0)
    hypotheses = torch.nn.Linear(4, 3) if name == "own" else name
    value = d_h(*gaussians(1.5, n=6000, m=1000), hypotheses=hypotheses)
    assert value == pytest.approx(2 * stats.norm.cdf(0.75) - 1, abs=0.05)


@pytest.mark.parametrize("hypotheses", ["linear", "mlp"])
def test_s_disc_sees_a_target_that_a_hypothesis_can_contradict_unpunished(hypotheses):
    source, target = gaussians(12.0, 600, 600)
    target[:, 0] = -abs(target[:, 0])
    assert s_disc(source, source[:, 0] > 0, target, hypotheses=hypotheses) > 0.7


def test_a_memorising_network_inflates_both_measures_until_rows_are_held_out():
    source, target = gaussians(0.0, 300, 300, width=60)
    labels = source[:, 0] > 0
    assert d_h(source, target, hypotheses=MEMORISER, held_out=False) > 0.9
    assert s_disc(source, labels, target, hypotheses=MEMORISER, held_out=False) > 0.9
    assert d_h(source, target, hypotheses=MEMORISER) < 0.12
    assert s_disc(source, labels, target, hypotheses=MEMORISER) < 0.12


@pytest.mark.parametrize("hypotheses", ["linear", SourceOnly(steps=60)], ids=["linear", "mlp"])
def test_sparse_rows_and_missing_values_are_accepted_and_a_seed_repeats(hypotheses):
    source, target = gaussians(6.0, 200, 200)
    source[::7, 0], source[:, 3], target[:, 3] = np.nan, np.nan, np.nan
    assert d_h(source, target, hypotheses=hypotheses) == d_h(source, target, hypotheses=hypotheses) > 0.9
    assert d_h(sparse.csr_matrix(source[:, :3]), target[:, :3], hypotheses=hypotheses) > 0.8


def test_rademacher_of_thresholds_matches_enumeration():
    x = np.arange(8).repeat(2)
    signs = generator(3, "signs").random((25, 16)) < 0.5
    brute = np.mean([max(2 * np.mean(h == sigma) - 1 for h in thresholds(x)) for sigma in signs])
    assert rademacher(x, draws=25, seed=3) == pytest.approx(brute)


def test_rademacher_falls_with_rows_for_a_linear_class_and_stays_near_one_for_a_memoriser():
    few, many = gaussians(0.0, 200, 5000, width=30)
    assert rademacher(many, draws=2) < 0.1 < rademacher(few, draws=2) < 0.5
    assert rademacher(few, hypotheses=MEMORISER, draws=2) > 0.95


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: d_h(x, x[:, :1]), "must match"),
        (lambda x: d_h(x[:0], x), "at least one row"),
        (lambda x: d_h(x[:3], x), "at least 4"),
        (lambda x: d_h(x + np.inf, x), "infinite"),
        (lambda x: d_h([["a"]], x), "only numbers"),
        (lambda x: d_h(pd.DataFrame(x), pd.DataFrame(x)[[1, 0]]), "same order"),
        (lambda x: d_h(x, x, hypotheses="lineer"), "Did you mean 'linear'"),
        (lambda x: d_h(x, x, hypotheses=3), "not int"),
        (lambda x: d_h(x, x, hypotheses="vgg11"), "channels, height, width"),
        (lambda x: s_disc(x, np.arange(6) % 3, x), "two classes"),
        (lambda x: s_disc(x, [0, 1], x), "6 rows"),
        (lambda x: s_disc(x, [0, np.nan] * 3, x), "missing labels"),
        (lambda x: rademacher(x, draws=0), "draws"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(np.arange(12.0).reshape(6, 2))
