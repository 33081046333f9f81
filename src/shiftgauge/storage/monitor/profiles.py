"""The windows' profiles in a state: of the inputs, and perhaps of the model's outputs."""

from collections.abc import Sequence

import numpy as np

from shiftgauge.monitoring.usual import Profiled
from shiftgauge.storage.monitor.database import Database

PROFILE = "profile"
_PARTS = "inputs", "outputs"


def write_profiles(database: Database, window: int, profiles: Sequence[Profiled]) -> None:
    """A pool's are stored with its first window."""
    arrays = {"units": np.array([each.units for each in profiles], int)}
    for part, each in zip(_PARTS, profiles, strict=False):
        arrays |= {part: each.profile, f"chances of {part}": each.chances}
    database.write_arrays(PROFILE, arrays, window)


def read_profiles(database: Database, window: int) -> list[Profiled]:
    """None, if the window has too few rows."""
    arrays = database.read_arrays(PROFILE, window)
    return [
        Profiled(arrays[part], int(arrays["units"][0]), arrays[f"chances of {part}"])
        for part in _PARTS
        if part in arrays
    ]
