"""Each method's formula against a closed form, a brute force or a peer library."""

import copy

import numpy as np
import pytest
import torch
from scipy.special import expit
from scipy.stats import entropy, kurtosis
from sklearn.metrics import log_loss
from torch import nn
from torch.nn import functional

import shiftgauge as sg
from shiftgauge.measures.critic import _Critic
from shiftgauge.measures.disagreement import disagreement_loss
from shiftgauge.methods.neural.dann import dann_loss
from shiftgauge.methods.neural.hda import adversarial_loss, nongaussianity
from shiftgauge.methods.neural.infomax import infomax_loss
from shiftgauge.methods.neural.mcc import mcc_loss
from shiftgauge.methods.neural.tri_training import candidates, overlap, pseudo_label_loss
from shiftgauge.methods.neural.vat import vat_loss
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.shallow.coral import coral_transform
from shiftgauge.methods.shallow.self_training import ridge
from shiftgauge.methods.shares import estimate_shares
from shiftgauge.training.batches import Part
from shiftgauge.training.layers import Linear, reverse_gradient
from shiftgauge.training.loop import seeded
from tests import shifts

LOGITS = torch.tensor(np.random.default_rng(0).normal(0, 2, (1, 12, 5)), dtype=torch.float32)


def test_coral_matches_skada_and_gives_the_targets_covariance():
    skada = pytest.importorskip("skada")
    rng = np.random.default_rng(0)
    X, target = (rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)) for _ in range(2))
    ours = X @ coral_transform(X, target, ridge=1e-9)
    np.testing.assert_allclose(np.cov(ours.T), np.cov(target.T), atol=1e-3)
    theirs = skada.CORALAdapter(reg=None).fit_transform(np.vstack([X, target]), sample_domain=np.repeat([1, -1], 300))
    np.testing.assert_allclose(ours - ours.mean(axis=0), theirs[:300] - theirs[:300].mean(axis=0), atol=1e-3)


def test_mcc_is_the_off_diagonal_mass_of_the_confusion_matrix():
    p = (LOGITS[0] / 2.5).softmax(-1).numpy()
    confusion = p.T @ np.diag(1 + np.exp(-entropy(p, axis=1))) @ p
    confusion /= confusion.sum(axis=1, keepdims=True)
    assert float(mcc_loss(LOGITS, 2.5)) == pytest.approx((confusion.sum() - confusion.trace()) / 5, abs=1e-4)


def test_infomax_is_mean_entropy_plus_the_divergence_from_the_shares():
    p, shares = LOGITS.softmax(-1), torch.tensor([[0.1, 0.2, 0.3, 0.2, 0.2]])
    expected = entropy(p[0], axis=1).mean() + entropy(p[0].mean(0), shares[0])
    assert float(infomax_loss(p, shares)) == pytest.approx(expected, abs=1e-3)


def test_vat_steps_along_a_linear_models_weights():
    w, x = torch.tensor([3.0, -4.0]), torch.zeros(1, 7, 2)
    loss = vat_loss(lambda rows: torch.stack([0 * rows[..., 0], rows @ w], -1), x, torch.tensor([0.2]))
    moved = 1 / (1 + np.exp(-0.2 * 5))
    assert float(loss) == pytest.approx(entropy([0.5, 0.5], [moved, 1 - moved]), rel=1e-3)


def test_nongaussianity_is_excess_kurtosis_with_the_sample_deviation():
    expected = np.abs(kurtosis(LOGITS[0].numpy(), axis=1)).mean() * (4 / 5) ** 2
    assert float(nongaussianity(LOGITS)) == pytest.approx(expected, rel=1e-4)


def test_the_adversary_weighs_rows_by_certainty_within_each_domain():
    adversary, domain = nn.Linear(5, 1), torch.tensor([[0] * 8 + [1] * 4])
    p = LOGITS[0].softmax(-1)
    source = adversary(p)[:, 0].sigmoid().detach().numpy()
    weights = np.exp(-entropy(p, axis=1))
    expected = np.average(-np.log(source[:8]), weights=weights[:8]) + np.average(
        -np.log1p(-source[8:]), weights=weights[8:]
    )
    assert adversarial_loss(adversary, LOGITS, domain, [8, 4], torch.tensor(1.0)).item() == pytest.approx(
        expected, 1e-3
    )


def test_danns_adversary_descends_on_the_domain_loss_and_the_features_climb_it():
    adversary, features = nn.Linear(5, 1), LOGITS.clone().requires_grad_()
    loss = dann_loss(adversary, features[:, :8], features[:, 8:], torch.tensor(0.3))
    loss.backward()
    z, w = LOGITS[0].numpy(), adversary.weight.detach().numpy()[0]
    is_source, weights = np.arange(12) < 8, np.repeat([1 / 16, 1 / 8], [8, 4])
    p = expit(z @ w + adversary.bias.item())
    assert loss.item() == pytest.approx(log_loss(is_source, p, sample_weight=weights), rel=1e-4)
    slopes = weights * (p - is_source)
    np.testing.assert_allclose(adversary.weight.grad[0], slopes @ z, atol=1e-5)
    np.testing.assert_allclose(features.grad[0], -0.3 * np.outer(slopes, w), atol=1e-6)


@pytest.mark.parametrize("range_trains_body", [True, False])
def test_hdas_whole_loss_and_gradients_are_those_of_its_formula(range_trains_body):
    y, zeros = torch.arange(8)[None] % 3, torch.zeros(1, 12, dtype=torch.int64)
    method = sg.methods.HDA(warm_up=1000, range_trains_body=range_trains_body)
    with seeded(0):
        ours = method._objective(Linear(5, 6), 6, Problem(LOGITS[0].numpy(), y[0].numpy(), 3, (5,)), {}).eval()
    theirs = copy.deepcopy(ours)
    batch = {"source": Part(LOGITS[:, :8], y, zeros[:, :8]), "target": Part(LOGITS[:, 8:], zeros[:, 8:], zeros[:, 8:])}
    (loss := ours(batch, torch.tensor(700.0))).backward()

    def flipped(x):
        x = x.clone()
        x.register_hook(lambda gradient: -(2 / (1 + np.exp(-0.7)) - 1) * gradient)
        return x

    z = theirs.body(LOGITS)
    g = (theirs.head(z) - sum(h(z) for h in theirs.heuristics))[0]
    p = g.softmax(1)
    w = torch.exp(-flipped(-(p * (p + 1e-5).log()).sum(1)))
    w = torch.cat([part / part.sum().item() for part in w.split([8, 4])])
    scores, is_source = theirs.adversary(flipped(p)[None]).flatten(), (torch.arange(12) < 8).float()
    adversarial = (w * functional.binary_cross_entropy_with_logits(scores, is_source, reduction="none")).sum() / 2
    size = sum(h(z if range_trains_body else z.detach()) for h in theirs.heuristics).abs().mean()
    (expected := functional.cross_entropy(g[:8], y[0]) + adversarial + size).backward()
    assert loss.item() == pytest.approx(expected.item(), rel=1e-5)
    torch.testing.assert_close(*([weight.grad for weight in each.parameters()] for each in (ours, theirs)))


def test_tri_trainings_terms_are_the_overlap_and_cross_entropy_on_the_guessed_rows():
    first, second = LOGITS[:, :6], LOGITS[:, 6:]
    pairs = sum(abs(float(a @ b)) for a in first[0] for b in second[0])
    assert overlap(first, second).item() == pytest.approx(pairs / 6, rel=1e-5)
    guesses = torch.arange(12) % 6 - 1
    expected = functional.cross_entropy(LOGITS[0], guesses, ignore_index=-1)
    assert pseudo_label_loss(LOGITS, guesses[None]).item() == pytest.approx(expected.item())
    assert pseudo_label_loss(LOGITS, torch.full((1, 12), -1)).item() == 0


def test_tri_training_takes_the_published_number_of_candidates():
    assert [candidates(k, 73_257) for k in (0, 1, 9, 10)] == [5000, 7325, 36_628, 40_000]
    assert candidates(0, 800) == 800


def test_a_linear_critics_loss_is_its_mean_difference_and_the_penalty_on_its_length():
    critic = _Critic(nn.Identity(), 5, steps=20)
    w = critic.head[0].weight.detach().numpy().ravel()
    batch = {name: Part(x, None, None) for name, x in zip(("source", "target"), LOGITS.chunk(2, 1), strict=True)}
    gap = (LOGITS[0, 6:].mean(0) - LOGITS[0, :6].mean(0)).numpy() @ w
    assert critic(batch, torch.tensor(1e3)).item() == pytest.approx(gap + 10 * (np.linalg.norm(w) - 1) ** 2, abs=1e-4)


def test_dis2s_loss_sets_the_models_answer_against_the_mean_of_the_others():
    rows = [(row, k % 5) for k, row in enumerate(LOGITS[0].numpy())]
    expected = np.mean([np.log1p(np.exp(row[k] - np.delete(row, k).mean())) for row, k in rows])
    assert disagreement_loss(LOGITS, torch.arange(12)[None] % 5).item() == pytest.approx(expected, rel=1e-5)


def test_a_reversed_gradient():
    x = torch.tensor([2.0], requires_grad=True)
    (3 * reverse_gradient(x, 0.5)).backward()
    assert (reverse_gradient(x, 0.5).item(), x.grad.item()) == (2.0, -1.5)


@pytest.mark.parametrize("setting", ["single", "several", "labelled"])
def test_hda_starts_opposed_and_shrinks_its_heuristic(setting):
    X, y, target, truth = shifts.drift(shares=(0.25,) * 4)
    more = {
        "single": {},
        "several": {"sample_domain": np.arange(len(y)) % 3},
        "labelled": {"X_labelled": target[:12], "y_labelled": truth[:12]},
    }[setting]
    history, unshrunk = (
        sg.methods.HDA(steps=200, nongaussianity_weight=0.1, range_weight=weight).fit(X, y, target, **more).history_
        for weight in (1.0, 0.0)
    )
    assert history["cosine"][0] < -0.99
    assert history["heuristic_loss"][-1] < unshrunk["heuristic_loss"][-1] / 2
    assert {len(series) for series in history.values()} == {11}


def test_tri_training_records_phd_and_guesses_more_each_round():
    history = sg.methods.TriTraining(steps=200).fit(*shifts.drift()[:3]).history_
    assert history["phd"][-1] < 0.1
    assert history["guessed"][0] == 0 < history["guessed"][6] < history["guessed"][-1]


def test_ridges_held_out_scores_equal_refitting():
    rng = np.random.default_rng(0)
    X, Y, weights = rng.normal(size=(15, 4)), rng.normal(size=(15, 2)), rng.uniform(1, 2, 15)
    refitted = [X[i] @ ridge(*(np.delete(a, i, 0) for a in (X, Y, weights)), np.eye(4))[0] for i in range(15)]
    np.testing.assert_allclose(ridge(X, Y, weights, np.eye(4))[1], refitted)


def test_class_shares_are_found_despite_a_drifting_column():
    rng = np.random.default_rng(0)
    (X, y), (target, _) = (shifts.blobs(rng, 3000, shares, width=12) for shares in ((0.6, 0.4), (0.2, 0.8)))
    target[:, 0] += 3
    np.testing.assert_allclose(estimate_shares(X, y, target, 2).target, [0.2, 0.8], atol=0.05)
