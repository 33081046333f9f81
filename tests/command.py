"""The command line, run in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import pytest

from shiftgauge.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return Run(ended.value.code or 0, out.getvalue(), err.getvalue())


def result(*arguments):
    """The JSON of a command that must succeed."""
    done = run(*arguments, "--json")
    assert done.status == 0, done.err
    return json.loads(done.out)
