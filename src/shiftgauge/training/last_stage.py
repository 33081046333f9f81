"""An image encoder cut before its last stage: the part below reads each image once, and the stage is trained."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from shiftgauge.core import devices, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import torch_turn
from shiftgauge.core.types import Array
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.training.backbone import Backbone, backbone
from shiftgauge.training.layers import InTurn

_BATCH = 32


class LastStage(nn.Module):
    """A backbone's last stage, or a transformer's last block, and what pools its output. It shares their weights."""

    def __init__(self, whole: Backbone) -> None:
        super().__init__()
        model = whole.tower.model
        stages = next((each for each in model.modules() if isinstance(each, nn.ModuleList)), [nn.Identity()])
        self.stage = stages[-1]
        self.norm = getattr(model, "layernorm", nn.Identity())
        self.gain = whole.gain

    def forward(self, x: Tensor) -> Tensor:
        output = self.stage(x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x)
        hidden = output[0] if isinstance(output, tuple) else output
        return self.gain * self.norm(hidden.mean((2, 3)) if hidden.ndim == 4 else hidden[:, 0])


def last_stage(shape: tuple[int, ...], **options: Any) -> tuple[nn.Module, int]:
    """The last stage of the ``backbone`` with these options, as a body that reads ``Activations``."""
    body, width = backbone(shape, **options)
    return InTurn(LastStage(body.get_submodule("members.0"))), width  # type: ignore[arg-type]


class Activations:
    """The last stage's input for each image, in half precision in a temporary file. Indexing gives an array."""

    def __init__(self, parts: Iterable[Tensor], shape: tuple[int, ...]) -> None:
        self.shape = shape
        with tempfile.TemporaryFile() as file:
            file.writelines(part.half().cpu().numpy().tobytes() for part in parts)
            file.flush()
            self.values = np.memmap(file, np.float16, "r", shape=shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Array:
        return torch.tensor(self.values[rows]).float().numpy()


class _StageReached(Exception):
    """Carries the last stage's input out of the encoder, which then goes no further."""


class Cut:
    """A pretrained backbone, split into the frozen stages and the last stage, which is trained by itself."""

    @torch_turn()
    def __init__(self, sample: Pixels, options: dict[str, Any]) -> None:
        self.body = backbone(sample.shape[1:], **options)[0].eval()
        self.last = LastStage(self.body.get_submodule("members.0"))  # type: ignore[arg-type]
        x = torch.as_tensor(sample[:2])
        with torch.no_grad():
            try:
                stage_input = self._stage_input(x)
                self.shape = tuple(stage_input.shape[1:])
                matches = torch.allclose(self.last(stage_input), self.body(x[None])[0], atol=1e-3)
            except (TypeError, ValueError, RuntimeError, IndexError):
                matches = False
        if not matches:
            raise InputError(
                f"The last stage of {options['encoder']} cannot run alone. Leave out --last-stage, "
                "or name an --encoder that is a ResNet, RegNet, ConvNeXt, ViT or DINOv2."
            )

    def activations(self, pixels: Pixels, device: torch.device) -> Activations:
        """The images' centre crops, taken through the frozen stages."""
        return Activations(self._read(pixels, device), (len(pixels), *self.shape))

    def _read(self, pixels: Pixels, device: torch.device) -> Iterator[Tensor]:
        with progress.task("Reading images", len(pixels)) as advance, devices.lent(self.body, device):
            for start in range(0, len(pixels), _BATCH):
                with torch_turn(), torch.no_grad():
                    stage_input = self._stage_input(torch.as_tensor(pixels[start : start + _BATCH], device=device))
                yield stage_input
                advance(len(stage_input))

    def joined(self, trained: nn.Module) -> nn.Module:
        """The whole backbone, with this ``last_stage`` body's weights in its last stage."""
        self.last.load_state_dict(trained.get_submodule("members.0").state_dict())
        return self.body

    def _stage_input(self, x: Tensor) -> Tensor:
        def stop(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            raise _StageReached(inputs[0])

        with self.last.stage.register_forward_pre_hook(stop):
            try:
                self.body(x[None])
            except _StageReached as reached:
                return reached.args[0]
        raise ValueError("The encoder never ran its last stage.")
