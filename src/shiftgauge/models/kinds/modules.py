"""torch modules."""

import inspect
import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np

from shiftgauge.core.libraries import torch_turn
from shiftgauge.models.calling import Adapter
from shiftgauge.models.raw_outputs import RawOutput, to_raw_output
from shiftgauge.models.rows import Converter, Layout, by_name, dense, listed_column, only

_TABLE_ROWS = 1024
_LARGE_ROWS = 32


def adapter(module: Any, layout: Layout) -> Adapter:
    """The adapter for a module that takes one tensor, or one for each column: by name, by position, or in a dict."""
    layout.require_transform()
    several: list[Callable[[Any, Converter], Any]] = [
        lambda rows, tensor: module(**{name: tensor(part) for name, part in by_name(rows).items()}),
        lambda rows, tensor: module(*map(tensor, by_name(rows).values())),
        lambda rows, tensor: module({name: tensor(part) for name, part in by_name(rows).items()}),
        lambda rows, tensor: module(tuple(map(tensor, by_name(rows).values()))),
    ]
    whole = [lambda rows, tensor: module(tensor(dense(rows))), lambda rows, _: module(listed_column(rows))]
    names = _arguments(module, layout)
    named = [(partial(only, names), several[0])] if names else []
    if "input_0" in layout.of_kind():  # The names are ours.
        several = several[1:]
    # A model of sequences takes any length, so it would not fail on its inputs joined end to end.
    apart = layout.source.given.container == "dict" or len(layout.of_kind("block")) > 1
    calls = several + whole if apart else whole + several
    offers: list[tuple[Converter, Callable[[Any, Converter], Any]]] = [*named, *product(layout.choices(), calls)]

    def run(choice: Converter, call: Callable[[Any, Converter], Any], cast: str, rows: Any) -> RawOutput:
        import torch

        modes = {layer: layer.training for layer in module.modules()}
        try:
            with torch.no_grad():
                with suppress(NotImplementedError):  # An exported program's mode is fixed.
                    module.eval()
                output = call(choice(rows), partial(_tensor, module, cast))
        finally:
            for layer, training in modes.items():
                layer.training = training
        output = tuple(output) if isinstance(output, list) and isinstance(output[0], torch.Tensor) else output
        raw_output = to_raw_output(output, rows.shape[0], len(layout.schema.classes))
        return replace(raw_output, names=class_names(module) if len(layout.schema.classes) else None, scale="logits")

    with_torch_lock = torch_turn(own_settings=False)
    casts = ("floats", "all", "none")
    runs = [with_torch_lock(partial(run, choice, call, cast)) for choice, call in offers for cast in casts]
    small = all(column.kind not in ("block", "text") for column in layout.schema.columns)
    return Adapter(type(module).__name__, runs, _TABLE_ROWS if small and layout.schema.width < 64 else _LARGE_ROWS)


def _arguments(module: Any, layout: Layout) -> tuple[Hashable, ...]:
    """A table's columns that ``forward`` takes by keyword, if it names two, or the only column of vectors."""
    try:
        taken = inspect.signature(module.forward).parameters
    except ValueError:  # A traced module shows none.
        return ()
    blocks, given = layout.of_kind("block"), layout.source.given
    if given.container == "dict" or next(iter(taken), None) not in blocks:
        return ()
    names: list[Hashable] = [name for name in taken if name in layout.source.raw and name not in given.apart]
    if any(each.kind is each.VAR_KEYWORD for each in taken.values()):
        names += [name for name in blocks if name not in names]
    return tuple(names) if len(names) > 1 or names == blocks else ()


def class_names(model: Any) -> list[Any] | None:
    """The classes of a model's outputs: its ``classes_``, or those that a transformers model was given."""
    if hasattr(model, "classes_"):
        return list(model.classes_)
    labels = getattr(getattr(model, "config", None), "id2label", None) or {}
    named = [labels[number] for number in sorted(labels)]
    return None if all(re.fullmatch(r"LABEL_\d+", str(name)) for name in named) else named


def _tensor(module: Any, cast: str, array: Any) -> Any:
    """An array on the module's device. Of "floats", whole numbers stay so, as token ids must; bytes are pixels."""
    import torch

    like = next((p for p in chain(module.parameters(), module.buffers()) if p.is_floating_point()), torch.zeros(()))
    tensor = torch.tensor(np.ascontiguousarray(array))
    if cast == "all" or (cast == "floats" and (tensor.is_floating_point() or tensor.dtype == torch.uint8)):
        return tensor.to(like)
    return (tensor if cast == "none" or tensor.dtype == torch.bool else tensor.long()).to(like.device)
