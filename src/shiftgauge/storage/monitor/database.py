"""One SQLite file, changed in one transaction a run. That is what makes a kill, a full disk or a second run safe."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
from safetensors import numpy as safetensors
from scipy import sparse

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import STATE_FILE, STATE_MARK, PathLike
from shiftgauge.core.types import Array, Matrix

FILE, VERSION = STATE_FILE, 4
# Where an entry belongs to no window.
SHARED = -(2**62)
# An entry that is there while what ``shiftgauge run`` shows of a state is up to date.
SHOWN_IS_CURRENT = "shown is current"
_APPLICATION = int.from_bytes(STATE_MARK)
# SQLite waits where no signal reaches it, so the wait for a lock is made of short ones.
_WAIT_SECONDS, _TRY_SECONDS = 900, 0.2
Arrays = dict[str, Array]


class Database:
    """Entries by name and window: JSON, or arrays as safetensors."""

    def __init__(self, connection: sqlite3.Connection, prefix: str = "") -> None:
        self._connection, self._prefix = connection, prefix

    def of_model(self, number: int) -> "Database":
        """The entries of one of the state's models. The first also has those that are about them all."""
        return Database(self._connection, f"{number}/" if number else "")

    @property
    def version(self) -> int:
        """The format."""
        return int(self._run("PRAGMA user_version").fetchone()[0])

    def mark_as_current(self) -> None:
        """Record that the entries are now in this release's format."""
        self._run(f"PRAGMA user_version = {VERSION}")

    def windows(self, name: str) -> list[int]:
        """Those that have this entry, in order."""
        return [
            row[0]
            for row in self._run("SELECT window FROM entries WHERE name = ? ORDER BY window", self._prefix + name)
        ]

    def read(self, name: str, window: int = SHARED) -> Any:
        """JSON data, or None."""
        return json.loads(self._get(name, window) or "null")

    def write(self, name: str, value: Any, window: int = SHARED) -> None:
        """JSON data."""
        self._put(name, window, json.dumps(value).encode())

    def read_arrays(self, name: str, window: int = SHARED) -> Arrays:
        """Arrays by name, or none."""
        return safetensors.load(blob) if (blob := self._get(name, window)) else {}

    def write_arrays(self, name: str, arrays: Mapping[str, Array | None], window: int = SHARED) -> None:
        """Arrays by name, leaving out any None."""
        kept = {key: np.ascontiguousarray(array) for key, array in arrays.items() if array is not None}
        self._put(name, window, safetensors.save(kept))

    def delete(self, name: str, window: int = SHARED) -> None:
        """Delete an entry, if it is there."""
        self._run("DELETE FROM entries WHERE name = ? AND window = ?", self._prefix + name, window)

    def _get(self, name: str, window: int) -> bytes | None:
        row = self._run(
            "SELECT digest, data FROM entries WHERE name = ? AND window = ?", self._prefix + name, window
        ).fetchone()
        if row is not None and row[0] != hashlib.sha256(row[1]).digest():
            raise sqlite3.DatabaseError(f"its entry {name!r} does not match its checksum")
        return None if row is None else row[1]

    def _put(self, name: str, window: int, data: bytes) -> None:
        digest = hashlib.sha256(data).digest()
        self._run("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", self._prefix + name, window, digest, data)

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)


# The files that this thread has a transaction on.
_open: ContextVar[Mapping[Path, Database]] = ContextVar("open", default=MappingProxyType({}))


@contextmanager
def transaction(folder: PathLike | None, name: str = FILE) -> Iterator[Database]:
    """The state, or without a folder a temporary one. Nothing changes unless the block ends well; other runs wait.

    A block inside another on the same file is a part of its transaction.
    """
    path = None if folder is None else Path(folder).expanduser()
    if path is not None and (file := path.resolve() / name) in _open.get():
        yield _open.get()[file]
        return
    with _begun(path, name) as database:
        token = _open.set({**_open.get(), **({} if path is None else {file: database})})
        try:
            yield database
        finally:
            _open.reset(token)


@contextmanager
def _begun(path: Path | None, name: str) -> Iterator[Database]:
    where = "the temporary state" if path is None else f"the state in {path}" if name == FILE else str(path / name)
    try:
        if path is not None:
            path.mkdir(exist_ok=True, parents=True)
        file = "" if path is None else path / name
        with closing(sqlite3.connect(file, timeout=_TRY_SECONDS, isolation_level=None)) as connection:
            # Deleted rows are overwritten, and their room is used again.
            for statement in ("PRAGMA page_size = 16384", "PRAGMA secure_delete = ON", "BEGIN IMMEDIATE"):
                _when_free(connection, statement, where)
            _prepare(connection, where)
            yield Database(connection)
            _when_free(connection, "COMMIT", where)
    except sqlite3.DataError as error:
        raise InputError(
            f"Cannot update {where}: one window's rows take over the 1 GB that SQLite allows an entry ({error}). "
            "It is as it was before this run. Start a state with a shorter --every."
        ) from error
    except sqlite3.OperationalError as error:
        locked = "Another run still has it. Try again once that has ended." if "locked" in str(error) else ""
        remedy = locked or "Check that its disk has room and is writable, and run this again."
        raise InputError(f"Cannot update {where}: {error}. It is as it was before this run. {remedy}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot read {where}, which is damaged: {error}. Restore it from a copy.") from error


def _when_free(connection: sqlite3.Connection, statement: str, where: str) -> None:
    """Run a statement that needs a lock, once no other run has it."""
    start = time.monotonic()
    while True:
        try:
            connection.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() - start > _WAIT_SECONDS:
                raise
        notes.warn(f"Waiting for another run to finish with {where}, for up to {_WAIT_SECONDS // 60} minutes.")
        time.sleep(_TRY_SECONDS / 10)


def _prepare(connection: sqlite3.Connection, where: str) -> None:
    application, version, tables = (
        connection.execute(query).fetchone()[0]
        for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
    )
    if not tables:
        connection.execute(f"PRAGMA application_id = {_APPLICATION}")
        connection.execute(f"PRAGMA user_version = {VERSION}")
        columns = "name TEXT, window INTEGER, digest BLOB, data BLOB, PRIMARY KEY (name, window)"
        connection.execute(f"CREATE TABLE entries ({columns})")
    elif application != _APPLICATION:
        raise sqlite3.DatabaseError(f"{FILE} is another program's database")
    elif version > VERSION:
        raise InputError(f"A newer shiftgauge wrote {where} (format {version}; this one reads {VERSION}). Upgrade it.")


def matrix_arrays(name: str, matrix: Matrix) -> Arrays:
    """A dense or sparse matrix as arrays."""
    if not sparse.issparse(matrix):
        return {name: matrix}
    parts = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": np.array(matrix.shape)}
    return {f"{name}/{key}": part for key, part in parts.items()}


def matrix_from(name: str, arrays: Arrays) -> Matrix:
    """The matrix that ``matrix_arrays`` took apart."""
    if name in arrays:
        return arrays[name]
    data, indices, indptr, shape = (arrays[f"{name}/{key}"] for key in ("data", "indices", "indptr", "shape"))
    return sparse.csr_matrix((data, indices, indptr), tuple(shape.tolist()))
