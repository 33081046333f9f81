"""Encoders and fine-tuning on each device. The encoders are tiny and untrained, so nothing is downloaded."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import shiftgauge as sg
from shiftgauge.core import devices
from shiftgauge.data.encoders.frozen import choose_encoder
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.data.read.formats.images import IMAGE, read_images
from shiftgauge.training import checkpoints
from shiftgauge.training.last_stage import Cut, last_stage
from shiftgauge.training.layers import freeze_statistics
from tests.pictures import write_domain

BRIEFLY = {"fine_tune": True, "effort": "fast", "quiet": True}


@pytest.fixture
def transformer(here, picture_encoder):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    transformers.Dinov2Model(config).save_pretrained(here / "dinov2")
    shutil.copy(here / "resnet/preprocessor_config.json", here / "dinov2")
    return str(here / "dinov2")


@pytest.mark.parametrize("name", ["text_encoder", "picture_encoder", "transformer"])
def test_features_are_those_of_the_cpu(name, device, here, request, monkeypatch):
    text = name == "text_encoder"
    encoder = choose_encoder(request.getfixturevalue(name), "text" if text else "image")
    items = ["great kettle", "awful lamp awful"] if text else read_images(here / "day", labelled=True)[IMAGE]
    features = encoder.embed(items, device)
    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(here / "another cache"))
    np.testing.assert_allclose(features, encoder.embed(items, "cpu"), atol=5e-3)
    assert features.std(axis=0).max() > 1e-3


@pytest.mark.parametrize(
    ("name", "method"),
    [
        *(("picture_encoder", m) for m in ("source_only", "hda", "dann", "mcc", "vat", "infomax", "tri_training")),
        ("transformer", "hda"),
    ],
)
def test_a_fine_tuned_model_answers_alike_on_the_cpu(name, method, device, request):
    encoder = request.getfixturevalue(name)
    model = sg.adapt("day", "night", encoder=encoder, method=method, device=device, out="model", **BRIEFLY)
    answers = model.predict_proba("night")
    assert np.isfinite(answers).all()
    np.testing.assert_allclose(sg.load("model", device="cpu").predict_proba("night"), answers, atol=5e-3)


@pytest.mark.parametrize(
    ("name", "method"),
    [*(("picture_encoder", m) for m in ("source_only", "hda", "vat", "infomax")), ("transformer", "tri_training")],
)
def test_the_last_stage_alone_is_trained_and_the_saved_model_reads_pictures(name, method, device, request):
    options = {"encoder": request.getfixturevalue(name), "method": method, "effort": "fast", "quiet": True}
    model = sg.adapt("day", "night", last_stage=True, device=device, out="model", **options)
    loaded = sg.load("model", device="cpu")
    np.testing.assert_allclose(loaded.predict_proba("night"), model.predict_proba("night"), atol=5e-3)
    net = loaded._ensemble.predictors[0].scorer
    before, after = (
        body.members[0].tower.state_dict() for body in (net.architecture.build(net.shape)[0], net.module[0])
    )
    moved = {".".join(key.split(".")[:4]) for key in before if not torch.equal(before[key], after[key])}
    last = {"model.encoder.layer.0", "model.layernorm.weight", "model.layernorm.bias"}
    assert moved == ({"model.encoder.stages.1"} if name == "picture_encoder" else last)
    assert "last stage" in model.summary.reason


def test_a_trained_stage_answers_in_the_whole_encoder_as_it_did_on_activations(picture_encoder):
    encoder = choose_encoder(picture_encoder, "image")
    pixels = Pixels(read_images("day", labelled=True)[IMAGE], 37)
    options = {"encoder": encoder.name, "revision": encoder.revision, "gain": 2.0}
    cut, (stage, _) = Cut(pixels, options), last_stage((), **options)
    rows = torch.as_tensor(cut.activations(pixels, torch.device("cpu"))[:])[None]
    with torch.no_grad():
        for weight in stage.parameters():
            weight += 0.1 * torch.randn_like(weight)
        freeze_statistics(stage, [rows])
        torch.testing.assert_close(cut.joined(stage)(torch.as_tensor(pixels[:])[None]), stage(rows), atol=0.02, rtol=0)


def test_an_encoder_whose_last_stage_cannot_run_alone_is_refused(here, picture_encoder):
    transformers.MobileNetV2Model(transformers.MobileNetV2Config(depth_multiplier=0.1)).save_pretrained("mobile")
    shutil.copy(here / "resnet/preprocessor_config.json", "mobile")
    with pytest.raises(sg.InputError, match="Leave out --last-stage"):
        sg.adapt("day", "night", encoder="mobile", last_stage=True, effort="fast", quiet=True)


def test_the_cpu_holds_for_the_call_its_estimators_and_the_returned_model(picture_encoder, brief, monkeypatch):
    asked, resolve = set(), devices.resolve
    monkeypatch.setattr(devices, "resolve", lambda device: asked.add(str(device)) or resolve(device))
    options = {"encoder": picture_encoder, "device": "cpu", "effort": "fast", "quiet": True}
    for number, more in enumerate([{"fine_tune": True}, {"method": sg.methods.HDA(steps=3)}]):
        unseen = write_domain(Path(f"later{number}"), 1, seed=5 + number)
        sg.adapt("day", "night", out=f"model{number}", **options, **more).predict(unseen)
        sg.load(f"model{number}", device="cpu").predict(write_domain(Path(f"last{number}"), 1, seed=9 + number))
    sg.assess("day", "night", partner=sg.methods.VAT(steps=3), **options)
    sg.measures.d_h(np.eye(8), np.eye(8), hypotheses=sg.methods.SourceOnly(steps=3), device="cpu")
    assert asked == {"cpu"}


@pytest.mark.parametrize("last_stage", [False, True])
def test_fine_tuning_goes_on_from_a_checkpoint(picture_encoder, device, last_stage, monkeypatch):
    options, save = {"encoder": picture_encoder, "method": "dann", "device": device, **BRIEFLY}, checkpoints.save
    options["last_stage"] = last_stage

    def save_and_stop(*state):
        save(*state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "save", save_and_stop)
        sg.adapt("day", "night", checkpoint="state", **options)
    resumed, whole = (sg.adapt("day", "night", checkpoint=folder, **options) for folder in ("state", None))
    np.testing.assert_allclose(resumed.predict_proba("night"), whole.predict_proba("night"), atol=5e-3)
