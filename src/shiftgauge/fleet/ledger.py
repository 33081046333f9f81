"""What a run keeps in a model's state, in the transaction that takes the rows: the files read, and what to show."""

import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from shiftgauge import __version__
from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.lazy import cached_property
from shiftgauge.core.urls import without_credentials
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.locations import Location
from shiftgauge.data.read.remote import Listing
from shiftgauge.data.read.table import MissingInput
from shiftgauge.fleet.settings import Watched
from shiftgauge.fleet.status import Standing, Status
from shiftgauge.storage.monitor.database import SHOWN_IS_CURRENT, Database

_LEDGER, _SHOWN = "run", "shown"
_ROLES = "source", "target", "labels"


class Ledger(msgspec.Struct):
    """What the last run that succeeded was given.

    Attributes:
        files: by role and then by location, each file's signature.
        digests: in the same way, a hash of each file's bytes.
        keys, settings: the names of its keywords, and a hash of their values.
        read_at: when it last had a new file of the log.
    """

    files: dict[str, dict[str, Listing]] = {}
    digests: dict[str, dict[str, Listing]] = {}
    keys: list[str] = []
    settings: str = ""
    since: str | None = None
    read_at: float | None = None


@dataclass(frozen=True)
class News:
    """A model's inputs and settings beside its ledger.

    Attributes:
        locations: by role, those that exist. One that has two roles is one object.
    """

    model: Watched
    ledger: Ledger
    locations: dict[str, list[Location]]

    @classmethod
    def of(cls, model: Watched, database: Database) -> "News":
        """Only the log must exist: a state has its source, and labels may be yet to come."""
        ledger = msgspec.convert(database.read(_LEDGER) or {}, Ledger)
        by_place = {place: Location(place) for role in _ROLES for place in model.places(role)}
        locations: dict[str, list[Location]] = {role: [] for role in _ROLES}
        for role, location in [(own, by_place[place]) for own in _ROLES for place in model.places(own)]:
            try:
                _check_files(location, role, has_been_read=bool(ledger.digests.get(role, {}).get(location.name)))
                locations[role].append(location)
            except MissingInput as error:
                if role == "target" or (role == "source" and location.name not in ledger.files.get(role, {})):
                    raise
                notes.warn(f"{error} The run went on without {'those labels' if role == 'labels' else 'it'}.")
        return cls(model, ledger, locations)

    @property
    def settings(self) -> str:
        """A hash of the keywords, and of the release that reads them."""
        text = json.dumps([__version__, self.model.keywords], sort_keys=True, indent=0)
        return hashlib.sha256(without_credentials(text).encode()).hexdigest()

    def touched(self, role: str, location: Location) -> set[str]:
        """The files that are new, or have another signature."""
        read = self.ledger.files.get(role, {}).get(location.name, {})
        return {name for name, mark in location.contents.files.items() if mark is None or read.get(name) != mark}

    def unread(self, role: str, location: Location) -> set[str]:
        """Those of them whose bytes are new. An old file that was only copied must not undo a later correction."""
        read = self.ledger.digests.get(role, {}).get(location.name, {})
        return {
            name
            for name, digest in self._digests[role][location.name].items()
            if digest is None or read.get(name) != digest
        }

    @cached_property
    def _digests(self) -> dict[str, dict[str, Listing]]:
        """Of the touched files, before they are read: one that grows meanwhile is then read again."""
        return {
            role: {each.name: _digests_of(each.only(self.touched(role, each))) for each in own}
            for role, own in self.locations.items()
        }

    def has_unread(self, role: str) -> bool:
        """Whether any location of a role has such a file."""
        return any(self.unread(role, each) for each in self.locations[role])

    def is_due(self, database: Database) -> bool:
        """Whether the state must be brought up to date, or what it shows be made again."""
        current = database.read(SHOWN_IS_CURRENT)
        reports = [self.model.keywords[key] for key in ("out", "report") if key in self.model.keywords]
        return (
            current is None
            or (current["until"] is not None and time.time() >= current["until"])
            or self.settings != self.ledger.settings
            or any(self.touched(role, each) for role, own in self.locations.items() for each in own)
            or not all(Path(each).expanduser().exists() for each in reports)
        )

    def as_ledger(self) -> Ledger:
        """Once all of it is taken in. A location that is missing or empty for now keeps its files."""
        files, digests = {}, {}
        for role, own in self.locations.items():
            named = {Location(place).name for place in self.model.places(role)}
            files[role], digests[role] = (
                {name: each for name, each in stored.get(role, {}).items() if name in named}
                for stored in (self.ledger.files, self.ledger.digests)
            )
            for each in (each for each in own if each.contents.files):
                known = digests[role].get(each.name, {}) | self._digests[role][each.name]
                files[role][each.name] = each.contents.files
                digests[role][each.name] = {name: known.get(name) for name in each.contents.files}
        has_rows = self.has_unread("source" if "domain" in self.model.keywords else "target")
        read_at = time.time() if has_rows else self.ledger.read_at
        return Ledger(
            files, digests, sorted(self.model.keywords), self.settings, self.model.keywords.get("since"), read_at
        )


def _check_files(location: Location, role: str, *, has_been_read: bool) -> None:
    """Nobody reads the warnings of a job that succeeds, so whatever would leave rows unread for good fails it."""
    is_empty = not location.contents.files
    if location.passed_over:
        raise InputError(
            f"{location} holds both Parquet files and others, such as {listed(location.passed_over, 1)}. Take one kind "
            "out, or name one by a pattern such as *.csv."
        )
    if is_empty and role == "target" and not (has_been_read or location.is_empty_folder):
        raise InputError(
            f"{location} names no Parquet, CSV or JSON Lines file, though other files are there. Check it."
        )
    if is_empty and role != "source":
        notes.warn(f"{location} has no file of {'rows' if role == 'target' else role}.")


def _digests_of(location: Location) -> Listing:
    """A Delta table's files never change, and a folder of images goes by its signature."""
    kind, files = location.contents
    if kind == "delta":
        return files
    found = dict(files)
    for name, path in zip(files, location.paths(), strict=True):
        if path.is_file():
            with path.open("rb") as file:
                found[name] = hashlib.file_digest(file, "sha256").hexdigest()[:32]
    return found


def record(
    database: Database, ledger: Ledger, status: Status, page: str, tables: Mapping[str, bytes], until: float | None
) -> None:
    """What is shown holds ``until`` then, unless a file or a setting changes, or ``monitor`` runs on the state."""
    database.write(_LEDGER, msgspec.to_builtins(ledger))
    parts = {"status": msgspec.json.encode(status), "page": page.encode()} | {
        f"table {k}": v for k, v in tables.items()
    }
    database.write_arrays(_SHOWN, {name: np.frombuffer(content, np.uint8) for name, content in parts.items()})
    database.write(SHOWN_IS_CURRENT, {"until": until})


def read_shown(database: Database, standing: Standing) -> None:
    """Fill in what the state has to show. A status in another release's form is none."""
    parts = {name: array.tobytes() for name, array in database.read_arrays(_SHOWN).items()}
    try:
        standing.status = msgspec.json.decode(parts.pop("status", b"null"), type=Status)
    except msgspec.ValidationError:
        return
    standing.page = parts.pop("page").decode()
    standing.tables = {name.removeprefix("table "): content for name, content in parts.items()}
