"""Writing the ONNX file, and saying what it takes and gives."""

from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra
from shiftgauge.core.outputs import PathLike, atomic
from shiftgauge.data.encode.repairs import Rules
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.notation.words import listed
from shiftgauge.storage.model.base_model import BaseModel
from shiftgauge.storage.records.mixtures import Saved

_MOST_BYTES = 2**31 - 1  # Of one protobuf message.


def export_model(
    path: PathLike,
    schema: Schema,
    ensemble: Saved,
    start: BaseModel | None = None,
    rules: Rules = (),
    *,
    with_encoder: bool = False,
) -> dict[str, Any]:
    """Write the file whole or not at all, and return its inputs, outputs, classes and encoders as plain data."""
    require_extra("Exporting a model", "onnx", "onnx")
    from google.protobuf.message import EncodeError

    from shiftgauge.storage.model.export.assembly import assembled

    try:
        model, description = assembled(schema, ensemble, start, rules, with_encoder)
        if len(content := model.SerializeToString()) > _MOST_BYTES:
            raise EncodeError
    except EncodeError:
        raise InputError("Cannot export a model of over 2 GB, which one ONNX file cannot hold. Use predict.") from None
    with atomic(path) as new:
        new.write_bytes(content)
    return description


def in_words(description: dict[str, Any]) -> str:
    """A line for each input and output, and one for the classes."""
    table = {
        title: [(_printable(e["name"]), f"{e['type']} [{', '.join(map(str, e['shape']))}]", e["meaning"]) for e in part]
        for title, part in (("Inputs", description["inputs"]), ("Outputs", description["outputs"]))
    }
    name_width, type_width = (max(len(row[i]) for rows in table.values() for row in rows) for i in (0, 1))
    lines = []
    for title, rows in table.items():
        lines += [
            title,
            *(f"  {name:{name_width}}  {kind:{type_width}}  {_printable(text)}" for name, kind, text in rows),
        ]
    if classes := description["classes"]:
        lines.append(f"Classes: {listed(classes, 20)}")
    return "\n".join(lines)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
