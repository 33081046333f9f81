"""Pretrained models, new classes and HDA. Comments marked "Real" give what the same fault did on real data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg


def new_style_and_class():
    rng = np.random.default_rng(0)
    centres, style = rng.normal(size=(5, 80)) * 0.8, rng.normal(size=80) * 0.5

    def rows(classes, n, shift):
        y = np.arange(n) % classes
        return centres[y] + shift + rng.normal(size=(n, 80)), np.array(list("abcde"))[y]

    return rows(4, 160, 0), rows(5, 200, style), rows(5, 35, style)


@pytest.mark.parametrize("baseline", [None, "prediction", "score"])
def test_adapt_learns_a_new_class_from_a_filled_sheet(baseline, here):
    (Xs, ys), (X, truth), _ = new_style_and_class()
    names = [f"x{i}" for i in range(20)]
    source, target = pd.DataFrame(Xs[:, :20], columns=names).assign(y=ys), pd.DataFrame(X[:, :20], columns=names)
    options, truth = {}, np.where(truth == "e", "Ant", truth)  # It sorts first, so every other class gets another code.
    if baseline:
        mine = LogisticRegression().fit(source[names][:60], ys[:60])
        columns = ["p"] if baseline == "prediction" else list("abcd")
        for rows in (source := source[60:].copy(), target):
            rows[columns] = mine.predict(rows[names])[:, None] if len(columns) == 1 else mine.predict_proba(rows[names])
        options = {baseline: columns[0] if len(columns) == 1 else columns}
    sheet = sg.assess(source, target, label="y", effort="fast", quiet=True, **options).rows_to_label(50)
    sheet["true_label"] = np.where(truth == "Ant", "new:Ant", truth)[sheet.index]
    with pytest.warns(
        sg.ShiftgaugeWarning, match="Left out the rows" if baseline == "score" else "The model predicts it for"
    ):
        sg.adapt(source, target, label="y", labels=sheet, effort="fast", quiet=True, out="model", **options)
    predicted, others = sg.load("model").predict(target), np.setdiff1d(np.arange(len(truth)), sheet.index)
    recalls = pd.Series(predicted == truth).iloc[others].groupby(truth[others]).mean()
    assert recalls[list("abcd")].min() > 0.6 and (recalls["Ant"] > 0.5) == (baseline != "score")


def test_the_adapt_report_does_not_deny_the_labels_that_judged_its_candidates():
    source, (X, _), taught = new_style_and_class()
    model = sg.adapt(source, X, labelled_target=taught, effort="fast", quiet=True)
    assert "35 labelled target rows" in model.summary.reason
    page = model.summary.to_html().replace("&#39;", "'").replace("&#x27;", "'")
    denied = "No target row's label was used to judge" in page
    assert not denied


def test_default_hda_does_not_collapse_when_a_style_looks_like_one_class():
    # Real: ResNet-18 features, PACS photo to cartoon: 22% with 84% 'guitar' and no warning; as published, 65%.
    rng = np.random.default_rng(0)
    centres, y = rng.normal(size=(6, 128)) * 0.5, np.arange(240) % 6
    X = centres[y] + rng.normal(size=(240, 128))
    own = centres - centres.mean(0)
    X_target = centres.mean(0) + 0.4 * own[y] + 0.8 * own[0] + 0.5 * rng.normal(size=(240, 128))
    published = sg.methods.HDA(reweight=False, range_trains_body=True, scaling="per_domain").fit(X, y, X_target)
    default = sg.methods.HDA().fit(X, y, X_target)
    ours, theirs = default.score(X_target, y), published.score(X_target, y)
    assert ours > theirs - 0.15, (ours, theirs, np.bincount(default.predict(X_target)))


def test_a_model_of_images_predicts_images_in_memory(tmp_path, monkeypatch):
    # A server holds PIL images. Today: "The data is sparse or has over two axes, and the other data is a table."
    transformers = pytest.importorskip("transformers")
    from PIL import Image

    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(tmp_path / "cache"))
    config = transformers.ViTConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, image_size=32, patch_size=16
    )
    transformers.ViTModel(config).save_pretrained(tmp_path / "encoder")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path / "encoder")
    for domain, base in (("day", 150), ("night", 90)):
        for colour in ("red", "blue"):
            (tmp_path / domain / colour).mkdir(parents=True)
            for n in range(8):
                rgb = (base + 8 * n, 30, 30) if colour == "red" else (30, 30, base + 8 * n)
                Image.new("RGB", (40, 40), rgb).save(tmp_path / domain / colour / f"{n}.png")
    model = sg.adapt(tmp_path / "day", tmp_path / "night", encoder=str(tmp_path / "encoder"), effort="fast", quiet=True)
    images = [Image.open(path) for path in sorted((tmp_path / "night").rglob("*.png"))]
    assert list(model.predict(images)) == list(model.predict(tmp_path / "night"))


def test_examples_of_a_new_class_alone_are_not_said_to_be_learnt_unless_they_are():
    source, (X, truth), (rows, labels) = new_style_and_class()
    given = {"labelled_target": (rows[labels == "e"], labels[labels == "e"]), "effort": "fast", "quiet": True}
    for method in ("auto", "self_training"):
        model = sg.adapt(source, X, method=method, **given)
        assert ("has not learnt it" in " ".join(model.summary.warnings)) == ("e" not in model.predict(X))
    assert model.score(X, truth) > 0.95
