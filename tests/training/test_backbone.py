import numpy as np
import pytest
import torch
from torch import nn

from benchmarks.fine_tune import small_copy
from shiftgauge.data.encoders.framing import Framing
from shiftgauge.data.encoders.frozen import choose_encoder
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.data.read.formats.images import read_images
from shiftgauge.training.backbone import Backbone, CropAndFlip
from shiftgauge.training.layers import noiseless
from shiftgauge.training.networks import Architecture
from tests.pictures import write_domain


def test_crops_are_every_window_and_its_mirror_image():
    picture = torch.arange(3 * 6 * 6, dtype=torch.uint8).view(1, 3, 6, 6)
    windows = [picture[0, :, top : top + 4, left : left + 4] for top in range(3) for left in range(3)]
    expected = {str(view.tolist()) for window in windows for view in (window, window.flip(-1))}
    layer = CropAndFlip(4)
    assert {str(crop.tolist()) for crop in layer(picture.expand(600, -1, -1, -1))} == expected
    with noiseless(layer):
        assert layer(picture) is picture


@pytest.mark.parametrize("name", ["microsoft/resnet-50", "facebook/dinov2-small"])
def test_an_untrained_backbone_gives_the_frozen_encoders_features(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SHIFTGAUGE_CACHE", str(tmp_path / "cache"))
    encoder = choose_encoder(small_copy(name, tmp_path / "encoder", crop=56), "image")
    pictures = read_images(write_domain(tmp_path / "shots", per_class=1), False)["image"]
    options = {"encoder": encoder.name, "revision": encoder.revision, "gain": 2.0}
    body, width = Architecture("backbone", options).build((3, 64, 64))
    with torch.no_grad():
        features = body.eval()(torch.as_tensor(Pixels(pictures, 64)[:])[None])[0].numpy()
    frozen = encoder.embed(pictures, "cpu")
    assert width == encoder.width
    assert np.linalg.norm(features / 2 - frozen) < 0.01 * np.linalg.norm(frozen)


def test_saved_weights_outlive_a_renaming_of_the_layers():
    def pretrained(*names):
        tower = nn.ModuleDict({name: nn.Linear(2, 2) for name in names})
        for value, layer in enumerate(tower.values()):
            nn.init.constant_(layer.weight, value + 1)
            nn.init.zeros_(layer.bias)
        tower.framing = Framing(4, [0] * 3, [1] * 3)
        return nn.Sequential(Backbone(tower, 1.0))

    old, new = pretrained("query", "key"), pretrained("q_proj", "k_proj")
    for parameter in old.parameters():
        nn.init.normal_(parameter)
    new.load_state_dict(old.state_dict())
    assert all(torch.equal(a, b) for a, b in zip(old.parameters(), new.parameters(), strict=True))
