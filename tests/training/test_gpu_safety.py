"""What a GPU can do wrong, met without one: on the meta device, and with injected errors."""

import copy
import gc
from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch import nn

import shiftgauge as sg
from shiftgauge.core import devices, notes
from shiftgauge.core.errors import InputError, ShiftgaugeWarning
from shiftgauge.methods.base import fit_together
from shiftgauge.methods.neural.network import _Fit
from shiftgauge.methods.problem import Problem
from shiftgauge.training import stepper
from shiftgauge.training.batches import Part, Stream
from shiftgauge.training.layers import stack
from shiftgauge.training.replay import Replay
from tests import shifts
from tests.training.test_loop import NETWORKS, problem

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
META = torch.device("meta")


def answers(name="SourceOnly", members=3, **options):
    learners = [
        getattr(sg.methods, name)(seed=seed, **{"steps": 20, "device": "cpu"} | options) for seed in range(members)
    ]
    fit_together(learners, [problem(seed, 100) for seed in range(members)])
    return np.array([learner.predict_proba(problem(0, 100).target) for learner in learners])


@pytest.mark.parametrize("shape", [(64,), (1, 8, 8)])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_loss_keeps_to_its_device_and_reads_no_value(name, shape, monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # The meta device has none.
    X, y, target, _ = shifts.same(30, width=64)
    fits = [_Fit(getattr(sg.methods, name)(), Problem(X, y, 2, shape, target, labelled=(X, y))) for _ in range(2)]
    objective = stack([fit.objective for fit in fits]).to(META).train()
    streams = [Stream(key, [fit.member.data[key] for fit in fits], [0, 1], META) for key in fits[0].member.data]
    loss = objective({stream.name: next(stream.parts(0, 1, 4)) for stream in streams}, torch.ones((), device=META))
    loss.sum().backward()
    assert (loss.shape, loss.device) == ((2,), META)
    assert {weight.grad.device for weight in objective.parameters()} == {META}


@pytest.fixture
def listed(monkeypatch):
    """PyTorch lists one GPU, and this stands for the trial step on it."""
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_trial_step", trial := Mock())
    return trial


def test_auto_takes_a_gpu_only_after_a_trial_step(listed):
    assert devices.resolve("auto").type == "cuda"
    listed.side_effect = RuntimeError("CUDA error: no kernel image is available\nCompile with more flags.")
    with pytest.warns(ShiftgaugeWarning, match=r"no kernel image is available\), so the CPU is used"):
        assert devices.resolve("auto").type == "cpu"
    with pytest.raises(InputError, match=r"no kernel image.*--device cpu"):
        devices.resolve("cuda")
    assert devices.resolve("cpu").type == "cpu" and listed.call_count == 3


def test_the_trial_step_runs_whatever_the_callers_mode(device):
    state = torch.get_rng_state()
    with torch.inference_mode():
        devices._trial_step.__wrapped__(torch.device(device))
    assert torch.equal(state, torch.get_rng_state())


def test_a_failed_compilation_gives_the_eager_result(monkeypatch):
    expected = answers("VAT")
    monkeypatch.setitem(stepper._COMPILE_FROM, "cpu", 0)
    monkeypatch.setattr(torch, "compile", lambda *_, **__: Mock(side_effect=OSError("no C compiler")))
    with pytest.warns(ShiftgaugeWarning, match=r"could not be compiled \(no C compiler\)"):
        np.testing.assert_array_equal(answers("VAT"), expected)


@pytest.mark.parametrize("fails", [False, True])
def test_a_capture_uses_a_stream_of_the_chosen_device_and_may_fail(fails, monkeypatch):
    captured_on, graph, chosen = [], Mock(), torch.device("cuda:1")

    @contextmanager
    def capture(_, stream):
        captured_on.append(stream.device)
        if fails and len(captured_on) == 1:
            raise RuntimeError("operation not permitted when stream is capturing")
        yield

    fakes = {"Stream": lambda device: Mock(device=device), "current_stream": Mock(), "stream": nullcontext}
    for name, fake in (fakes | {"CUDAGraph": lambda: graph, "graph": capture}).items():
        monkeypatch.setattr(torch.cuda, name, fake)
    replay, descend = Replay(chosen), Mock(side_effect=lambda batch: batch["source"].x)
    with notes.collect() as log:
        losses = [float(replay(descend, {"source": Part(*torch.full((3, 1), step))})) for step in range(7)]
    assert losses == list(range(7))
    assert set(captured_on) == {chosen}
    assert (descend.call_count, graph.replay.call_count, len(log.warnings)) == ((7, 0, 1) if fails else (4, 4, 0))


def run_out(monkeypatch, most):
    """Stacks of more members than ``most`` run out of memory halfway. Returns the sizes tried."""
    sizes, step_once = [], stepper.Stepper.__call__

    def limited(self, batch, step):
        members = len(batch["source"].y)
        sizes.extend([members] * (step == 0))
        if members > most and step == 10:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return step_once(self, batch, step)

    monkeypatch.setattr(stepper.Stepper, "__call__", limited)
    return sizes


@pytest.mark.parametrize(("name", "options"), [("HDA", {}), ("TriTraining", {"confidence": 0.0})])
def test_running_out_of_memory_halves_the_stack_and_changes_no_member(name, options, device, monkeypatch):
    expected = answers(name, 5, device=device, **options)
    sizes = run_out(monkeypatch, most=2)
    np.testing.assert_allclose(answers(name, 5, device=device, **options), expected, atol=5e-3)
    assert sizes == [5, 2, 2, 1]


def test_running_out_of_memory_for_one_network_gives_advice(monkeypatch):
    sizes = run_out(monkeypatch, most=0)
    with pytest.raises(InputError, match=r"ran out of memory.*--device cpu"):
        answers(members=4)
    assert sizes == [4, 2, 1]


def test_a_lent_module_comes_back_when_memory_runs_out():
    module = Mock()
    with pytest.raises(InputError, match="ran out of memory"), devices.lent(module, torch.device("cuda")):
        raise torch.OutOfMemoryError
    assert [call[0] for call in module.method_calls] == ["to", "cpu"]


def test_a_fitted_network_stays_on_the_cpu_while_a_copy_answers(monkeypatch):
    X, y, *_ = shifts.same(30)
    model, lent = sg.methods.SourceOnly(network=nn.Linear(6, 4), steps=3).fit(X, y), Mock(return_value=nullcontext())
    kept = model._predictor.scorer.module
    before = copy.deepcopy(kept.state_dict())
    monkeypatch.setattr(devices, "resolve", lambda _: META)
    monkeypatch.setattr(devices, "lent", lent)
    monkeypatch.setattr("shiftgauge.training.batches.chunks", lambda x, _: [torch.as_tensor(x)[None]])
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    model.predict(X)
    module, device = lent.call_args.args
    assert module is not kept and device == META
    torch.testing.assert_close(module.state_dict(), before)


@needs_cuda
def test_fitted_networks_hold_no_cuda_memory():
    X, y, target, _ = shifts.same(50)
    models = [sg.methods.HDA(network=net, steps=8, device="cuda").fit(X, y, target) for net in ("mlp", nn.Linear(6, 4))]
    for model in models:
        model.predict(target)
    gc.collect()
    held = torch.cuda.memory_allocated()
    del models, model
    gc.collect()
    assert torch.cuda.memory_allocated() == held


@needs_cuda
def test_training_goes_on_after_cuda_refuses_a_capture(monkeypatch):
    expected, gradients = answers("VAT", device="cuda"), stepper.Stepper._gradients
    with monkeypatch.context() as patch, pytest.warns(ShiftgaugeWarning, match="could not be captured"):
        patch.setattr(stepper.Stepper, "_gradients", lambda self, batch: gradients(self, batch) + 0 * self.step.item())
        np.testing.assert_allclose(answers("VAT", device="cuda"), expected, atol=0.05)
    np.testing.assert_allclose(answers("VAT", device="cuda"), expected, atol=5e-3)
