"""The files that a path, a pattern or a URL stands for."""

import copy
import glob
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Collection
from fnmatch import fnmatch
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple, Self

from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.notes import warn
from shiftgauge.core.outputs import PathLike, is_pattern, is_text_table
from shiftgauge.core.urls import is_url, without_credentials
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.folders import walk
from shiftgauge.data.read.formats import delta
from shiftgauge.data.read.formats.images import is_image_source
from shiftgauge.data.read.formats.parquet import PARQUET, VERSIONED, is_parquet
from shiftgauge.data.read.remote import Listing, Remote
from shiftgauge.data.read.table import MissingInput


class Contents(NamedTuple):
    """What a location holds.

    Attributes:
        kind: "whole" for one file or a folder of images, and "parts" for the files of one table.
        files: in the order of reading, each one's signature, which changes when it does; None if that cannot be told.
    """

    kind: Literal["whole", "parts", "delta"]
    files: Listing


class Location(os.PathLike[str]):
    """It is listed once, when first asked, and remote files are downloaded once. As text it shows no credential.

    Attributes:
        passed_over: once it is listed, the names of text tables that stand beside Parquet parts.
    """

    def __init__(self, given: PathLike) -> None:
        text = os.fspath(given)
        if text.startswith("file://"):
            text = text.removeprefix("file://")
        self._url = text if is_url(text) else None
        self.name = without_credentials(text) if self._url else str(Path(text).expanduser())
        self.passed_over: list[str] = []
        self._whole = self

    @classmethod
    def of(cls, given: PathLike) -> Self:
        """The location that a path or URL names, or that it is already."""
        return given if isinstance(given, cls) else cls(given)

    def __fspath__(self) -> str:
        return self.name

    __str__ = __fspath__

    @property
    def is_remote(self) -> bool:
        """Whether it is behind a URL."""
        return self._url is not None

    @property
    def is_empty_folder(self) -> bool:
        """Whether it is a local folder with no file of any kind, or a pattern in one."""
        return self._url is None and not any(walk(self.folder, _is_hidden))

    def only(self, names: Collection[str]) -> Self:
        """The same, with no other files than these."""
        kind, files = self.contents
        part = copy.copy(self)
        part.contents = Contents(kind, {name: each for name, each in files.items() if name in names})
        return part

    @cached_property
    def contents(self) -> Contents:
        """Its files, by their paths below ``folder``."""
        return self._local_contents() if self._url is None else self._remote_contents()

    @cached_property
    def folder(self) -> Path:
        """The local folder that its files are in, or are downloaded to."""
        if self._url is not None:
            if self._whole is not self:
                return self._whole.folder
            folder = Path(tempfile.mkdtemp(prefix="shiftgauge-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            return folder
        path = Path(self.name)
        if is_pattern(path):
            return Path(*takewhile(lambda level: not glob.has_magic(level), path.parts))
        return path if path.is_dir() else path.parent

    def paths(self) -> list[Path]:
        """Its files on the local disk."""
        files = self.contents.files
        if self._url is not None:
            self._remote.download(files, self.folder)
        return [self.folder / name for name in files]

    def name_of(self, path: Path) -> str:
        """What messages call one of its files."""
        if self._url is None or self._remote.is_file:
            return self.name if self._url else str(path)
        levels = takewhile(lambda level: not glob.has_magic(level), self.name.rstrip("/").split("/"))
        return "/".join([*levels, path.relative_to(self.folder).as_posix()])

    @cached_property
    def _remote(self) -> Remote:
        assert self._url is not None
        return Remote(self._url)

    def _local_contents(self) -> Contents:
        path, folder = Path(self.name), self.folder
        if is_pattern(path):
            matches = [Path(each) for each in glob.glob(self.name, recursive=True)]  # noqa: PTH207
            matches = [each for each in matches if self._is_shown(each.relative_to(folder).as_posix())]
            if not folder.is_dir():
                raise MissingInput(f"There is no folder {folder}, for {path}. Check the path.")
            found = [file for each in matches for file in (self._parts_in(each) if each.is_dir() else [each])]
        elif not path.exists():
            near = did_you_mean(path.name, (each.name for each in path.parent.glob("*")))
            raise MissingInput(f"There is no file {path}.{near or ' Check the path.'}")
        elif not path.is_dir():
            return Contents("whole", {path.name: _signature(path)})
        elif (path / delta.LOG).is_dir():
            return Contents("delta", delta.current_files(path, self.name))
        elif path.suffix.lower() not in PARQUET and is_image_source(path):
            stamps = [each.stat().st_mtime_ns for each in walk(path, _is_hidden) if each.exists()]
            return Contents("whole", {"": f"{len(stamps)} {max(stamps, default=0)}"})
        else:
            found = self._parts_in(path)
        # A part that a link leads to as well is read once, under its own path.
        real, parents = folder.resolve(), {parent: parent.resolve() for parent in {each.parent for each in found}}
        distinct: dict[Path, str] = {}
        for each in found:
            name, own = (
                each.relative_to(folder),
                each.resolve() if each.is_symlink() else parents[each.parent] / each.name,
            )
            if own not in distinct or own == real / name:
                distinct[own] = name.as_posix()
        return _in_order({name: _signature(folder / name) for name in distinct.values()})

    def _parts_in(self, folder: Path) -> list[Path]:
        files = list(walk(folder, _is_hidden))
        return list(
            map(
                Path,
                self._tables([str(p) for p in files if not is_text_table(p) and is_parquet(p)], list(map(str, files))),
            )
        )

    def _remote_contents(self) -> Contents:
        remote = self._remote
        files = remote.listing()
        if remote.is_file:
            return Contents("whole", files)
        if not remote.is_pattern and (log := [name for name in files if name.startswith(f"{delta.LOG}/")]):
            remote.download(log, self.folder)
            return Contents("delta", delta.current_files(self.folder, self.name))
        for table, mark in VERSIONED.items():
            is_marked = any(fnmatch(f"/{name}/", f"*/{mark}/*") for name in files)
            if is_marked or (mark == delta.LOG and remote.lies_under(mark)):
                remedy = "Pass the table's own URL" if mark == delta.LOG else "Export its rows as Parquet"
                raise InputError(f"{self} holds files of {table} table, and some may be of deleted rows. {remedy}.")
        names = list(filter(self._is_shown, files))
        pattern = PurePosixPath(self.name).name
        named = [name for name in names if remote.is_pattern and fnmatch(PurePosixPath(name).name, pattern)]
        others = sorted({*names} - {*named})
        parquet = [name for name in others if PurePosixPath(name).suffix.lower() in PARQUET]
        # Hive's parts have no suffix. Their format shows once they are downloaded.
        parts = self._tables(parquet, others) or [name for name in others if not PurePosixPath(name).suffix]
        return _in_order({name: files[name] for name in (*named, *parts)})

    def _tables(self, parquet: list[str], every: list[str]) -> list[str]:
        """Of a folder's files, the Parquet parts, or without any the CSV and JSON Lines files."""
        text = sorted(filter(is_text_table, every))
        if parquet and text:
            self.passed_over += [PurePosixPath(each).name for each in text]
            names = listed(self.passed_over, 3)
            warn(f"Only the Parquet parts of {self} are read, and not {names}. A pattern such as *.csv names others.")
        return parquet or text

    def _is_shown(self, name: str) -> bool:
        """Whether a file is not hidden, or the pattern asks for such names."""
        asked = [level for level in PurePosixPath(self.name).parts if _is_hidden(level)]
        return all(not _is_hidden(level) or any(fnmatch(level, each) for each in asked) for level in name.split("/"))


def _is_hidden(name: str) -> bool:
    """Writers hide their marks and unfinished files behind _ or a dot."""
    return name.startswith((".", "_"))


def _signature(path: Path) -> str | None:
    return f"{(found := path.stat()).st_size} {found.st_mtime_ns}" if path.is_file() else None


def _in_order(files: Listing) -> Contents:
    """By name, with part 2 before part 10."""
    names = sorted(files, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return Contents("parts", {name: files[name] for name in names})
