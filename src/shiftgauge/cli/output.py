"""Results to standard output, and everything else to standard error."""

import json
import sys
from collections.abc import Iterable
from typing import Any


def say(message: str) -> None:
    """One line on standard error, with no control code from the user's data in it."""
    print("".join(mark if mark.isprintable() else " " for mark in message), file=sys.stderr, flush=True)


def tell(notes: Iterable[str], quiet: bool, **written: object) -> None:
    """The notes, and where each output went, unless ``quiet``."""
    if not quiet:
        for note in notes:
            say(f"Note: {note}")
        for what, path in written.items():
            if path is not None:
                say(f"Wrote the {what} to {path}.")


def print_json(fields: dict[str, Any]) -> None:
    """One strict JSON object."""
    print(json.dumps(fields, indent=2, allow_nan=False), flush=True)


def present(result: Any, as_json: bool, quiet: bool, **written: object) -> None:
    """A result as JSON or for a person."""
    from shiftgauge.report.terminal import show

    tell(result.notes, quiet, **written)
    if as_json:
        print_json(result.to_dict())
    else:
        show(result)
