"""The frame that every public call runs in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from shiftgauge.core import notes, parallel, progress
from shiftgauge.core.outputs import PathLike, check_output


@contextmanager
def call(quiet: bool, scheduler: str | None) -> Iterator[notes.Log]:
    """The frame of one public call: its notes, its progress bars and its cluster.

    NumPy's products here are small, and its idle threads would compete with those of torch and LightGBM.
    """
    with notes.collect() as log, progress.shown(quiet), parallel.cluster(scheduler), threadpool_limits(1, "blas"):
        yield log


def check_outputs(outputs: list[PathLike | None], *inputs: Any) -> None:
    """Refuse, before any work, output files that cannot be written, or that clash with an input or each other."""
    given = [path for path in outputs if path is not None]
    for number, path in enumerate(given):
        check_output(path, [*paths_in(inputs), *given[:number]])


def paths_in(inputs: tuple[Any, ...]) -> list[Any]:
    """The inputs with lists and dicts of sources opened up. ``check_output`` passes over what is not a path."""
    groups = (i.values() if isinstance(i, dict) else i if isinstance(i, list | tuple) else [i] for i in inputs)
    return [item for group in groups for item in group]
