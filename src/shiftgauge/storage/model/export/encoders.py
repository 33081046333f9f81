"""Image encoders in the graph: the resizing written out, and the network as torch exports it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn

from shiftgauge.core.devices import first_line
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra, torch_turn
from shiftgauge.data.encode.schema import Column
from shiftgauge.data.encoders.framing import Framing
from shiftgauge.methods.predictors import Net
from shiftgauge.storage.model.export.graph import OPSETS, Graph, Tensor


def embedded(graph: Graph, column: Column) -> Tensor:
    """A frozen encoder's features of an input of pixels."""
    assert column.encoder is not None
    tower = column.encoder.fresh_tower()
    return _through(tower, squares(graph, column, tower.framing), tower.framing.side)


def squares(graph: Graph, column: Column, framing: Framing) -> Tensor:
    """An input of images of any one size, as the (rows, 3, side, side) that ``Pixels`` or a processor makes of them."""
    pixels = graph.input(column.name, np.uint8, ["height", "width", 3], "RGB images, all of one size, from 0 to 255")
    size, unused = [framing.side] * 2, np.empty(0, np.float32)
    # These are Pillow's filters.
    options: dict[str, Any] = {"antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5, "axes": [2, 3]}
    options["mode"] = "cubic" if framing.bicubic else "linear"
    options["keep_aspect_ratio_policy"] = "stretch" if framing.squashed else "not_smaller"
    resized = pixels.astype(np.float32).op("Transpose", perm=[0, 3, 1, 2]).op("Resize", unused, unused, size, **options)
    return resized.op("CenterCropPad", size, axes=[2, 3]).op("Round").op("Clip", np.float32(0), np.float32(255))


def fine_tuned_scores(net: Net, X: Tensor) -> Tensor:
    """The logits of a network that was trained through its encoder."""
    return _through(_OneMember(net.module), X, net.shape[-1])


class _OneMember(nn.Module):
    def __init__(self, stacked: nn.Module) -> None:
        super().__init__()
        self.stacked = stacked

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.stacked(x[None])[0]


def _through(module: nn.Module, X: Tensor, side: int) -> Tensor:
    require_extra("Exporting an encoder", "onnx", "onnxscript")
    try:
        with torch_turn(), torch.no_grad(), _silenced():
            program = torch.onnx.export(
                module.eval(),
                (torch.zeros(2, 3, side, side),),
                dynamic_shapes=({0: torch.export.Dim.DYNAMIC},),
                opset_version=OPSETS[""],
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f"torch cannot export this encoder ({first_line(error.__cause__ or error)}). Serve the model with predict."
        ) from error
    assert program is not None
    return X.graph.inline(program.model_proto, X)


@contextmanager
def _silenced() -> Iterator[None]:
    """The exporter tells of each operator that it skips, and of each constant that it does not fold."""
    levels = {logger: logger.level for logger in map(logging.getLogger, ("torch.onnx", "onnxscript", "onnx_ir"))}
    try:
        for logger in levels:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
