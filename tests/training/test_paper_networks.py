import pytest
import torch

from shiftgauge.training.layers import InTurn, has_statistics
from shiftgauge.training.networks import BUILDERS


@pytest.mark.parametrize(("name", "normalised"), [("pnu_mlp", False), ("vat_mlp", True)])
def test_the_mlps_have_four_layers_of_512_and_can_be_stacked(name, normalised):
    body, width = BUILDERS[name]((1, 28, 28))
    shapes = [
        tuple(weight.shape[1:]) for key, weight in body.named_parameters() if weight.ndim == 3 and "weight" in key
    ]
    assert (shapes, width) == ([(784, 512), *[(512, 512)] * 3], 512)
    assert has_statistics(body) == normalised
    assert not any(isinstance(layer, InTurn) for layer in body.modules())


@pytest.mark.parametrize(
    ("name", "channels"),
    [
        ("cnn", [128, 128, 128, 256, 256, 256, 512, 256, 128]),
        ("vgg11", [64, 128, 256, 256, 512, 512, 512, 512]),
    ],
)
@pytest.mark.parametrize("shape", [(3, 32, 32), (1, 28, 28)])
def test_the_convolutional_networks_follow_the_paper_at_any_picture_size(name, channels, shape):
    body, width = BUILDERS[name](shape)
    assert [layer.out_channels for layer in body.modules() if isinstance(layer, torch.nn.Conv2d)] == channels
    assert body(torch.rand(1, 2, *shape)).shape == (1, 2, width)
