"""The belief's constants as fitted without each family, so that no family is judged by constants that saw it.

``benchmarks.fit_constants`` and ``benchmarks.regression.constants`` write them to left_out.json.
"""

import json
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

from shiftgauge.tasks import constants

_FILE = Path(__file__).with_suffix(".json")
_NAMES = {"classification": "FITTED", "regression": "FITTED_FOR_NUMBERS"}
Values = Mapping[str, float]


@contextmanager
def without(family: str | None, task: str = "classification") -> Iterator[None]:
    """Inside this, the product runs without warnings on the family's constants. If it has none, on those that ship."""
    values = json.loads(_FILE.read_text())[task].get(family, {})
    own = replace(getattr(constants, _NAMES[task]), **values)
    with mock.patch.object(constants, _NAMES[task], own), warnings.catch_warnings(action="ignore"):
        yield


def write(task: str, shipped: Values, by_family: Mapping[str, Values]) -> None:
    """Put the fit to every family into the product's source, and the others into left_out.json."""
    name, source = _NAMES[task], Path(constants.__file__)
    lines = "".join(f"    {key}={value},\n" for key, value in shipped.items())
    block = f"{name} = {type(getattr(constants, name)).__name__}(\n{lines})"
    source.write_text(re.sub(rf"{name} = .*?\n\)", block, source.read_text(), flags=re.DOTALL))
    _FILE.write_text(json.dumps(json.loads(_FILE.read_text()) | {task: by_family}, indent=1) + "\n")
    print(block)
