"""How much of each experiment runs. The paper gives no step counts, batch sizes or VAT radius."""

from dataclasses import dataclass, field
from typing import Any

from shiftgauge.training.networks import Architecture

CONVOLUTIONAL = ("cnn", "vgg11", "dcgan")


@dataclass(frozen=True)
class Setting:
    """One size of the whole benchmark.

    Attributes:
        trials, convolution_trials: for the dense networks, and for the CNN, VGG11 and the DCGAN critic.
        rows: the most rows that any one part of a dataset gets.
        steps, batch: for the dense networks of Tables 1 to 5.
        search_rows, search_steps, search_batch: for d_H and S-disc, whose in-sample values grow as the network
            memorises its rows. ``search_rows`` is the most of each domain.
        convolution_steps, small_batch: for the convolutional networks. Table 7 has that batch too.
        narrowing: what divides the channels of each convolutional network.
        selection_steps: for the networks of Table 7.
        noises: Table 7's noise levels.
        radius: VAT's; None is the library's default, which follows the data.
    """

    name: str
    trials: int
    convolution_trials: int
    rows: int
    steps: int
    search_rows: int
    search_steps: int
    convolution_steps: int
    selection_steps: int
    noises: tuple[float, ...]
    batch: int = 128
    small_batch: int = 128
    search_batch: int = 512
    narrowing: dict[str, int] = field(default_factory=dict)
    radius: float | None = None
    device: str = "auto"

    def recipe(self, network: str, **changes: Any) -> dict[str, Any]:
        """A learner's arguments under the paper's optimiser, on pixels in [0, 1]."""
        options = {"narrowing": self.narrowing[network]} if network in self.narrowing else {}
        return {
            "network": Architecture("mlp", {"hidden": []}) if network == "linear" else Architecture(network, options),
            "steps": self.convolution_steps if network in CONVOLUTIONAL else self.steps,
            "batch_size": self.small_batch if network in CONVOLUTIONAL else self.batch,
            "optimiser": "amsgrad",
            "learning_rate": 1e-3,
            "weight_decay": 0.0,
            "scaling": "none",
            "device": self.device,
        } | changes


NOISES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
SETTINGS = {
    "full": Setting("full", 10, 10, 160_000, 3000, 200_000, 6000, 1000, 600, NOISES),
    "reduced": Setting(
        "reduced",
        trials=3,
        convolution_trials=1,
        rows=160_000,
        steps=2000,
        search_rows=4000,
        search_steps=1200,
        convolution_steps=1000,
        selection_steps=300,
        noises=(0.1, 0.3, 0.5),
        small_batch=64,
        search_batch=128,
        narrowing={"cnn": 8, "vgg11": 4, "dcgan": 2},
    ),
    "smoke": Setting("smoke", 1, 1, 24, 2, 24, 2, 1, 2, (0.5,), batch=2, small_batch=2, search_batch=2),
}
