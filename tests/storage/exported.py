"""Running an exported file as its user would."""

import numpy as np
import onnx
import onnxruntime

TYPES = {"tensor(string)": object, "tensor(double)": np.float64, "tensor(float)": np.float32}


def opened(model):
    """A session, for a file that the standard's own checker passes."""
    content = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model.read_bytes()
    onnx.checker.check_model(onnx.load_from_string(content), full_check=True)
    return onnxruntime.InferenceSession(content)


def served(session, rows):
    """The outputs for a frame or a dict of columns, or for the one array that the file takes."""
    inputs = session.get_inputs()
    rows = {inputs[0].name: rows} if isinstance(rows, np.ndarray) else rows
    return session.run(None, {each.name: _fed(rows[each.name], each) for each in inputs})


def _fed(cells, wanted):
    if len(wanted.shape) > 1:
        return np.array(list(cells), TYPES[wanted.type]).reshape(-1, *wanted.shape[1:])
    return np.asarray(cells, TYPES[wanted.type])
