"""How much of each experiment runs. The paper gives no step counts, batch sizes or VAT radius."""

from dataclasses import dataclass
from typing import Any

from shiftgauge.training.networks import Architecture

CONVOLUTIONAL = ("cnn", "vgg11", "dcgan")


@dataclass(frozen=True)
class Setting:
    """One size of the whole benchmark.

    Attributes:
        rows: the most rows that any one part of a dataset gets.
        steps: for the dense networks of Tables 1 to 5.
        search_steps, search_batch: for d_H and S-disc, whose in-sample values grow as the network memorises.
        convolution_steps: for the CNN, VGG11 and the DCGAN critic; with 0 their rows are not run.
        selection_steps: for the networks of Table 7.
        noises: Table 7's noise levels.
        radius: VAT's; None is the library's default, which follows the data.
    """

    name: str
    trials: int
    rows: int
    steps: int
    search_steps: int
    convolution_steps: int
    selection_steps: int
    noises: tuple[float, ...]
    batch: int = 128
    search_batch: int = 512
    radius: float | None = None
    device: str = "auto"

    def recipe(self, network: str, **changes: Any) -> dict[str, Any]:
        """A learner's arguments under the paper's optimiser, on pixels in [0, 1]."""
        return {
            "network": Architecture("mlp", {"hidden": []}) if network == "linear" else network,
            "steps": self.convolution_steps if network in CONVOLUTIONAL else self.steps,
            "batch_size": self.batch,
            "optimiser": "amsgrad",
            "learning_rate": 1e-3,
            "weight_decay": 0.0,
            "scaling": "none",
            "device": self.device,
        } | changes


NOISES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5)
SETTINGS = {
    "full": Setting("full", 10, 160_000, 3000, 6000, 1000, 600, NOISES),
    "reduced": Setting("reduced", 2, 4000, 1000, 1500, 0, 300, (0.1, 0.3, 0.5), batch=64, search_batch=128),
    "smoke": Setting("smoke", 1, 24, 2, 2, 1, 2, (0.5,), batch=2, search_batch=2),
}
