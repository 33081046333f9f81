"""An exported file predicts as its model does."""

import copy
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

import shiftgauge as sg
from shiftgauge.core import libraries
from shiftgauge.data.encode.schema import Column, Schema
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.encoders.frozen import Encoder
from shiftgauge.methods.neural.network import scorer_of
from shiftgauge.methods.predictors import Affine, Clouds, Ensemble, Kernel, Net, Predictor
from shiftgauge.methods.scaling import fit_basis, fit_scaler, projected_mean
from shiftgauge.methods.shallow.trees import fit_forest
from shiftgauge.methods.transform import ColumnTransform
from shiftgauge.storage.model.export.file import export_model
from shiftgauge.storage.records.schema import load_encoder
from shiftgauge.tasks.classification.mixture import ClassMixture
from shiftgauge.tasks.regression.mixture import NumberComponent
from shiftgauge.training.layers import freeze_statistics
from shiftgauge.training.networks import Architecture, head
from tests.command import result, run
from tests.storage.exported import opened, served
from tests.tables import FAST, X_of, reviews, with_site

HERE = Path(__file__).parent
pytestmark = pytest.mark.usefixtures("here", "brief")


def orders(seed, rows=300):
    """Columns of every kind, with gaps."""
    rng = np.random.default_rng(seed)
    frame = with_site(seed, rows, ("North Side", "south", "west")).assign(
        amount=rng.lognormal(0, 2, rows),
        meter=1.7e9 + rng.random(rows) * 50,
        count=rng.integers(0, 5, rows),
        day=(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D")).strftime("%Y-%m-%d"),
    )
    total = frame.x0 + np.log(frame.amount) / 2 + (frame.meter - 1.7e9) / 25 + (frame.site == "south") + frame["count"]
    return X_of(frame).mask(rng.random((rows, frame.shape[1] - 1)) < 0.05).assign(y=total)


def graded(frame):
    return frame.assign(y=np.array(["low", "mid", "top"])[np.digitize(frame.y, [2.5, 4])])


NEW = X_of(orders(2, 1000)).replace({"west": "never seen"})


def exported(schema, ensemble):
    export_model("model.onnx", schema, ensemble)
    return opened(Path("model.onnx"))


def assert_agrees(model, rows, fed=None):
    model.export("model.onnx")
    session, fed = opened(Path("model.onnx")), rows if fed is None else fed
    labels, chances = served(session, fed)
    np.testing.assert_allclose(chances, model.predict_proba(rows), atol=1e-4)
    assert labels.tolist() == model.predict(rows).tolist()
    for count in (0, 1):
        assert [part.shape for part in served(session, fed[:count])] == [(count,), (count, chances.shape[1])]
    return session


def network(name, shape, X, classes=3, **options):
    """An untrained one, whose predicts differ from row to row."""
    torch.manual_seed(0)
    architecture = Architecture(name, options)
    body, width = architecture.build(shape)
    module = torch.nn.Sequential(body, head(width, classes, (8,)))
    freeze_statistics(module, [torch.tensor(X[:20]).reshape(1, -1, *shape)])
    module[1][-1].weight.data *= 10
    return scorer_of(architecture, shape, (8,), module)


def predictors(X, y):
    """One of each scorer; the trees twice, under two scalers."""
    rng, scaler, offset = np.random.default_rng(0), fit_scaler(X), np.array([0, 0.3, -0.2], np.float32)
    basis = fit_basis([(scaler, X)], 5)
    narrow = replace(scaler, basis=basis, origin=projected_mean(scaler, basis, X))
    forest, marks = fit_forest(scaler(X), y, 3, None, 45, 0), narrow(X[:20])
    clouds = Clouds(np.eye(5)[:, :4], *(rng.normal(size=s) for s in ((3, 4, 4), (3, 4), 3)), np.array(3.0))
    return (
        Predictor(scaler, forest, offset),
        Predictor(replace(scaler, gain=scaler.gain * 1.3), forest, offset, 0.1),
        Predictor(scaler, Affine(rng.normal(size=(X.shape[1], 3)), rng.normal(size=3)), offset, 2.0),
        Predictor(narrow, clouds, offset),
        Predictor(narrow, Kernel(marks.astype(float), np.array(0.2), rng.normal(size=(20, 3))), offset),
        Predictor(narrow, network("mlp", (5,), marks, batch_norm=True, slope=0.1), offset),
    )


@pytest.mark.parametrize("method", ["source_only", "coral", "self_training", "tri_training", sg.methods.Trees()])
def test_a_table_with_gaps_and_unseen_categories(method):
    sg.adapt(graded(orders(0)), X_of(orders(1)), label="y", method=method, out="model", **FAST)
    session = assert_agrees(sg.load("model"), NEW)
    assert [each.name for each in session.get_inputs()] == list(NEW)
    assert [each.name for each in session.get_outputs()] == ["label", "probabilities"]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["low", "mid", "top"]


@pytest.mark.parametrize("version", [1, 2])
def test_models_that_earlier_versions_saved(version):
    model, rows = sg.load(HERE / f"model_v{version}"), pd.read_csv(HERE / f"model_v{version}_answers.csv")
    vectors = {each.name: rows[each.name].map(json.loads) for each in model._schema.columns if each.kind == "block"}
    assert_agrees(model, rows.assign(**vectors))


def test_a_blend_decides_by_its_gains():
    source, rng = graded(orders(0)), np.random.default_rng(0)
    schema = sg.adapt(source, NEW, label="y", method=sg.methods.Linear(), **FAST)._schema
    members = predictors(encode_all(schema, source), np.unique(source.y, return_inverse=True)[1])
    weights, gains = rng.random((3, 6)) * (rng.random((3, 6)) < 0.8), np.diag([1.0, 3.0, 1.0]) - 0.2
    blend = ClassMixture(members, weights / 3, rng.normal(size=(3, 3)), np.array([0.5, 0.3, 0.2]), gains)
    (labels, chances), expected = served(exported(schema, blend), NEW), blend(encode_all(schema, NEW))
    np.testing.assert_allclose(chances, expected, atol=1e-4)
    assert labels.tolist() == schema.classes[(expected @ gains).argmax(axis=1)].tolist()
    assert labels.tolist() != schema.classes[expected.argmax(axis=1)].tolist()


@pytest.mark.parametrize("kept", [None, tuple(range(1, 60, 2))])
def test_sparse_rows(kept):
    rng = np.random.default_rng(0)
    rows = rng.random((200, 60)) * (rng.random((200, 60)) < 0.2)
    rows[0], rows[1, :4] = 0, [np.nan, np.nan, np.inf, np.inf]
    block = Column("features", "block", slice(0, 30 if kept else 60))
    schema = Schema(np.arange(3), None, (block,), form="sparse", kept=kept)
    members = predictors(
        encode_all(schema, sparse.csr_matrix(rows)), np.digitize(rows[:, 5:25].sum(axis=1), [1.5, 2.5])
    )
    assert_agrees(sg.Model(schema, Ensemble(members, (1 / 6,) * 6)), sparse.csr_matrix(rows), rows)


@pytest.mark.parametrize("shape", [(12,), (4, 3)])
def test_arrays_and_windows(shape):
    X = np.random.default_rng(0).normal(size=(300, *shape))
    y = X.reshape(300, -1)[:, 0] > 0
    X[:, 0] += 1e9 * (len(shape) == 1)
    model = sg.adapt((X[:200], y[:200]), X[200:], method=sg.methods.Trees(), **FAST)
    X[:5, 1], X[5:9, 0] = np.nan, np.inf
    assert_agrees(model, X)


@pytest.mark.parametrize(("name", "shape"), [("small_cnn", (3, 20, 30)), ("small_cnn", (1, 8, 8)), ("cnn", (1, 9, 40))])
def test_pixels(name, shape):
    pictures = np.random.default_rng(0).integers(0, 256, (6, *shape), np.uint8)
    schema = Schema(np.arange(3), None, (Column("pixels", "block", slice(0, pictures[0].size)),), shape, "dense", 255.0)
    scaler = fit_scaler(X := encode_all(schema, pictures), pixels=True)
    predictor = Predictor(scaler, network(name, shape, scaler(X)), np.zeros(3))
    assert_agrees(sg.Model(schema, Ensemble((predictor,), (1.0,))), pictures)


def test_features_at_a_threshold_and_gaps_fall_on_lightgbms_side():
    rng = np.random.default_rng(0)
    X = (1 + rng.integers(0, 12, (600, 2)) * np.finfo(np.float32).eps).astype(np.float32)  # Neighbours in float32.
    y = np.unique(X[:, 0], return_inverse=True)[1] % 2
    X[::7, 0] = np.nan
    schema = Schema(np.arange(2), None, (Column("features", "block", slice(0, 2)),), form="dense")
    predictor = Predictor(None, fit_forest(X, y, 2, None, 60, 0), np.zeros(2))
    X[::5, 1] = np.nan
    assert_agrees(sg.Model(schema, Ensemble((predictor,), (1.0,))), X)


def test_trees_without_a_split():
    X = np.zeros((40, 2), np.float32)
    schema = Schema(np.arange(2), None, (Column("features", "block", slice(0, 2)),), form="dense")
    predictor = Predictor(None, fit_forest(X, np.arange(40) < 10, 2, None, 9, 0), np.zeros(2))
    assert_agrees(sg.Model(schema, Ensemble((predictor,), (1.0,))), X)


@pytest.mark.parametrize("classes", [[False, True], [3, 2**60], [0.5, 1.0], ["né", "sí"]])
def test_labels_keep_their_type(trained, classes):
    model = sg.Model(replace(trained._schema, classes=np.array(classes)), trained._ensemble)
    labels = served(assert_agrees(model, with_site(2)), with_site(2))[0]
    assert type(labels.tolist()[0]) is type(classes[0])


def assert_same_numbers(model, rows, spread=1.0):
    model.export("model.onnx")
    session = opened(Path("model.onnx"))
    np.testing.assert_allclose(served(session, rows)[0], model.predict(rows), rtol=0, atol=1e-4 * spread)
    assert served(session, rows[:0])[0].shape == (0,)
    assert [each.name for each in session.get_outputs()] == ["value"]


@pytest.mark.parametrize(("method", "offset"), [("auto", 1e9), ("dann", -3.0), ("coral", 0.0)])
def test_a_number(method, offset):
    source = orders(0).assign(y=lambda frame: np.maximum(frame.y - 2, 0) + offset)
    model = sg.adapt(source, NEW.assign(x0=NEW.x0 * 2 + 3), label="y", method=method, **FAST)
    assert_same_numbers(model, NEW.assign(x0=NEW.x0 * 4))


def test_a_number_with_every_term_of_its_belief():
    model, rng = sg.adapt(orders(0), NEW, label="y", **FAST), np.random.default_rng(0)
    belief, width = model._ensemble, model._schema.width
    count = len(belief.components[0].mean)
    transform = ColumnTransform(rng.uniform(0.5, 2, width), rng.normal(size=width), np.arange(width) == 1)
    components = [
        NumberComponent(np.array(vote), np.array(vote), rng.normal(size=count), np.zeros((count, count)), own)
        for vote, own in [(0.3, None), (0.7, transform), (0.0, transform)]
    ]
    widths = np.r_[0.5, 0.8, 0.3, 0.2, 0.6]
    location_scale = replace(belief.model, carried=np.array(0.4), floor=np.array(0.0), widths=widths)
    belief = replace(belief, components=components, model=location_scale, additions=[belief.predictors["linear"]])
    assert_same_numbers(sg.Model(model._schema, belief), NEW.assign(x0=NEW.x0 * 4))


def test_a_number_that_an_earlier_version_saved():
    rows = pd.read_csv(HERE / "model_v3_answers.csv")
    assert_same_numbers(model := sg.load(HERE / "model_v3"), rows, model.predict(rows).std())


def test_columns_named_like_outputs_or_inner_values():
    names = {"x0": "label", "x1": "predicted_label", "x2": "_1", "x3": "__7", "site": "größe / 2"}
    source, rows = (with_site(seed).rename(columns=names) for seed in (0, 1))
    model = sg.adapt(source, rows, label="y", method=sg.methods.Linear(), **FAST)
    with pytest.warns(sg.ShiftgaugeWarning, match="is 'predicted_predicted_label'"):
        session = assert_agrees(model, rows)
    assert [each.name for each in session.get_inputs()] == list(names.values())


def of_an_encoder(kind, scorer):
    column = Column("thing", kind, slice(0, 4), encoder=Encoder("maker/encoder", "abc", 4, kind))
    return sg.Model(Schema(np.arange(3), None, (column,)), Ensemble((Predictor(None, scorer, np.zeros(3)),), (1.0,)))


@pytest.mark.parametrize("kind", ["text", "image"])
def test_texts_and_pictures_come_as_the_features_of_a_named_encoder(kind):
    X = np.random.default_rng(0).normal(size=(5, 4)).astype(np.float32)
    model = of_an_encoder(kind, Affine(X[:3].T, X[0, :3]))
    description = model.export("model.onnx")
    session = opened(Path("model.onnx"))
    assert {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()} == description
    assert description["encoders"]["thing"]["name"] == "maker/encoder"
    assert "maker/encoder" in description["inputs"][0]["meaning"]
    np.testing.assert_allclose(served(session, X)[1], model._ensemble(X), atol=1e-5)


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (Net(Architecture("own", module=torch.nn.GRU(1, 1)), (4,), (), None), "your own torch module, GRU"),
        (Net(Architecture("backbone"), (3, 32, 32), (), torch.nn.Linear(1, 1)), "torch cannot export this encoder"),
        (Net(Architecture("small_cnn"), (4,), (), torch.nn.Sequential(torch.nn.GELU())), "a GELU layer"),
    ],
)
def test_what_cannot_be_exported_is_named_and_the_old_file_stays(scorer, message):
    Path("model.onnx").write_text("old")
    with pytest.raises(sg.InputError, match=message):
        of_an_encoder("image", scorer).export("model.onnx")
    assert Path("model.onnx").read_text() == "old"


def test_a_missing_extra_is_named(trained, monkeypatch):
    monkeypatch.setattr(libraries, "find_spec", lambda name: None)
    with pytest.raises(sg.InputError, match=r'pip install "\.\[onnx\]"'):
        trained.export("model.onnx")


def test_the_command(trained):
    copy.deepcopy(trained).save("model")
    done = run("export", "model", "--out", "model.onnx")
    assert (done.status, done.err) == (0, "Wrote the model to model.onnx.\n")
    assert "site           string [rows]" in done.out
    described = result("export", "model", "--out", "again.onnx")
    assert [each["type"] for each in described["inputs"]] == ["float64"] * 4 + ["string"]
    assert Path("again.onnx").read_bytes() == Path("model.onnx").read_bytes()
    assert not run("export", "model", "--out", "model.onnx", "--quiet").err
    for out in ("model", "model/model.json", "model/new.onnx", "nowhere/model.onnx"):
        assert run("export", "model", "--out", out).status == 2
    assert run("export", "model", "--out", "-", "--json").status == 2


def test_an_exported_model_can_be_assessed():
    source, target = graded(orders(3)), X_of(orders(4))
    model = sg.adapt(graded(orders(0)), target, label="y", method=sg.methods.Linear(), **FAST)
    model.export("model.onnx")
    by_file, by_object = (sg.assess(source, target, label="y", model=each, **FAST) for each in ("model.onnx", model))
    for name in ("accuracy", "brier"):
        assert by_file.metrics[name].source.value == pytest.approx(by_object.metrics[name].source.value, abs=1e-4)


def test_the_metadata_is_enough_to_make_a_texts_features(text_encoder):
    (texts, y), rows = reviews(0), pd.DataFrame({"review": [*reviews(1)[0], ""]})
    source = pd.DataFrame({"review": texts, "y": y})
    model = sg.adapt(source, rows, label="y", method=sg.methods.Linear(), encoder=text_encoder, **FAST)
    encoder = load_encoder(model.export("model.onnx")["encoders"]["review"])
    assert_agrees(model, rows, encoder.embed(rows.review.tolist()))
