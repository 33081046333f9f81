"""Results kept between commands. SQLite makes each write whole, however many commands run or are stopped."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from shiftgauge.core import notes


def cache_folder() -> Path:
    """SHIFTGAUGE_CACHE, or else the user's cache folder."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "shiftgauge"
    return Path(os.environ.get("SHIFTGAUGE_CACHE") or usual).expanduser()


def recall(shelf: str, keys: Iterable[str]) -> dict[str, bytes]:
    """The cached values on a shelf, for those of the keys that it has."""
    found: dict[str, bytes] = {}
    with _opened(shelf) as database:
        for key in keys:
            found.update(database.execute("SELECT key, value FROM kept WHERE key = ?", (key,)))
    return found


def keep(shelf: str, values: Mapping[str, bytes]) -> None:
    """Add values to a shelf."""
    with _opened(shelf) as database:
        database.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?)", values.items())


@contextmanager
def _opened(shelf: str) -> Iterator[sqlite3.Connection]:
    """One transaction on a shelf. A cache that fails costs time, and never the result."""
    path = cache_folder() / f"{shelf}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        database = _connect(path)
    except (OSError, sqlite3.Error) as error:
        _warn(path, error)
        database = _connect(":memory:")
    try:
        with closing(database), database:
            yield database
    except sqlite3.Error as error:
        _warn(path, error)


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60)
    database.execute("CREATE TABLE IF NOT EXISTS kept (key TEXT PRIMARY KEY, value BLOB)")
    return database


def _warn(path: Path, error: Exception) -> None:
    notes.warn(
        f"The cache {path} cannot be used ({error}), so its work is done afresh each time. "
        "Delete the file, or set SHIFTGAUGE_CACHE to a writable folder."
    )
