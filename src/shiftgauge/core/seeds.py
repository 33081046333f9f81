"""Independent random streams from one seed, named by what they are for."""

import zlib

import numpy as np

from shiftgauge.core.errors import InputError


def derive(seed: int, *purpose: str | int) -> int:
    """A seed that depends on ``seed`` and ``purpose`` alone, so the order of the work changes nothing."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    keys = [zlib.crc32(str(part).encode()) for part in purpose]
    return int(np.random.SeedSequence(int(seed), spawn_key=keys).generate_state(1)[0] >> 1)


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    """A NumPy generator for one purpose."""
    return np.random.default_rng(derive(seed, *purpose))
