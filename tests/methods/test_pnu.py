import numpy as np
import pytest
import torch
from torch.nn.functional import softplus

from shiftgauge.core.errors import InputError
from shiftgauge.methods.base import fit_together
from shiftgauge.methods.neural.pnu import PNU, pnu_risk
from shiftgauge.methods.neural.source_only import SourceOnly
from shiftgauge.methods.problem import Problem


def domain(share, n=2000, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < share).astype(int)
    return (rng.normal(size=(n, 3)) + y[:, None]).astype(np.float32), y


def risk(positives, negatives, unlabelled, prior, eta, non_negative=False):
    y = torch.tensor([[1.0] * len(positives) + [0.0] * len(negatives)])
    arguments = (
        torch.tensor([positives + negatives]),
        torch.tensor([unlabelled]),
        y / y.mean(),
        (1 - y) / (1 - y.mean()),
    )
    return pnu_risk(*arguments, torch.tensor([prior]), torch.tensor([eta]), lambda z: softplus(-z), non_negative).item()


def mean_loss(scores, sign):
    return np.mean(np.log1p(np.exp(-sign * np.array(scores))))


@pytest.mark.parametrize("eta", [-1.0, -0.3, 0.0, 0.6, 1.0])
def test_every_eta_gives_the_supervised_risk_when_the_target_is_the_stated_mixture(eta):
    positives, negatives = [2.0, -0.5], [-1.0, 0.3, -2.0]
    expected = 4 / 7 * mean_loss(positives, 1) + 3 / 7 * mean_loss(negatives, -1)
    assert risk(positives, negatives, positives * 2 + negatives, 4 / 7, eta) == pytest.approx(expected, rel=1e-5)


def test_the_correction_descends_on_minus_a_negative_implied_risk_alone():
    positives, negatives, unlabelled = [4.0], [-3.0], [-2.0, 0.0]
    bracket = mean_loss(unlabelled, -1) - 0.5 * mean_loss(positives, -1)
    assert bracket < 0
    for non_negative, expected in ((False, 0.5 * mean_loss(positives, 1) + bracket), (True, -bracket)):
        value = risk(positives, negatives, unlabelled, 0.5, 1.0, non_negative)
        assert value == pytest.approx(expected, rel=1e-5)
        assert risk([3.0], [-4.0], [2.0, 0.0], 0.5, -1.0, non_negative) == pytest.approx(value)


@pytest.mark.parametrize("loss", ["logistic", "sigmoid"])
@pytest.mark.parametrize("share", [0.15, 0.8])
def test_it_finds_the_targets_prior_and_beats_the_source_model_when_only_the_shares_moved(share, loss):
    (X, y), (target, truth) = domain(1 - share), domain(share, seed=1)
    model = PNU(steps=150, loss=loss).fit(X, np.array(["no", "yes"])[y], target)
    assert model.prior_ == pytest.approx(share, abs=0.06)
    assert model.eta_ == (0.5 if share < 0.5 else -0.5)
    plain = SourceOnly(steps=150).fit(X, y).score(target, truth)
    assert model.score(target, np.array(["no", "yes"])[truth]) > plain + 0.1


def test_a_given_prior_is_used():
    (X, y), (target, _) = domain(0.5), domain(0.5, seed=1)
    low, high = (PNU(prior=prior, eta=0.0, steps=80).fit(X, y, target) for prior in (0.1, 0.9))
    assert low.predict(target).mean() < 0.3 < 0.7 < high.predict(target).mean()


def test_stacked_members_keep_their_own_priors():
    problems = [Problem(*domain(0.5, 400), 2, (3,), domain(share, 400, 1)[0]) for share in (0.2, 0.8)]
    stacked, alone = [PNU(steps=20), PNU(steps=20)], PNU(steps=20)
    fit_together(stacked, problems)
    fit_together([alone], problems[1:])
    rows = problems[1].target
    np.testing.assert_allclose(stacked[1].predict_proba(rows), alone.predict_proba(rows), atol=1e-3)


def test_labelled_target_rows_pull_the_model_their_way():
    (X, y), (target, _) = domain(0.5, 400), domain(0.5, 400, 1)
    far = target[:20] - np.float32([6, 0, 0])
    model = PNU(steps=100).fit(X, y, target, X_labelled=far, y_labelled=np.ones(20, int))
    assert model.predict(far).mean() > 0.9


@pytest.mark.parametrize(
    ("options", "classes", "message"),
    [
        ({}, 3, "two classes"),
        ({"prior": 1.0}, 2, "prior"),
        ({"eta": 2}, 2, "eta"),
        ({"loss": "hinge"}, 2, "loss"),
    ],
)
def test_bad_input_is_named(options, classes, message):
    X, _ = domain(0.5, 30)
    with pytest.raises(InputError, match=message):
        PNU(**options).fit(X, np.arange(30) % classes, X)
