"""Whatever the caller has set works, gives the same result, and is left as it was."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest
import sklearn
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import shiftgauge as sg
from shiftgauge.core import libraries
from tests.tables import FAST, X_of, arrays, table

SOURCE, TARGET = table(0), table(1)


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


def state():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
    modes = torch.is_grad_enabled(), torch.is_inference_mode_enabled(), torch.is_autocast_enabled("cpu")
    random = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
    return torch.get_default_dtype(), torch.get_num_threads(), modes, random, pools, np.geterr(), list(warnings.filters)


def figures(folder):
    model = sg.adapt(SOURCE, TARGET, label="y", method="dann", out=folder, **FAST)
    result = sg.assess(SOURCE, TARGET, label="y", partner="vat", **FAST)
    distance = sg.measures.wasserstein(arrays(0)[0], arrays(1)[0], critic="mlp", steps=5)
    return [
        *model.predict_proba(TARGET)[:, 1],
        *sg.load(folder).predict_proba(TARGET)[:, 1],
        result.phd.value,
        float(distance),
    ]


@pytest.mark.parametrize(
    "setting",
    [
        lambda: default_dtype(torch.float64),
        lambda: default_dtype(torch.bfloat16),
        torch.inference_mode,
        torch.no_grad,
        lambda: torch.autocast("cpu"),
        lambda: np.errstate(under="raise", divide="raise"),
        lambda: sklearn.config_context(transform_output="pandas"),
    ],
    ids=["float64", "bfloat16", "inference", "no_grad", "autocast", "errstate", "pandas output"],
)
@pytest.mark.usefixtures("brief")
def test_the_callers_settings(setting, tmp_path):
    expected = figures(tmp_path / "model")
    with setting():
        before = state()
        np.testing.assert_allclose(figures(tmp_path / "model"), expected, atol=1e-6)
        assert state() == before


@pytest.mark.usefixtures("brief")
def test_a_network_and_an_encoder_made_under_float64(picture_encoder):
    with default_dtype(torch.float64), torch.inference_mode():
        own = sg.adapt(SOURCE, TARGET, label="y", method="dann", network=torch.nn.Linear(4, 8), **FAST)
        tuned = sg.adapt("day", "night", encoder=picture_encoder, fine_tune=True, method="infomax", **FAST)
        assert np.isfinite(own.predict_proba(TARGET)).all() and tuned.predict_proba("night").shape == (20, 2)


def test_calls_in_several_threads_give_what_each_gives_alone():
    def probabilities(seed):
        return sg.adapt(SOURCE, TARGET, label="y", method="dann", seed=seed, **FAST).predict_proba(TARGET)

    alone = [probabilities(seed) for seed in (0, 1, 0)]
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = state()
        np.testing.assert_allclose(list(pool.map(probabilities, (0, 1, 0))), alone, atol=1e-6)
        assert state() == before


@pytest.mark.parametrize("platform", ["darwin", "linux"])
@pytest.mark.usefixtures("brief")
def test_on_macos_torch_and_lightgbm_keep_to_one_thread(platform, monkeypatch):
    seen, predict, train = set(), lightgbm.Booster.predict, lightgbm.train
    users = lightgbm.LGBMClassifier(n_estimators=3, n_jobs=2, verbose=-1).fit(X_of(SOURCE), SOURCE.y)

    def watched_predict(*arguments, **options):
        seen.add(("predict", options.get("num_threads") == 1))
        return predict(*arguments, **options)

    def watched_train(settings, *arguments):
        seen.add(("train", settings["num_threads"] == 1))
        return train(settings, *arguments)

    monkeypatch.setattr(lightgbm.Booster, "predict", watched_predict)
    monkeypatch.setattr(lightgbm, "train", watched_train)
    monkeypatch.setattr("shiftgauge.methods.shallow.trees._THREADED_CELLS", 0)
    monkeypatch.setattr(libraries, "sys", SimpleNamespace(platform=platform, modules=sys.modules))
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        sg.assess(SOURCE, TARGET, label="y", model=users, **FAST)
        with libraries.torch_turn():
            seen.add(("torch", torch.get_num_threads() == 1))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert seen == {(what, platform == "darwin") for what in ("predict", "train", "torch")}


def test_on_macos_one_library_alone_keeps_its_threads(monkeypatch):
    monkeypatch.setattr(libraries, "sys", SimpleNamespace(platform="darwin", modules={"lightgbm": lightgbm}))
    with libraries.lightgbm_threads() as threads:
        assert threads == 0


def test_a_pipeline_that_relies_on_the_callers_scikit_learn_settings():
    with sklearn.config_context(transform_output="pandas"):
        total = FunctionTransformer(lambda rows: (rows.x0 + rows.x1).to_frame("total"))
        model = make_pipeline(StandardScaler(), total, LogisticRegression()).fit(X_of(SOURCE), SOURCE.y)
        result = sg.assess(table(2), TARGET, label="y", model=model, **FAST)
        assert result.predictions.tolist() == model.predict(X_of(TARGET)).tolist()


def test_the_first_use_leaves_pythons_generator_alone():
    code = "import random, shiftgauge; was = random.getstate(); shiftgauge.adapt; print(random.getstate() == was)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "True\n"
