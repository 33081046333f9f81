"""What a call has to tell its user besides the result."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from shiftgauge.core.errors import InputError, ShiftgaugeWarning


@dataclass
class Log:
    """Notes say what was done to the data; warnings say what weakens the result."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


_current: ContextVar[Log | None] = ContextVar("log", default=None)
# What each message begins with, and whether notes are kept.
_subject: ContextVar[tuple[str, bool]] = ContextVar("subject", default=("", True))


@contextmanager
def collect() -> Iterator[Log]:
    """Gather the notes and warnings given inside the block, each once."""
    log = Log()
    token = _current.set(log)
    try:
        yield log
    finally:
        _current.reset(token)


@contextmanager
def about(subject: str, *, noted: bool = True) -> Iterator[None]:
    """Begin each note, warning and refusal inside the block with its subject. Unless ``noted``, drop the notes."""
    token = _subject.set((f"{subject}: ", noted))
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error.__cause__
    finally:
        _subject.reset(token)


def note(message: str) -> None:
    """Record something done on the user's behalf."""
    log, (start, is_kept) = _current.get(), _subject.get()
    if log is not None and is_kept and start + message not in log.notes:
        log.notes.append(start + message)


def warn(message: str) -> None:
    """Record a warning, and raise it as a Python warning too."""
    log, message = _current.get(), _subject.get()[0] + message
    if log is not None:
        if message in log.warnings:
            return
        log.warnings.append(message)
    warnings.warn(message, ShiftgaugeWarning, stacklevel=2)
