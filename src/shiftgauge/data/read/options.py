"""The options that say how to read a file. Importing this loads no heavy library."""

import codecs
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, TypedDict, cast

from shiftgauge.core.errors import InputError, did_you_mean, require_choice

TYPES = ("number", "category", "date", "text", "image", "id")
# Besides strftime's formats: Unix time in any unit, and a spreadsheet's count of days.
NAMED_TIME_FORMATS = ("%s", "serial")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class ReadOptions(TypedDict, total=False):
    """How to read files and type columns. None means "not given".

    ``decimal`` and ``dayfirst`` settle only what a file leaves open, so one call can read files that differ.
    """

    types: Mapping[str, str] | None
    separator: str | None
    encoding: str | None
    decimal: str | None
    header: bool | None
    sheet: str | int | None
    dayfirst: bool | None
    time_format: str | None


def checked(reading: Mapping[str, Any]) -> ReadOptions:
    """The options that were given, once their names and values are known to be good."""
    known = ReadOptions.__annotations__
    for name in reading:
        if name not in known:
            raise TypeError(f"Unexpected keyword argument {name!r}.{did_you_mean(name, known)}")
    given = {name: value for name, value in reading.items() if value is not None}
    if not isinstance(given.get("types", {}), Mapping):
        raise InputError("types must map column names to types, such as {'zip': 'category'}.")
    for kind in given.get("types", {}).values():
        require_choice("column type", kind, TYPES)
    if "separator" in given:
        mark = given["separator"] = _SEPARATOR_NAMES.get(given["separator"], given["separator"])
        if not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n':
            raise InputError(f"--separator takes one character, or tab or space, not {mark!r}.")
    if given.get("decimal", ".") not in (".", ","):
        raise InputError(f"--decimal takes '.' or ',', not {given['decimal']!r}.")
    for name in ("header", "dayfirst"):
        if not isinstance(given.get(name, True), bool):
            raise InputError(f"{name} takes True, False or None, not {given[name]!r}.")
    if "time_format" in given and given["time_format"] not in NAMED_TIME_FORMATS:
        _check_time_format(given["time_format"])
    if "encoding" in given:
        try:
            "".encode(given["encoding"])
        except (LookupError, TypeError):
            raise InputError(
                f"Unknown --encoding {given['encoding']!r}. Common ones are utf-8, cp1252 and utf-16."
            ) from None
        if codecs.lookup(given["encoding"]).name == "utf-8":
            del given["encoding"]  # The default is UTF-8 too, and allows a byte-order mark.
    return cast(ReadOptions, given)


def _check_time_format(form: Any) -> None:
    """Refuse a format that cannot read what it writes, or that would leave the year to be made up."""
    example = datetime(2024, 3, 11, tzinfo=UTC)
    try:
        sound = datetime.strptime(example.strftime(form), form).year == example.year
    except (ValueError, TypeError, re.error):
        sound = False
    if not sound:
        raise InputError(
            f"--time-format takes a strftime format that has the year, such as '%d/%b/%Y:%H:%M:%S %z'; or %s for Unix "
            f"time; or serial for a spreadsheet's days. It is {form!r}."
        )
