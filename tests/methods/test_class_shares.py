"""Methods on a target whose class shares are not the source's."""

import numpy as np
import pytest
from scipy import sparse

import shiftgauge as sg
from benchmarks.hda import Reweighted
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.target_shares import target_shares
from shiftgauge.training.batches import Rows
from tests import shifts


def test_each_source_is_drawn_equally_often_and_in_the_given_shares():
    y, domain = np.array([0] * 9 + [1] + [0] + [1] * 29), np.repeat([0, 1], [10, 30])
    drawn = Rows.of(y, y, domain).weighted(None, np.array([0.2, 0.8])).draw(20_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(2 * domain[drawn] + y[drawn]) / 20_000, [0.1, 0.4, 0.1, 0.4], atol=0.01)


def test_a_class_that_one_source_lacks_comes_from_the_others():
    y, domain = np.array([0, 1, 1, 1]), np.array([0, 0, 1, 1])
    np.testing.assert_allclose(
        Rows.of(y, y, domain).weighted(None, np.array([0.8, 0.2])).weight, [0.8, 0.1, 0.05, 0.05]
    )


def test_a_target_of_one_class_is_not_taken_for_a_drift():
    rng = np.random.default_rng(0)
    means, y = rng.normal(size=(3, 300)) / 4, np.arange(400) % 3
    X, target = (rng.normal(size=(400, 300)).astype(np.float32) + means[codes] for codes in (y, 0 * y))
    assert target_shares(Problem(X, y, 3, (300,), target))[0] > 0.8


@pytest.mark.parametrize("kind", ["table", "vectors", "words"])
def test_the_targets_shares_are_found_in_each_kind_of_rows(kind):
    rng = np.random.default_rng(0)
    (X, y), (target, _) = (shifts.blobs(rng, 800, p, 6 if kind == "table" else 100) for p in ((0.5, 0.5), (0.2, 0.8)))
    if kind == "words":
        X, target = (sparse.csr_matrix(rows > 1, dtype=np.float32) for rows in (X, target))
    np.testing.assert_allclose(target_shares(Problem(X, y, 2, X.shape[1:], target)), [0.2, 0.8], atol=0.06)


def test_drifted_pixels_keep_the_sources_shares_unless_others_are_given():
    X, y, target, _ = shifts.drift(shares=(0.7, 0.3))
    problem = Problem(X, y, 2, (1, 2, 3), target)
    np.testing.assert_allclose(target_shares(problem), [1 - y.mean(), y.mean()], atol=0.02)
    assert target_shares(problem.with_shares(np.array([0.3, 0.7]))).tolist() == [0.3, 0.7]


def test_hda_follows_the_new_shares_where_the_published_method_restores_the_old():
    X, y, target, truth = shifts.new_shares(1000)
    published = sg.methods.HDA(reweight=False, range_trains_body=True, scaling="per_domain").fit(X, y, target)
    ours, plain = sg.methods.HDA().fit(X, y, target), sg.methods.SourceOnly().fit(X, y)
    assert published.predict(target).mean() < 0.5
    assert ours.score(target, truth) > plain.score(target, truth) + 0.05


def test_a_network_drawn_in_the_targets_shares_answers_source_rows_in_the_sources():
    X, y, target, truth = shifts.new_shares(1000)
    model = Reweighted().fit(X, y, target)
    assert model.predict_proba(target)[:, 1].mean() == pytest.approx(truth.mean(), abs=0.06)
    assert model.predict_proba(X, sample_domain=np.zeros(len(y)))[:, 1].mean() == pytest.approx(y.mean(), abs=0.06)


def test_vat_keeps_both_classes_on_a_target_that_lies_off_the_source():
    X, y, target, truth = shifts.drift()
    target = target + 2 * np.sign(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))
    assert sg.methods.VAT(steps=100).fit(X, y, target).score(target, truth) > 0.85
    assert sg.methods.VAT(steps=100, scaling="source").fit(X, y, target).score(target, truth) < 0.75
