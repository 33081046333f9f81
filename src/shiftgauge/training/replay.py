"""A training step captured once as a CUDA graph, and replayed for each batch."""

from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor

from shiftgauge.core import notes
from shiftgauge.core.devices import first_line
from shiftgauge.training.batches import Batch, Part

_STEPS_BEFORE_CAPTURE = 3


class Replay:
    """Takes a few ordinary steps, and then replays. If the capture fails, every step is an ordinary one."""

    def __init__(self, device: torch.device) -> None:
        # Without a stream of our own, torch captures on a stream of whichever device it first captured on.
        self.device, self.stream = device, torch.cuda.Stream(device)
        self._steps = 0
        self._captured: tuple[torch.cuda.CUDAGraph, Batch, Tensor] | None = None

    def __call__(self, take_step: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
        """Take one step and return its loss."""
        self._steps += 1
        if self._steps <= _STEPS_BEFORE_CAPTURE:
            return self._warm_up(take_step, batch)
        if self._steps == _STEPS_BEFORE_CAPTURE + 1:
            self._capture(take_step, batch)
        if self._captured is None:
            return take_step(batch)
        graph, static, loss = self._captured
        for name, part in batch.items():
            for static_tensor, new in zip(static[name], part, strict=True):
                static_tensor.copy_(new)
        graph.replay()
        return loss

    def _warm_up(self, take_step: Callable[[Batch], Tensor], batch: Batch) -> Tensor:
        """A real step on the side stream, which CUDA asks for before a capture."""
        main = torch.cuda.current_stream(self.device)
        self.stream.wait_stream(main)
        with torch.cuda.stream(self.stream):
            loss = take_step(batch)
        main.wait_stream(self.stream)
        return loss

    def _capture(self, take_step: Callable[[Batch], Tensor], batch: Batch) -> None:
        """Capture one step as a graph. Capturing runs nothing, so a failure leaves the weights as they were."""
        static = {name: Part(*(tensor.clone() for tensor in part)) for name, part in batch.items()}
        try:
            graph, loss = self._graph_of(lambda: take_step(static))
            self._captured = graph, static, loss
        except RuntimeError as error:
            notes.warn(f"A training step could not be captured as a CUDA graph ({first_line(error)}), so it is slower.")
            # A failed capture can leave the random generator refusing to draw. One that ends well frees it.
            with suppress(RuntimeError):
                self._graph_of(static["source"].y.clone)

    def _graph_of(self, work: Callable[[], Tensor]) -> tuple[torch.cuda.CUDAGraph, Tensor]:
        graph = torch.cuda.CUDAGraph()
        # The outer block puts the caller's stream back, which torch does not do after a failure.
        with torch.cuda.stream(torch.cuda.current_stream(self.device)), torch.cuda.graph(graph, stream=self.stream):
            return graph, work()
