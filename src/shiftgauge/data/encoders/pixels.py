"""Images as rows of bytes, shaped (rows, 3, side, side) and decoded when they are asked for."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from shiftgauge.core import progress
from shiftgauge.core.types import Array
from shiftgauge.data.encoders.images import ImageFile

_CHUNK = 256


class Pixels:
    """The centre square of each image, resized to ``side``. A slice or positions give an array."""

    def __init__(self, images: Sequence[ImageFile], side: int) -> None:
        self.images = np.fromiter(images, object, len(images))
        self.side = side
        self.shape = (len(images), 3, side, side)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Any) -> Array:
        images = self.images[rows]
        squares = np.empty((len(images), *self.shape[1:]), np.uint8)
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            for row, square in enumerate(pool.map(self._square, images)):
                squares[row] = square
        return squares

    def held(self) -> Array:
        """All the rows as one array."""
        squares = np.empty(self.shape, np.uint8)
        with progress.task("Decoding images", len(self)) as advance:
            for start in range(0, len(self), _CHUNK):
                squares[start : start + _CHUNK] = self[start : start + _CHUNK]
                advance(min(_CHUNK, len(self) - start))
        return squares

    def _square(self, image: ImageFile) -> Array:
        from PIL import Image, ImageOps

        square = ImageOps.fit(image.open(2 * self.side), (self.side, self.side), Image.Resampling.BICUBIC)
        return np.asarray(square).transpose(2, 0, 1)


def channels_first(array: Array) -> Array:
    """An array of images as (rows, channels, height, width), without any alpha channel that came last."""
    if array.ndim == 3:
        return array[:, None]
    if array.shape[3] in (1, 3, 4) and array.shape[1] not in (1, 3):
        return array.transpose(0, 3, 1, 2)[:, :3]
    return array if array.shape[1] <= array.shape[3] else array.transpose(0, 3, 1, 2)


def white_of(array: Array) -> float | None:
    """The value of white: 255 for bytes, and 1 for fractions, which may overshoot. Others may not be pixels."""
    low, high = (f.reduce(array, axis=None, initial=0) for f in (np.fmin, np.fmax))
    if low > -0.5 and high <= 2:
        return 1.0 if array.dtype.kind in "fb" else None
    spread = array.dtype == np.uint8 or (high > 127 and np.nanmean(array[:1000]) > 2)
    return 255.0 if low >= 0 and high <= 255 and spread else None
