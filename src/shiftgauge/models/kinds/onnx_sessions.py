"""ONNX models, run by ONNX Runtime."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import as_text, listed
from shiftgauge.data.read.table import match_names
from shiftgauge.models.calling import Adapter
from shiftgauge.models.raw_outputs import RawOutput, to_raw_output
from shiftgauge.models.rows import Converter, Layout, by_name, dense, unchanged

_TYPES = {"float": "float32", "double": "float64", "string": "object"}
_ROWS = 256


def open_session(path: Path) -> Any:
    """An ONNX Runtime session on the CPU for the model in a file."""
    require_extra("An ONNX model", "onnx", "onnxruntime")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Its errors are raised too.
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # Its errors share no base class.
        raise InputError(f"Cannot load {path} as an ONNX model: {' '.join(str(error).split())[:300]}") from error


def adapter(session: Any, layout: Layout) -> Adapter:
    """The adapter for a session with an input for each column, under its name, or with one input for all of them."""
    layout.require_transform()
    inputs = session.get_inputs()
    outputs = [each.name for each in session.get_outputs()]
    columns = [str(name) for name in getattr(layout.source.raw, "columns", ())]
    column_of = {} if layout.of_kind("image") else match_names([each.name for each in inputs], columns)
    if len(inputs) > 1 and not column_of and "input_0" in columns and len(columns) == len(inputs):
        column_of = {each.name: name for each, name in zip(inputs, columns, strict=True)}
    if len(inputs) > 1 and (missing := [each.name for each in inputs if each.name not in column_of]):
        raise InputError(f"The ONNX model has the inputs {listed(missing)}, and no columns have those names.")
    fixed = inputs[0].shape[0] if inputs[0].shape and isinstance(inputs[0].shape[0], int) else 0

    def call(choice: Converter, named: bool, rows: Any) -> RawOutput:
        count = rows.shape[0]
        rows = choice(getattr(rows, "iloc", rows)[np.arange(max(fixed, count)) % count])
        parts = by_name(rows[[name for name in rows if str(name) in column_of.values()]]) if named else {}
        feed = {each.name: _as_input(parts[column_of[each.name]] if named else dense(rows), each) for each in inputs}
        results = {
            name: part[:count] for name, part in zip(outputs, session.run(None, feed), strict=True) if np.ndim(part)
        }
        output = to_raw_output(results, count, len(layout.schema.classes))
        # Exporters write one margin z as (-z, z), of which a softmax would count it twice.
        mirrored = output.scores is not None and np.array_equal(output.scores[:, :1], -output.scores[:, 1:])
        return replace(output, scale="margins" if mirrored else "logits")

    calls = [partial(call, unchanged, True)] if column_of else []
    calls += [partial(call, choice, False) for choice in layout.choices() if len(inputs) == 1]
    return Adapter("the ONNX model", calls, fixed if fixed > 0 else _ROWS)


def _as_input(array: Array, wanted: Any) -> Array:
    """An array in an input's type, and with its number of axes."""
    kind = wanted.type.removeprefix("tensor(").removesuffix(")")
    dtype = np.dtype(_TYPES.get(kind, kind))
    if kind == "string":
        array = np.vectorize(lambda cell: "" if pd.isna(cell) else as_text(cell), [object])(array)
    elif dtype.kind in "iu" and array.dtype.kind == "f" and (array % 1 != 0).any():
        raise ValueError(
            f"its input {wanted.name!r} takes whole numbers, and the rows hold fractions or missing values"
        )
    if wanted.shape and array.ndim != len(wanted.shape):
        array = array.reshape(len(array), *(side if isinstance(side, int) else -1 for side in wanted.shape[1:]))
    return array.astype(dtype)
