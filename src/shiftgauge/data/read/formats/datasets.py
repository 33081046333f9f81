"""A network's data: torch Datasets and DataLoaders, and tuples of several inputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import is_a, torch_turn
from shiftgauge.core.notes import note
from shiftgauge.data.read.limits import MAX_DENSE_CELLS, MAX_ROWS, at_most
from shiftgauge.data.read.table import Expected

_BATCH = 256


def is_dataset(given: Any) -> bool:
    """Whether an object is a torch Dataset or DataLoader."""
    return is_a(given, "torch", "Dataset", "DataLoader")


def gathered(given: Any, where: str) -> Any:
    """What one batch of all the rows would be: a tensor, or a tuple or dict of them. Texts come as arrays."""
    import torch

    batches, rows, cells = [], 0, 0
    try:
        with torch_turn(own_settings=False), torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)  # For transforms that draw at random.
            for batch in _in_order(given):
                batches.append(batch := _plain(batch))
                parts = _leaves(batch)
                rows = rows + len(parts[0])
                cells = cells + sum(int(np.prod(part.shape)) for part in parts)
                at_most(where, rows, MAX_ROWS, "rows or more", "Pass a Subset of them.")
                at_most(where, cells, MAX_DENSE_CELLS, "cells or more", "Pass a Subset of the rows.")
        if not batches:
            raise InputError(f"{where} is a {type(given).__name__} with no rows.")
        return _joined(batches)
    except InputError:
        raise
    except Exception as error:  # The user's own code runs here.
        raise InputError(
            f"{where} is a {type(given).__name__} whose rows cannot be gathered: {error!r:.300}. A Dataset must give "
            "PIL images, tensors, arrays, numbers or texts, and its tensors and arrays must have one shape in a batch. "
            "Pad sequences in a DataLoader's collate_fn."
        ) from error


def _in_order(given: Any) -> Any:
    """A loader of every row once, in the Dataset's order, so that predictions line up with rows."""
    from torch.utils import data

    if not isinstance(given, data.DataLoader):
        return data.DataLoader(given, _BATCH, collate_fn=_collated)
    if given.batch_sampler is None:  # Its Dataset gives whole batches.
        return given
    sampler, rows = getattr(given.batch_sampler, "sampler", None), None
    if isinstance(sampler, data.RandomSampler | data.WeightedRandomSampler):
        rows = list(range(len(given.dataset)))  # type: ignore[arg-type]
    elif not isinstance(given.dataset, data.IterableDataset):
        rows = sorted({int(row) for batch in (given.batch_sampler if sampler is None else [sampler]) for row in batch})
    size = given.batch_size or _BATCH
    workers = 0 if rows is None else given.num_workers
    return data.DataLoader(given.dataset, size, sampler=rows, collate_fn=given.collate_fn, num_workers=workers)


def _collated(rows: list[Any]) -> Any:
    """As torch makes a batch of them, but for PIL images, which it refuses."""
    from torch.utils.data import default_collate

    if is_a(rows[0], "PIL", "Image"):
        return rows
    if isinstance(rows[0], tuple) and is_a(rows[0][0], "PIL", "Image"):
        return tuple(_collated(list(parts)) for parts in zip(*rows, strict=True))
    return default_collate(rows)


def _plain(batch: Any) -> Any:
    import torch

    if isinstance(batch, Mapping):
        return {name: _plain(part) for name, part in batch.items()}
    if isinstance(batch, list | tuple):
        if isinstance(batch[0], torch.Tensor | np.ndarray | Mapping | list | tuple):
            return tuple(map(_plain, batch))
        return np.fromiter(batch, object)
    return torch.as_tensor(batch).detach().cpu()


def _leaves(batch: Any) -> list[Any]:
    parts = batch.values() if isinstance(batch, dict) else batch if isinstance(batch, tuple) else None
    return [batch] if parts is None else [leaf for part in parts for leaf in _leaves(part)]


def _joined(batches: list[Any]) -> Any:
    import torch

    first = batches[0]
    if isinstance(first, dict):
        return {name: _column(_joined([batch[name] for batch in batches])) for name in first}
    if isinstance(first, tuple):
        return tuple(_joined(list(parts)) for parts in zip(*batches, strict=True))
    if len({batch.shape[1:] for batch in batches}) > 1:  # Each batch was padded to its own length.
        return np.fromiter((row for batch in batches for row in batch.numpy()), object)
    return np.concatenate(batches) if isinstance(first, np.ndarray) else torch.cat(batches)


def _column(part: Any) -> Any:
    """torch batches a list of numbers, such as a tokenizer's, as one tensor for each place in it."""
    return np.stack(part, axis=1) if isinstance(part, tuple) else part


def rows_and_labels(parts: tuple[Any, ...], where: str, expected: Expected, *, batched: bool) -> tuple[Any, Any]:
    """A tuple's inputs, several of them as a dict of columns; and its last part, if labels are expected."""
    labelled = expected.labelled and len(parts) > 1
    count = len(parts) - 1 if labelled else sum(name == f"input_{i}" for i, name in enumerate(expected.names))
    rows = parts[:count] if count > 1 and are_inputs(parts[:count], batched) else parts[0]
    if are_inputs(rows, batched):
        if labelled:
            note(f"{where} is read as {len(rows)} inputs, and then its labels.")
        rows = {f"input_{i}": part for i, part in enumerate(rows)}
    return rows, parts[-1] if labelled else None


def are_inputs(given: Any, batched: bool = False) -> bool:
    """Whether an object is a tuple of a network's inputs, each with all the rows, and not a tuple of rows."""
    arrays = isinstance(given, tuple) and all(hasattr(part, "ndim") and not hasattr(part, "columns") for part in given)
    return arrays and (batched or any(part.ndim > 1 for part in given))
