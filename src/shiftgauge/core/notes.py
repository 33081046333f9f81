"""What a call has to tell its user besides the result."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from shiftgauge.core.errors import ShiftgaugeWarning


@dataclass
class Log:
    """Notes say what was done to the data; warnings say what weakens the result."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


_current: ContextVar[Log | None] = ContextVar("log", default=None)


@contextmanager
def collect() -> Iterator[Log]:
    """Gather the notes and warnings given inside the block, each once."""
    log = Log()
    token = _current.set(log)
    try:
        yield log
    finally:
        _current.reset(token)


def note(message: str) -> None:
    """Record something done on the user's behalf."""
    log = _current.get()
    if log is not None and message not in log.notes:
        log.notes.append(message)


def warn(message: str) -> None:
    """Record a warning, and raise it as a Python warning too."""
    log = _current.get()
    if log is not None:
        if message in log.warnings:
            return
        log.warnings.append(message)
    warnings.warn(message, ShiftgaugeWarning, stacklevel=2)
