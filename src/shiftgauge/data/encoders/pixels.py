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
