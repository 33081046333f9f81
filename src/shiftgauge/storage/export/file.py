"""Writing the ONNX file, and saying what it takes and gives."""

from typing import Any

from shiftgauge.core.outputs import PathLike
from shiftgauge.data.encode.schema import Schema


def export_model(path: PathLike, schema: Schema, ensemble: Any) -> dict[str, Any]:
    """Write the file whole or not at all, and return its inputs, outputs and encoders as plain data."""
    raise NotImplementedError


def in_words(described: dict[str, Any]) -> str:
    """A line for each input and output."""
    raise NotImplementedError
