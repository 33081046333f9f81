"""Results as data that strict JSON can hold."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd


def to_plain(result: Any) -> dict[str, Any]:
    """A result's public fields. Unknown numbers become None, and the model becomes its name."""
    return {
        field.name: result.model_name if field.name == "model" else plain_value(getattr(result, field.name))
        for field in dataclasses.fields(result)
        if not field.name.startswith("_")
    }


def plain_value(value: Any) -> Any:
    """A value as strict JSON data. NaN and the infinities become None."""
    if isinstance(value, np.bool_ | np.number | np.str_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, bool | int | str):
        return value
    if dataclasses.is_dataclass(value):
        return to_plain(value)
    if isinstance(value, pd.Timestamp):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(key): plain_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain_value(item) for item in value]
    return str(value)  # A label can be of any type: a date, a decimal.
