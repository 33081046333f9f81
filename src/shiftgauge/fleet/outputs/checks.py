"""Refusing, before any work, outputs that cannot be written or whose writing would lose something."""

from collections.abc import Callable
from pathlib import Path

from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import check_output, would_alter
from shiftgauge.core.urls import is_url
from shiftgauge.fleet.outputs import site, tables
from shiftgauge.fleet.settings import Fleet

# What a desktop leaves in any folder that it has shown.
_LITTER = ".DS_Store", "Thumbs.db", "desktop.ini"


def check_outputs(fleet: Fleet) -> None:
    """A folder is replaced whole, so it may hold nothing but what a run wrote."""
    places = [
        place for model in fleet.models for role in ("source", "target", "labels") for place in model.places(role)
    ]
    inputs = [fleet.file, *(Path(each).expanduser().absolute() for each in places if not is_url(each))]
    outputs = fleet.outputs
    if outputs.prometheus:
        check_output(outputs.prometheus, inputs)
    if outputs.site:
        _check_folder(outputs.site, inputs, site.is_page)
    if outputs.tables:
        _check_folder(outputs.tables, inputs, tables.is_table)
        table = Path(outputs.tables).expanduser().absolute() / "windows.parquet"
        if given := next((each for each in inputs if would_alter(table, each)), None):
            raise InputError(f"The tables would be read as a part of {given}. Choose another path for them.")


def _check_folder(path: str, inputs: list[Path], is_ours: Callable[[Path], bool]) -> None:
    check_output(path, inputs, folder=True)
    found = [each for each in Path(path).expanduser().glob("*") if each.name not in _LITTER]
    if other := next((each for each in found if not (each.is_file() and is_ours(each))), None):
        raise InputError(
            f"{path} is replaced whole, and holds {other.name}, which no run wrote. Move that, or choose another."
        )
