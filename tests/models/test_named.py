"""Models that the command line can name: MODULE:NAME and ONNX files."""

import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import shiftgauge as sg
from tests.command import result, run
from tests.tables import X_of, arrays, ask, table, three_classes, with_site

ASSESS = ["assess", "source.csv", "--target", "target.csv", "--label", "y", "--effort", "fast", "--model"]


@pytest.fixture(autouse=True)
def files(here, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    table(0).to_csv("source.csv", index=False)
    table(1).to_csv("target.csv", index=False)
    yield
    for name in ("serving", "app", "app.serving"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("name", ["app.serving:Rules.decide", "app/serving.py:Rules.decide"])
def test_a_model_is_imported_from_the_working_folder_and_its_printing_kept_apart(name):
    Path("app").mkdir()
    Path("app/serving.py").write_text(
        "print('loading')\nclass Rules:\n    def decide(rows):\n"
        "        print('hi')\n        return rows.x0 + rows.x1 > 0\n"
    )
    assert result(*ASSESS, name)["predictions"] == table(1).y.tolist()
    assert "would overwrite" in run(*ASSESS, name, "--report", "app/serving.py").err


@pytest.mark.parametrize(
    ("code", "name", "message"),
    [
        ("", "servng:model", "PYTHONPATH"),
        ("models = 1", "serving:model", "Did you mean 'models'"),
        ("import sys; sys.exit(1)", "serving:model", "Cannot import serving"),
        ("import sys; model = lambda rows: sys.exit(1)", "serving:model", "could not predict"),
        ("model = 3", "serving:model", "a function of rows"),
        ("", "model.pkl", "    model = joblib.load('model.pkl')\n    shiftgauge.assess("),
        ("", "model.onnx", "Cannot load model.onnx"),
        ("", "mdel.onnx", "Did you mean 'model.onnx'"),
    ],
)
def test_a_model_that_cannot_be_had_is_bad_input(code, name, message):
    for file in ("serving.py", "model.pkl", "model.onnx"):
        Path(file).write_text(code)
    done = run(*ASSESS, name, "--fail-if-harmful")
    assert done.status == 2 and message in done.err


@pytest.mark.parametrize("zipmap", [True, False])
def test_an_onnx_model_of_one_matrix(zipmap):
    rows = X_of(three_classes(2)).to_numpy(np.float32)
    model = LogisticRegression().fit(rows, three_classes(2).y)
    onnx.save(to_onnx(model, rows, options={"zipmap": zipmap}, target_opset=17), "model.onnx")
    asked = ask("model.onnx", three_classes(0), three_classes(1))
    np.testing.assert_allclose(asked.scores, model.predict_proba(X_of(three_classes(1)).to_numpy()), atol=1e-5)
    assert asked.probabilities and asked.predictions == model.predict(X_of(three_classes(1)).to_numpy()).tolist()


def test_an_onnx_model_with_an_input_for_each_column():
    train, source, target = (with_site(seed).rename(columns={"x0": "net pay"}) for seed in range(3))
    encode = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(X_of(train), train.y)
    onnx.save(
        to_onnx(
            model, X_of(train).astype(dict.fromkeys(["net pay", "x1", "x2", "x3"], "float32") | {"site": object})[:1]
        ),
        "model.onnx",
    )
    source.iloc[:, ::-1].to_csv("source.csv", index=False)
    target.to_csv("target.csv", index=False)
    assert result(*ASSESS, "model.onnx")["predictions"] == model.predict(X_of(target)).tolist()
    with pytest.raises(sg.InputError, match="inputs 'site'"):
        ask("model.onnx", source.drop(columns="site"), target)


@pytest.mark.parametrize("batch", [1, 16, "N"])
def test_an_onnx_network_of_logits_with_any_batch_size(batch):
    text = f"""<ir_version: 8, opset_import: ["": 15]> net (float[{batch}, 4] x) => (float[{batch}, 2] y)
        <float[4, 2] w = {{-1, 0, 0, 1, 0, 0, 0, 0}}> {{ y = MatMul(x, w) }}"""
    onnx.save(onnx.parser.parse_model(text), "model.onnx")
    (new, truth) = arrays(1)
    asked = ask("model.onnx", arrays(0), new)
    assert asked.predictions == truth.tolist()
    np.testing.assert_allclose(asked.scores[:, 1], 1 / (1 + np.exp(-new[:, 0] - new[:, 1])), atol=1e-6)


@pytest.mark.parametrize(("options", "proper"), [({"zipmap": "columns"}, True), ({"raw_scores": True}, False)])
def test_onnx_scores_in_other_layouts(options, proper):
    (X, y), (target, _) = arrays(0), arrays(1)
    model = LogisticRegression().fit(X, y)
    Path("model.onnx").write_bytes(to_onnx(model, X[:1], options=options, target_opset=15).SerializeToString())
    asked = ask("model.onnx", (X, y), target)
    expected = model.predict_proba(target)[:, 1] if proper else model.decision_function(target)
    np.testing.assert_allclose(asked.scores[:, 1], expected, atol=1e-5)
    assert asked.probabilities == proper
