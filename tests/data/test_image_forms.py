"""Images in every form give what their folders give."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

import shiftgauge as sg
from shiftgauge.data.intake import read_study
from tests.command import run

FAST = {"effort": "fast", "quiet": True}
pytestmark = pytest.mark.usefixtures("brief")


def paths(domain):
    return sorted(Path(domain).rglob("*.png"))


def labels(domain):
    return [path.parent.name for path in paths(domain)]


def opened(domain):
    return [Image.open(path).copy() for path in paths(domain)]


def listing(domain, column="file"):
    """A table beside the class folders, with paths from there as Windows writes them."""
    names = [f"{path.parent.name}\\{path.name}" for path in paths(domain)]
    pd.DataFrame({"id": range(len(names)), column: names, "colour": labels(domain)}).to_csv(
        f"{domain}/a.csv", index=False
    )
    return f"{domain}/a.csv"


class Pairs(torch.utils.data.Dataset):
    def __init__(self, domain):
        self.rows = list(zip(opened(domain), labels(domain), strict=True))

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, row):
        return self.rows[row]


FORMS = {
    "PIL": opened,
    "paths": paths,
    "texts": lambda domain: np.array([str(path) for path in paths(domain)]),
    "Series": lambda domain: pd.Series(paths(domain)),
    "frame": lambda domain: pd.DataFrame({"photo": opened(domain)}),
    "bytes": lambda domain: np.stack(opened(domain)),
    "list of arrays": lambda domain: list(np.stack(opened(domain))),
    "tensor": lambda domain: torch.tensor(np.stack(opened(domain))).permute(0, 3, 1, 2) / 255,
}


def test_every_form_has_the_features_of_the_folders(picture_encoder):
    wanted = read_study("day", "night", encoder=picture_encoder)
    sources = {name: ((form("day"), labels("day")), None) for name, form in FORMS.items()}
    sources |= {"table": (listing("day"), "colour"), "Dataset": (Pairs("day"), None), "folder": ("day", None)}
    targets = [*(form("night") for form in FORMS.values()), listing("night", "path"), Pairs("night"), "night"]
    for turn, (name, (source, label)) in enumerate(sources.items()):
        for target in (targets[turn], targets[turn - 4]):
            study = read_study(source, target, label=label, encoder=picture_encoder)
            np.testing.assert_allclose(study.sources[0].X, wanted.sources[0].X, atol=1e-5, err_msg=name)
            np.testing.assert_allclose(study.target.X, wanted.target.X, atol=1e-5, err_msg=name)
            assert study.schema.labels(study.sources[0].y).tolist() == labels("day")


def test_a_saved_model_predicts_every_form_and_a_single_image(picture_encoder):
    sg.adapt("day", "night", encoder=picture_encoder, out="model", **FAST)
    model = sg.load("model")
    wanted = model.predict_proba("night")
    for given in (*(form("night") for form in FORMS.values()), listing("night")):
        np.testing.assert_allclose(model.predict_proba(given), wanted, atol=1e-4)
    last = opened("night")[-1]
    for one in (last, np.asarray(last), last.convert("RGBA"), paths("night")[-1]):
        np.testing.assert_allclose(model.predict_proba(one), wanted[-1:], atol=1e-4)
    assert len(model.predict(np.asarray(last)[..., :1])) == 1
    for either in (np.asarray(last).transpose(2, 0, 1), np.asarray(last)[..., 0]):
        with pytest.raises(sg.InputError, match="may be one image or several rows"):
            model.predict(either)
    assert len(model.predict([np.asarray(last), np.asarray(last)[:30]])) == 2
    with pytest.raises(sg.InputError, match="from 0 to 255, or from 0 to 1"):
        model.predict(np.stack(opened("night")) / 64.0 - 2)
    with pytest.raises(sg.InputError, match=r"row 2: 'gone.png' cannot be read"):
        model.predict([paths("night")[0], "gone.png"])


def test_paths_beside_other_features_are_read_only_on_request(picture_encoder):
    table = pd.DataFrame({"file": paths("day"), "size": np.linspace(0, 1, 20), "colour": labels("day")})
    with pytest.raises(sg.InputError, match="--type 'file=image'"):
        read_study(table, table, label="colour", encoder=picture_encoder)
    study = read_study(table, table, label="colour", drop="file")
    assert [column.kind for column in study.schema.columns] == ["number"]
    study = read_study(table, table, label="colour", encoder=picture_encoder, types={"file": "image"})
    assert [column.kind for column in study.schema.columns] == ["image", "number"]
    with pytest.raises(sg.InputError, match="need labels"):
        read_study(paths("day"), "night")


def by_colour(images):
    red = [np.asarray(each, float)[..., 0].mean() > np.asarray(each, float)[..., 2].mean() for each in images]
    return np.where(red, "red", "blue")


def test_every_command_takes_them(picture_encoder):
    source, shared = (opened("day"), labels("day")), {"encoder": picture_encoder, **FAST}
    assessed = sg.assess(source, paths("night"), model=by_colour, report="r.html", **shared)
    assert assessed.predictions.tolist() == labels("night") and len(assessed.rows_to_label(5)) == 5
    as_arrays = sg.assess((np.stack(source[0]), source[1]), np.stack(opened("night")), model=by_colour, **shared)
    assert as_arrays.predictions.tolist() == labels("night")
    assert (
        sg.assess(
            None, listing("night"), label="colour", model=by_colour, labels=listing("night"), quiet=True
        ).target_accuracy.value
        == 1
    )
    drawn = sg.adapt(source, paths("night"), method="coral", **shared).summary.rows_to_label(3)
    assert drawn["image"].isin([str(path) for path in paths("night")]).all()
    models = {"right": by_colour, "red": lambda images: ["red"] * len(images)}
    assert sg.compare(source, opened("night"), models=models, **shared).best == "right"
    assert len(sg.rank({"a": source, "b": (paths("day"), source[1])}, opened("night"), **shared).sources) == 2
    history = sg.monitor(listing("day"), listing("night"), label="colour", every=20, state="s", **shared)
    assert [window.rows for window in history.windows] == [20]
    assert [each.rows for each in sg.monitor(source, opened("night"), every=20, state="t", **shared).windows] == [20]
    with pytest.raises(sg.InputError, match="keeps only their paths"):
        sg.monitor(source, opened("night"), every=20, state="u", model=by_colour, **shared)


def test_a_state_keeps_its_encoder_when_the_default_changes(picture_encoder, monkeypatch):
    from shiftgauge.data.encoders import frozen

    monkeypatch.setitem(frozen.DEFAULTS, "image", picture_encoder)
    sg.monitor("day", "night", every=20, state="s", **FAST)
    monkeypatch.setitem(frozen.DEFAULTS, "image", "nobody/nothing")
    assert len(sg.monitor("day", "night", state="s", quiet=True).windows) == 1


OWN = """
import torch
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Conv2d(3, 8, 3, 2), nn.BatchNorm2d(8), nn.ReLU())
net.pretrained_cfg = {"input_size": (3, 28, 28)}
"""


@pytest.fixture
def own(picture_encoder):
    Path("own_encoder.py").write_text(OWN)
    exec(OWN, names := {})
    return names["net"]


def test_a_torch_module_gets_standardised_crops(own):
    study = read_study("day", "night", encoder=own)
    square = opened("night")[0].resize((32, 32), Image.Resampling.BICUBIC, box=(4, 0, 44, 40))
    crop = (np.asarray(square)[2:30, 2:30] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    assert own.training  # The user's own is left as it was.
    wanted = own.eval()(torch.tensor(crop).float().permute(2, 0, 1)[None]).mean((2, 3))
    np.testing.assert_allclose(study.target.X[:1], wanted.detach(), atol=1e-5)
    with pytest.raises(sg.InputError, match=r"must map float32 images of shape \(3, 224, 224\)"):
        read_study("day", "night", encoder=nn.Linear(3, 3))


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_model_of_the_users_module_is_saved_and_exported_to_take_pixels(own, fine_tune):
    runtime = pytest.importorskip("onnxruntime")
    before = own[0].weight.clone()
    wanted = sg.adapt("day", "night", encoder=own, fine_tune=fine_tune, out="model", **FAST).predict_proba("night")
    assert torch.equal(own[0].weight, before)
    np.testing.assert_allclose(sg.load("model", encoder=own).predict_proba(opened("night")), wanted, atol=1e-4)
    with pytest.raises(sg.InputError, match="not fitted with this encoder|Pass it again"):
        sg.load("model", encoder=nn.Sequential(nn.Conv2d(3, 8, 3))).predict("night")
    run("export", "model", "--out", "m.onnx", "--with-encoder", "--encoder", "own_encoder:net")
    pixels = {"image": np.stack(opened("night"))}
    np.testing.assert_allclose(runtime.InferenceSession("m.onnx").run(["probabilities"], pixels)[0], wanted, atol=0.03)


def test_a_timm_name_gives_timms_own_features(picture_encoder):
    timm = pytest.importorskip("timm", reason="needs the timm extra, and so a torchvision built for this torch")
    reference = timm.create_model("resnet18.a1_in1k", pretrained=True)
    wanted = read_study("day", "night", encoder=reference).target.X
    for name in ("resnet18", "resnet18.a1_in1k", "timm/resnet18.a1_in1k"):
        np.testing.assert_allclose(read_study("day", "night", encoder=name).target.X, wanted, atol=1e-4)
    assert wanted.shape == (20, 512)


def test_a_model_by_its_folder_or_its_name_on_the_hub_is_its_pipeline(picture_encoder, monkeypatch):
    transformers = pytest.importorskip("transformers")
    config = transformers.AutoConfig.from_pretrained(picture_encoder, id2label={0: "blue", 1: "red"})
    transformers.ResNetForImageClassification(config).save_pretrained("classifier")
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained("classifier")
    pipeline = transformers.pipeline("image-classification", "classifier")
    wanted = [each[0]["label"] for each in pipeline(opened("night"))]
    assert sg.assess("day", "night", model="classifier", encoder=picture_encoder, **FAST).predictions.tolist() == wanted

    shutil.move("classifier", "downloaded")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: {"someone/colours": "downloaded"}[name])
    result = sg.assess("day", "night", model="someone/colours", encoder=picture_encoder, **FAST)
    assert result.predictions.tolist() == wanted
    with pytest.raises(sg.InputError, match="There is no model at day/colours"):
        sg.assess("day", "night", model="day/colours")
    with pytest.raises(sg.InputError, match="no classifier"):
        sg.assess("day", "night", model=picture_encoder)
