import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

import shiftgauge as sg
from tests import shifts


@pytest.fixture(params=sg.methods.__all__)
def estimator(request):
    """Every method, with a short run."""
    made = getattr(sg.methods, request.param)()
    return made.set_params(steps=60) if "steps" in made.get_params() else made


def test_learns_in_the_users_labels_and_alike_by_either_convention(estimator):
    X, y, target, truth = shifts.same(200)
    names = np.array(["no", "yes"])
    apart = clone(estimator).fit(X, names[y], target)
    assert apart.score(target, names[truth]) > 0.85
    domain = np.repeat([1, -2], 200)
    joined = clone(estimator).fit(np.vstack([X, target]), np.append(names[y], ["?"] * 200), sample_domain=domain)
    np.testing.assert_array_equal(apart.predict_proba(target), joined.predict_proba(target))
    np.testing.assert_allclose(apart.predict_proba(target).sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(apart.predict_proba(target[:1]), apart.predict_proba(target)[:1], atol=1e-5)


def test_constant_collinear_missing_and_too_many_columns_give_finite_answers(estimator):
    rng = np.random.default_rng(0)
    X, target = (rng.normal(size=(n, 2)) @ np.ones((2, 300)) for n in (17, 11))
    X[:, 0] = target[:, 0] = 7
    X[::3, 1] = target[:, 2] = np.nan
    answers = estimator.fit(X, np.arange(17) % 2, target).predict_proba(target)
    assert answers.dtype.kind == "f"
    assert np.isfinite(answers).all()


def test_scikit_learns_checks(estimator):
    if "steps" in estimator.get_params():  # The checks fit it many times.
        estimator.set_params(steps=20)
    reason = "Weights act on the loss and only their ratios count, so they differ from repeated rows."
    unlike = {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}
    checks = check_estimator(estimator, on_fail=None, on_skip=None, expected_failed_checks=unlike)
    assert {check["check_name"]: check["exception"] for check in checks if check["status"] == "failed"} == {}


def test_columns_must_keep_their_names_and_order():
    X, y, target, truth = shifts.same(100)
    X, target = (pd.DataFrame(rows).add_prefix("x") for rows in (X, target))
    model = sg.methods.CORAL().fit(X, y, target)
    assert model.feature_names_in_.tolist() == list(X) and model.score(target, truth) > 0.85
    for call in (model.predict, lambda rows: sg.methods.CORAL().fit(X, y, rows)):
        with pytest.raises(sg.InputError, match="same order"):
            call(target.iloc[:, ::-1])


def test_without_a_target_a_method_says_that_it_does_not_adapt():
    X, y, target, truth = shifts.same(100)
    with pytest.warns(sg.ShiftgaugeWarning, match="nothing to adapt to"):
        assert sg.methods.CORAL().fit(X, y).score(target, truth) > 0.85


def test_sparse_rows(estimator):
    X, y, target, truth = shifts.same(200, width=40)
    X, target = (sparse.csr_matrix(np.maximum(rows, 0)) for rows in (X, target))
    assert estimator.fit(X, y, target).score(target, truth) > 0.85


@pytest.mark.parametrize(
    "name", ["CORAL", "DANN", "HDA", "InfoMax", "MCC", "SelfTraining", "Standardise", "TriTraining"]
)
def test_adapting_undoes_a_drift(name):
    X, y, target, truth = shifts.drift(shares=(0.4, 0.3, 0.3))
    unadapted = sg.methods.Linear().fit(X, y).score(target, truth)
    assert getattr(sg.methods, name)().fit(X, y, target).score(target, truth) > unadapted + 0.15


def test_prior_correction_finds_the_new_shares():
    X, y, target, truth = shifts.new_shares(2000)
    corrected = sg.methods.PriorCorrection().fit(X, y, target)
    assert corrected.predict_proba(target)[:, 1].mean() == pytest.approx(0.9, abs=0.06)
    assert corrected.score(target, truth) > sg.methods.Linear().fit(X, y).score(target, truth) + 0.1


def test_works_inside_a_skada_pipeline():
    skada = pytest.importorskip("skada")
    from sklearn.preprocessing import StandardScaler

    X, y, target, truth = shifts.drift()
    domain = np.repeat([1, -2], len(y))
    pipeline = skada.make_da_pipeline(StandardScaler(), sg.methods.HDA(steps=100))
    pipeline.fit(np.vstack([X, target]), np.append(y, np.full(len(y), -1)), sample_domain=domain)
    assert np.mean(pipeline.predict(target, sample_domain=domain[len(y) :]) == truth) > 0.85


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: sg.methods.Linear().fit(X, X[:, 0]), "continuous"),
        (lambda X, y: sg.methods.HDA().fit(X, y, X[:, :2]), "must match"),
        (lambda X, y: sg.methods.HDA().fit(X, 0 * y, X), "two classes"),
        (lambda X, y: sg.methods.HDA(heuristics=0).fit(X, y, X), "at least 1"),
        (lambda X, y: sg.methods.HDA(network="mpl").fit(X, y, X), "Did you mean 'mlp'"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(sg.InputError, match=message):
        call(*shifts.same(30)[:2])
