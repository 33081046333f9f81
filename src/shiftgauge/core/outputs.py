"""Writing files and folders so that a failure leaves the old one, whole, and nothing else."""

import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeAlias

from shiftgauge.core.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]
MODEL_FILES = ("model.json", "arrays.safetensors")
# A monitor's database, and the application id in its header.
STATE_FILE = "monitor.sqlite"
STATE_MARK = b"sgmo"
_TEXT_TABLE = re.compile(r"\.(csv|tsv|jsonl|ndjson|json)(\.(gz|bz2|xz))?$", re.IGNORECASE)
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def is_pattern(path: Path) -> bool:
    """Whether a path has wildcards, and is no file's very name."""
    return glob.has_magic(str(path)) and not os.path.lexists(path)


def is_text_table(name: PathLike) -> bool:
    """Whether a file in a folder counts as a part of a table, by its name."""
    return _TEXT_TABLE.search(os.fspath(name)) is not None


def is_standard_output(path: PathLike | None) -> bool:
    """Whether a path names standard output."""
    return path is not None and os.fspath(path) in _STANDARD_OUTPUT


def is_stream(path: PathLike) -> bool:
    """Whether a path is written into and never replaced: a pipe, a device, or a file that the shell opened."""
    if is_standard_output(path) or os.fspath(path).startswith(("/dev/fd/", "/dev/stderr", "/proc/self/fd/")):
        return True
    with _as_input_error(path):
        return Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir())


def check_output(path: PathLike, inputs: Iterable[object] = (), *, folder: bool = False) -> None:
    """Refuse, before any work, a path that cannot be written, or that would replace an input or a part of one."""
    paths = [Path(given).expanduser() for given in inputs if isinstance(given, str | os.PathLike)]
    if is_stream(path):
        if folder:
            raise InputError(f"{path} is a pipe or a device, and this output is a folder. Choose another path.")
        if is_standard_output(path) and any(map(is_standard_output, paths)):
            raise InputError("Only one output can go to standard output. Give the other a file.")
        return
    path = Path(path).expanduser()
    with _as_input_error(path):
        if given := next((given for given in paths if would_alter(path, given)), None):
            raise InputError(
                f"Writing {path} would overwrite or alter {given}, which this call uses. Choose another path."
            )
        if path.resolve().name in MODEL_FILES and all((path.resolve().parent / f).exists() for f in MODEL_FILES):
            raise InputError(f"{path} is part of a saved model. Choose another path.")
        if path.exists() and path.is_dir() != folder:
            is_a, wanted = ("file", "folder") if folder else ("folder", "file")
            raise InputError(f"{path} is a {is_a}, and this output is a {wanted}. Choose another path.")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Choose another path, or make it writable.")
        with _scratch(path.resolve().parent):
            pass


def would_alter(path: Path, given: Path) -> bool:
    """Whether the path is an input, holds it, or is in it already. A new file would join a model or a table."""
    if is_pattern(given):
        return _matches(path.absolute(), given.absolute())
    if not os.path.exists(given):  # noqa: PTH110 - Path.exists raises for text that is too long to be a name.
        return given.resolve() == path.resolve() if len(given.name) < 256 else False
    if path.exists() and any(path.samefile(each) for each in (given, *given.resolve().parents)):
        return True
    if path.exists() and any(each.is_symlink() and each.resolve() == path.resolve() for each in given.rglob("*")):
        return True
    above = (*path.resolve().parents, *Path(os.path.abspath(path)).parents)  # noqa: PTH100 - links must stay.
    inside = any(each.exists() and each.samefile(given) for each in above)
    return inside and (
        path.exists()
        or (given / MODEL_FILES[0]).exists()
        or (_is_part(path) and any(_is_part(each) and each.name != "metadata.csv" for each in given.rglob("*")))
    )


def _is_part(path: Path) -> bool:
    return path.suffix == ".parquet" or is_text_table(path)


def _matches(path: Path, pattern: Path) -> bool:
    """Whether a pattern would take in a file, by its own name or by a folder's."""
    if "**" in pattern.parts:
        return fnmatch(str(path), str(pattern).replace(f"**{os.sep}", "*"))
    return any(each.match(str(pattern)) for each in (path, *(path.parents if _is_part(path) else ())))


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a fresh path to write a file or folder to. If the block succeeds, that takes the place of ``path``.

    It keeps the permissions of what it replaces. A stream is sent the finished file.
    """
    stream = is_stream(path)
    real = Path(path).expanduser().resolve()
    with _as_input_error(path), _scratch(None if stream else real.parent) as scratch:
        new, old = scratch / f"new{real.suffix[:16]}", scratch / "old"
        yield new
        if stream:
            _send(new, path)
            return
        for each in (new, *new.glob("*")):
            _copy_permissions(each, real / each.relative_to(new))
        try:
            if new.is_dir() and real.is_dir():
                real.replace(old)  # No rename replaces a folder that holds files.
            new.replace(real)
        finally:
            if old.exists() and not real.exists():
                old.replace(real)


def _send(file: Path, stream: PathLike) -> None:
    standard = is_standard_output(stream)
    sys.stdout.flush()
    with file.open("rb") as content, open(1 if standard else stream, "ab", closefd=not standard) as out:
        shutil.copyfileobj(content, out)


def _copy_permissions(new: Path, old: Path) -> None:
    if old.exists():
        with suppress(PermissionError, AttributeError):  # Only root can give a file away, and Windows has no chown.
            os.chown(new, -1, old.stat().st_gid)
            os.chown(new, old.stat().st_uid, -1)
        shutil.copymode(old, new)


@contextmanager
def _scratch(parent: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".shiftgauge-", dir=parent, ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextmanager
def _as_input_error(path: PathLike) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose a place that exists, is writable and has room."
        ) from error
