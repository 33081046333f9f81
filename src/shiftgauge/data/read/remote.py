"""Files behind a URL, through fsspec, which takes its credentials from the environment.

A library's own message may quote a URL or a key, so only the name of its error is ever passed on.
"""

import glob
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra
from shiftgauge.core.urls import without_credentials
from shiftgauge.data.read.table import MissingInput

# What the various stores call the mark of a file's version, best first.
_VERSIONS = "ETag", "etag", "md5Hash", "mtime", "LastModified", "last_modified", "Last-Modified", "updated", "created"
# Each file's signature, by its path below a folder.
Listing = dict[str, str | None]


class Remote:
    """A file, a folder or a pattern in some store.

    Attributes:
        is_file: once it is listed, whether it names one file.
    """

    def __init__(self, url: str) -> None:
        from fsspec.core import url_to_fs

        self.name, self.is_file = without_credentials(url), False
        if url.startswith(("s3://", "s3a://")):
            require_extra(f"Reading {self.name}", "s3", "s3fs")
        try:
            with self._explained():
                self._fs, self._path = url_to_fs(url)
        except InputError as error:
            hint = f"Check its form, and that the package which fsspec has for {url.partition(':')[0]}:// is installed."
            raise InputError(f"{str(error).partition('. ')[0]}. {hint}") from None
        self._is_web = url.startswith(("http://", "https://"))
        self.is_pattern = not self._is_web and glob.has_magic(self._path)
        levels = self._path.rstrip("/").split("/")
        self._base = "/".join(levels[: next((i for i, each in enumerate(levels) if glob.has_magic(each)), None)])

    def listing(self) -> Listing:
        """Every file at or under it, as it is now."""
        with self._explained():
            self._fs.invalidate_cache()
            if self.is_pattern:
                found = self._fs.glob(self._path, detail=True)
                for folder in [path for path, info in found.items() if info["type"] == "directory"]:
                    found |= self._fs.find(folder, detail=True)
                if not found:
                    self._fs.info(self._base)
            elif (info := self._fs.info(self._path))["type"] == "file" and not self._path.endswith("/"):
                self.is_file = True
                return {PurePosixPath(self.name.partition("::")[0]).name: _signature(info)}
            else:
                found = self._fs.find(self._path, detail=True)
        files = {path: info for path, info in found.items() if info["type"] == "file" and not path.endswith("/")}
        return {path.removeprefix(self._base).lstrip("/"): _signature(info) for path, info in files.items()}

    def lies_under(self, mark: str) -> bool:
        """Whether a folder above it has an entry of this name, as far as one may look."""
        levels = self._base.split("/")
        for end in range(1, len(levels) + self.is_pattern):
            with suppress(Exception):  # A key may be for one prefix alone.
                if self._fs.exists("/".join([*levels[:end], mark])):
                    return True
        return False

    def download(self, names: Iterable[str], folder: Path) -> None:
        """Copy the files that the folder lacks."""
        pairs = {folder / name: self._path if self.is_file else f"{self._base}/{name}" for name in names}
        if any(not path.resolve().is_relative_to(folder.resolve()) for path in pairs):
            raise InputError(f"{self.name} names files outside itself. Export its rows as Parquet.")
        if not (pairs := {path: theirs for path, theirs in pairs.items() if not path.exists()}):
            return
        for path in pairs:
            path.parent.mkdir(parents=True, exist_ok=True)
        with self._explained():
            if self.is_file:
                self._fs.get_file(self._path, str(*pairs))
            else:
                self._fs.get(list(pairs.values()), list(map(str, pairs)))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise MissingInput(f"There is nothing at {self.name}, or it cannot be reached. Check the URL.") from None
        except Exception as error:  # Each store has errors of its own.
            raise InputError(
                f"Cannot read {self.name} ({type(error).__name__}). Check the URL, the network and the credentials."
            ) from None


def _signature(info: dict[str, Any]) -> str | None:
    version = next((info[key] for key in _VERSIONS if info.get(key)), None)
    return None if version is None else f"{info.get('size')} {version}"
