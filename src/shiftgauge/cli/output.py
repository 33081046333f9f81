"""Results to standard output, and everything else to standard error."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout, suppress
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import is_standard_output


def say(message: str, *, lines: bool = False) -> None:
    """Print one line, or several, on standard error, with no control code from the user's data in it."""
    with suppress(OSError):  # There is nowhere left to say that this failed.
        text = "".join(char if char.isprintable() or (lines and char == "\n") else " " for char in message)
        print(text, file=sys.stderr, flush=True)


def check_json(as_json: bool, *outputs: str | None) -> None:
    """Refuse to put both the JSON and a file on standard output."""
    if as_json and any(map(is_standard_output, outputs)):
        raise InputError("--json and an output cannot both go to standard output. Give the output a file.")


def printing_beside(*outputs: Any) -> AbstractContextManager[Any]:
    """A context in which printing goes to standard error if one of the outputs has standard output."""
    return redirect_stdout(sys.stderr if any(map(is_standard_output, outputs)) else sys.stdout)


@contextmanager
def printing_to_stderr(*outputs: Any) -> Iterator[None]:
    """A context in which printing goes to standard error: native code's too, unless an output needs the descriptor."""
    with redirect_stdout(sys.stderr), ExitStack() as undo:
        if not any(map(is_standard_output, outputs)):
            kept = os.dup(1)
            undo.callback(os.close, kept)
            undo.callback(os.dup2, kept, 1)
            os.dup2(2, 1)
        yield


def say_notes(notes: Iterable[str], quiet: bool, **written: object) -> None:
    """Print the notes, and where each output went, unless ``quiet``."""
    if not quiet:
        for note in notes:
            say(f"Note: {note}")
        for what, path in written.items():
            if path is not None:
                say(f"Wrote the {what} to {path}.")


def print_json(fields: dict[str, Any]) -> None:
    """Print one strict JSON object."""
    print(json.dumps(fields, indent=2, allow_nan=False), flush=True)


def present(result: Any, as_json: bool, quiet: bool, *, verbose: bool = False, **written: object) -> None:
    """Print a result, as JSON or for a person."""
    from shiftgauge.report.terminal import show

    say_notes(result.notes, quiet, **written)
    if as_json:
        print_json(result.to_dict())
    else:
        with printing_beside(*written.values()):
            show(result, verbose=verbose)
