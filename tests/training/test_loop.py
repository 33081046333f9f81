import copy

import numpy as np
import pytest
import torch
from torch import nn

import shiftgauge as sg
from shiftgauge.methods.base import fit_together
from shiftgauge.methods.neural.network import Classifier
from shiftgauge.methods.problem import Problem
from shiftgauge.training import stepper
from shiftgauge.training.batches import Part, Rows
from shiftgauge.training.layers import Linear
from shiftgauge.training.loop import Member, seeded, train
from shiftgauge.training.objective import Plan
from shiftgauge.training.stepper import Stepper
from tests import shifts

NETWORKS = ["SourceOnly", "VAT", "HDA", "DANN", "MCC", "InfoMax", "TriTraining", "PNU"]


def problem(seed, n):
    X, y, target, _ = shifts.drift(n, seed)
    return Problem(X, y, 2, (6,), target)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_stacked_member_matches_the_same_member_trained_alone(name, device):
    problems = [problem(seed, n) for seed, n in enumerate((30, 200, 90))]
    stacked = [getattr(sg.methods, name)(steps=20, seed=seed, device=device) for seed in range(3)]
    alone = copy.deepcopy(stacked[1])
    fit_together(stacked, problems)
    fit_together([alone], problems[1:2])
    rows = problems[1].target
    np.testing.assert_allclose(stacked[1].predict_proba(rows), alone.predict_proba(rows), atol=5e-3)
    assert np.abs(stacked[0].predict_proba(rows) - alone.predict_proba(rows)).max() > 0.02


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("name", ["SourceOnly", "VAT", "HDA"])
def test_a_compiled_stack_on_cuda_matches_one_that_is_not(name, monkeypatch):
    problems, answers = [problem(seed, 200) for seed in range(3)], []
    for least in (np.inf, 0):
        monkeypatch.setitem(stepper._COMPILE_FROM, "cuda", least)
        learners = [getattr(sg.methods, name)(steps=20, seed=seed, device="cuda") for seed in range(3)]
        fit_together(learners, problems)
        answers.append([learner.predict_proba(problems[0].target) for learner in learners])
    np.testing.assert_allclose(*answers, atol=5e-3)


def test_a_member_that_diverges_leaves_the_others_alone(device):
    def members(poisoned):
        made = []
        for seed in range(3):
            X, y, *_ = shifts.same(50, seed)
            with seeded(seed):
                objective = Classifier(Linear(6, 8), 8, 2)
            made.append(Member(objective, {"source": Rows.of(X * np.inf if seed == poisoned else X, y)}, seed))
        train(made, Plan(15, {"source": 16}), torch.device(device))
        return [member.objective.body.weight.detach().cpu() for member in made]

    sound, spoilt = members(None), members(1)
    assert spoilt[1].isnan().all()
    assert torch.equal(sound[0], spoilt[0])
    assert torch.equal(sound[2], spoilt[2])


@pytest.mark.parametrize("optimiser", ["sgd", "adamw", "amsgrad"])
def test_steps_match_torchs_own_optimisers(optimiser, device):
    X, y, *_ = shifts.same(32)
    plan = Plan(8, {"source": 32}, 0.05, 0.01, optimiser)
    ours = Classifier(Linear(6, 8), 8, 2).to(device)
    theirs = copy.deepcopy(ours)
    if optimiser == "sgd":
        reference = torch.optim.SGD(theirs.parameters(), momentum=0.9, nesterov=True, weight_decay=0.01)
    else:
        reference = torch.optim.AdamW(theirs.parameters(), weight_decay=0.01, amsgrad=optimiser == "amsgrad")
    batch = {"source": Part(*(torch.as_tensor(part, device=device)[None] for part in (X, y, 0 * y)))}
    step_once = Stepper(ours, 1, plan, torch.device(device))
    for step in range(plan.steps):
        step_once(batch, step)
        reference.param_groups[0]["lr"] = plan.rate(step)
        reference.zero_grad()
        theirs(batch, step).sum().backward()
        reference.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=1e-3)


def test_a_seed_repeats_and_the_callers_state_is_left_alone(device):
    X, y, target, _ = shifts.drift(100)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    runs = [sg.methods.VAT(steps=15, seed=s, device=device).fit(X, y, target).predict_proba(X) for s in (0, 0, 1)]
    np.testing.assert_array_equal(runs[0], runs[1])
    assert not np.allclose(runs[0], runs[2])
    assert torch.equal(state, torch.get_rng_state())
    assert torch.get_num_threads() == threads


def test_a_users_module_trains_in_turn_and_is_not_changed(device):
    X, y, target, truth = shifts.drift(65)
    module = nn.Sequential(nn.Linear(6, 16), nn.BatchNorm1d(16), nn.ReLU())
    before = copy.deepcopy(module.state_dict())
    model = sg.methods.HDA(network=module, steps=150, device=device).fit(X, y, target)
    assert model.score(target, truth) > 0.8
    torch.testing.assert_close(module.state_dict(), before)


def test_the_small_cnn_learns_pictures(device):
    from sklearn.datasets import load_digits

    digits = load_digits()
    X, y = digits.images[:, None], digits.target
    model = sg.methods.InfoMax(steps=60, device=device).fit(X[:900], y[:900], 5 + X[900:] / 2)
    assert model.score(5 + X[900:] / 2, y[900:]) > 0.75


def test_mixed_precision_keeps_the_gradient_of_weights_first_used_without_one(monkeypatch):
    monkeypatch.setattr("shiftgauge.training.stepper.has_bfloat16", lambda _: True)
    monkeypatch.setattr("shiftgauge.training.stepper._MIXED_PRECISION_FROM", 0)
    X, y, target, truth = shifts.same(100)
    model = sg.methods.VAT(steps=20, batch_size=16, device="cpu").fit(X, y, target)
    assert model.score(target, truth) > 0.85
