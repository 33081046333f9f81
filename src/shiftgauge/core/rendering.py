"""The seam through which a result renders itself, without importing the ``report`` package above it.

The package root installs the implementation as it is imported, so every process that can unpickle a result has one.
The root imports this module, which must therefore import nothing slow.
"""

from collections.abc import Callable
from os import PathLike
from typing import Any, Protocol


class Renderer(Protocol):
    """Turns a result into text or HTML."""

    def to_text(self, result: Any, *, verbose: bool = False) -> str:
        """The result as plain text."""

    def to_page(self, result: Any, path: str | PathLike[str] | None) -> str:
        """The report as one self-contained page, also written to ``path`` if given."""

    def to_notebook(self, result: Any) -> str:
        """The report as HTML for a notebook's cell."""


_load: Callable[[], Renderer]


def install(load: Callable[[], Renderer]) -> None:
    """Set the function that supplies the renderer. It is not called until a result is rendered."""
    global _load
    _load = load


def renderer() -> Renderer:
    """The installed renderer."""
    return _load()
