"""Writing files and folders so that a failure leaves the old one, whole, and nothing else."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from shiftgauge.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[object] = (), *, folder: bool = False) -> None:
    """Refuse, before any work, a path that cannot be written or that is, or holds, one of the inputs."""
    path = Path(path)
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            continue
        given = Path(given)
        if given.resolve() == path.resolve() or (given.exists() and path.resolve() in given.resolve().parents):
            raise InputError(f"Writing {path} would overwrite {given}, which this call uses. Choose another path.")
    if path.exists() and path.is_dir() != folder:
        is_a, wanted = ("file", "folder") if folder else ("folder", "file")
        raise InputError(f"{path} is a {is_a}, and this output is a {wanted}. Choose another path.")
    with _scratch_beside(path):
        pass


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a fresh path to write a file or folder to; it takes the place of ``path`` if the block succeeds."""
    path = Path(path).resolve()
    with _scratch_beside(path) as scratch:
        new, old = scratch / path.name, scratch / f"{path.name}.old"
        yield new
        try:
            if new.is_dir() and path.is_dir():
                path.replace(old)  # No rename replaces a folder that holds files.
            new.replace(path)
        finally:
            if old.exists() and not path.exists():
                old.replace(path)


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    scratch = None
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".shiftgauge-", dir=path.resolve().parent))
        yield scratch
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose a folder that exists, is writable and has room."
        ) from error
    finally:
        if scratch is not None:
            shutil.rmtree(scratch, ignore_errors=True)
