"""Encoders and fine-tuning on each device. The encoders are tiny and untrained, so nothing is downloaded."""

import shutil

import numpy as np
import pytest
import torch
import transformers

import shiftgauge as sg
from shiftgauge.data.encoders.frozen import choose_encoder
from shiftgauge.data.read.formats.images import IMAGE, read_images
from shiftgauge.training import checkpoints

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


def test_fine_tuning_goes_on_from_a_checkpoint(picture_encoder, device, monkeypatch):
    options, save = {"encoder": picture_encoder, "method": "dann", "device": device, **BRIEFLY}, checkpoints.save

    def save_and_stop(*state):
        save(*state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "save", save_and_stop)
        sg.adapt("day", "night", checkpoint="state", **options)
    resumed, whole = (sg.adapt("day", "night", checkpoint=folder, **options) for folder in ("state", None))
    np.testing.assert_allclose(resumed.predict_proba("night"), whole.predict_proba("night"), atol=5e-3)
