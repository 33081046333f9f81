"""The files that no output may replace, because they cannot be made again: sheets, states and saved models."""

from collections.abc import Iterable
from pathlib import Path

from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import STATE_FILE, STATE_MARK, PathLike, check_output, is_stream
from shiftgauge.data.notation.words import name_key
from shiftgauge.storage.sheet.sheet import KEY, is_sheet
from shiftgauge.storage.sheet.to_decide import PLACE, has_places

_HEAD_BYTES = 1_000_000


def check_file_output(path: PathLike, inputs: Iterable[object] = (), *, replaces: str | None = None) -> None:
    """Refuse what ``check_output`` does, and any sheet, state or model, whether or not the call uses that file.

    Args:
        replaces: "sheet" or "model" if the output is a sheet or an ONNX file, and may take the place of its like.
    """
    check_output(path, inputs)
    found = None if is_stream(path) else _protected_kind(Path(path).expanduser().resolve())
    if found is not None and found != replaces:
        what = {"sheet": "a sheet, which may hold labels", "state": "part of a monitor's state", "model": "a model"}
        raise InputError(f"{path} is {what[found]}, and this output would replace it. Choose another path.")


def _protected_kind(path: Path) -> str | None:
    if path.name in (STATE_FILE, f"{STATE_FILE}-journal") and path.with_name(STATE_FILE).exists():
        return "state"
    if not path.is_file():
        return None
    if path.suffix.lower() == ".onnx":
        return "model"
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(b"SQLite") and head[68:72] == STATE_MARK:
        return "state"
    if head.startswith((b"PK", b"PAR1", b"ARROW1", b"\xd0\xcf", b"\x1f\x8b")):
        return "sheet" if is_sheet(path) or has_places(path) else None
    # Text of any encoding and separator: these names are ASCII, and UTF-16 only puts zeros between their letters.
    top = name_key(b" ".join(head.splitlines()[:30]).decode("ascii", "ignore"))
    is_page = top.startswith("doctypehtml")
    return "sheet" if not is_page and (name_key(KEY) in top or name_key(PLACE) in top) else None
