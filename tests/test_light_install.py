"""Without torch, tables give the same answers in every command, and whatever needs it names the extra."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import shiftgauge as sg
from shiftgauge.methods.neural.network import scorer_of
from shiftgauge.training.layers import freeze_statistics
from shiftgauge.training.networks import Architecture, head
from tests import shifts
from tests.command import run

pytestmark = pytest.mark.usefixtures("here")
# Runs commands in a process from which torch is hidden, as if it were not installed.
WITHOUT_TORCH = """
import importlib.machinery as machinery, json, sys
find = machinery.PathFinder.find_spec
machinery.PathFinder.find_spec = lambda name, *rest, **more: None if name == "torch" else find(name, *rest, **more)
from tests.command import run
print(json.dumps([run(*arguments) for arguments in json.load(sys.stdin)]))
"""


def without_torch(commands):
    script = f"import sys; sys.path.insert(0, {str(Path(__file__).parent.parent)!r})" + WITHOUT_TORCH
    done = subprocess.run([sys.executable, "-c", script], input=json.dumps(commands), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [tuple(each) for each in json.loads(done.stdout)]


@pytest.fixture
def data():
    source, target, _ = shifts.frames(*shifts.drift(150))
    source.to_csv("source.csv", index=False)
    source.assign(y=source.iloc[:, 0] * 2 + source.iloc[:, 1]).to_csv("numbers.csv", index=False)
    target.to_csv("target.csv", index=False)
    return ["--target", "target.csv", "--label", "y", "--effort", "fast", "--json"]


def test_tables_give_the_same_answers(data):
    commands = [
        each
        for source in ("source.csv", "numbers.csv")
        for each in (
            ["assess", source, *data, "--report", "report.html"],
            ["monitor", source, *data, "--every", "75"],
            ["rank", source, *data],
            ["adapt", source, *data, "--out", "model", "--report", "report.html"],
            ["adapt", source, *data, "--out", "other", "--method", "coral"],
            ["compare", source, *data, "--model", "a=model", "--model", "b=other"],
            ["export", "model", "--out", "model.onnx", "--json"],
        )
    ]
    commands += [["rank", "source.csv", *data, "--measure", name] for name in ("d_h", "wasserstein")]
    light = without_torch(commands)
    assert [status for status, *_ in light] == [0] * len(commands), light
    assert [out for _, out, _ in light] == [run(*each).out for each in commands]


def test_a_stored_dense_network_predicts_and_exports(data):
    model = sg.adapt("source.csv", "target.csv", label="y", method="hda", effort="fast", quiet=True, out="model")
    model.predict_to_file("target.csv", "with.csv")
    commands = [["predict", "model", "target.csv", "--out", "without.csv"], ["export", "model", "--out", "model.onnx"]]
    assert [status for status, *_ in without_torch(commands)] == [0, 0]
    assert Path("without.csv").read_text() == Path("with.csv").read_text()


def test_what_needs_torch_names_the_extra(data):
    rng = np.random.default_rng(0)
    np.savez("pixels.npz", X=rng.random((60, 8, 8)), y=np.arange(60) % 2)
    commands = [
        ["adapt", "source.csv", *data, "--out", "model", "--method", "hda"],
        ["adapt", "numbers.csv", *data, "--out", "model", "--method", "dann"],
        ["assess", "source.csv", *data, "--partner", "vat"],
        ["assess", "source.csv", *data, "--device", "cuda"],
        ["assess", "pixels.npz", "--target", "pixels.npz"],
    ]
    for status, _, err in without_torch(commands):
        assert status == 2 and 'pip install ".[torch]"' in err, err


@pytest.mark.parametrize(
    ("name", "options"),
    [("mlp", {}), ("mlp", {"hidden": [5] * 4, "batch_norm": True, "slope": 0.3}), ("pnu_mlp", {}), ("vat_mlp", {})],
)
def test_dense_layers_give_what_torch_does(name, options):
    torch.manual_seed(0)
    architecture, X = Architecture(name, options), torch.randn(1, 40, 2, 3)
    body, width = architecture.build((2, 3))
    module = torch.nn.Sequential(body, head(width, 3, (4,)))
    for parameter in module.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    freeze_statistics(module, [X])
    found = scorer_of(architecture, (2, 3), (4,), module)(X[0].flatten(1).numpy())
    np.testing.assert_allclose(found, module(X)[0].detach(), rtol=1e-4, atol=1e-5)
