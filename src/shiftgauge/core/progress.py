"""Progress bars on standard error, drawn only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar

from rich.console import Console
from rich.progress import Progress

_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def shown(quiet: bool) -> Iterator[None]:
    """Show the progress of the tasks started inside the block, unless ``quiet``."""
    if quiet or _display.get() is not None:
        yield
        return
    console = Console(stderr=True)
    display = Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    with display if console.is_terminal else nullcontext():
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


@contextmanager
def task(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar of ``total`` units. Call what it yields with the number of units just finished."""
    display = _display.get()
    if display is None:
        yield lambda _: None
        return
    bar = display.add_task(description, total=total)
    try:
        yield lambda done: display.advance(bar, done)
    finally:
        display.remove_task(bar)


def announce(message: str) -> None:
    """Say something at once, terminal or not, unless the call is quiet."""
    if _display.get() is not None:
        print(message, file=sys.stderr, flush=True)
