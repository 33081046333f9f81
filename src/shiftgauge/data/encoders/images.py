"""One image file, read only when its pixels are needed."""

from __future__ import annotations

import hashlib
import io
import os
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from shiftgauge.core.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PIXELS = 80_000_000
MOST_BYTES = 512 * 2**20
# Pillow goes by a file's content, and would hand some other formats to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")


@dataclass(frozen=True, order=True, repr=False)
class ImageFile:
    """An image in a folder or a zip.

    Attributes:
        name: its path as the user would write it, through the zip if it is in one.
        file: the absolute path of the image, or of the zip that holds it as ``member``.
        digest: the SHA-256 of its bytes, so copies share it.
    """

    name: str
    file: str
    member: str
    digest: str

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Picture({self.name!r})"

    def open(self, side: int | None = None) -> Image:
        """The image, upright and in RGB. Given a ``side``, a large JPEG may come reduced towards it."""
        try:
            content = read_bytes(self.file, self.member)
            if hashlib.sha256(content).hexdigest() != self.digest:
                raise ValueError("it has changed since it was first read")
            return decode(content, side)
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot read {self.name}: {error}. Run the command again.") from error


def read_bytes(file: str, member: str) -> bytes:
    """The content of a file, or of one member of a zip."""
    status = Path(file).stat()
    archive = _archive(file, status.st_mtime_ns, status.st_size, os.getpid()) if member else None
    size = archive.getinfo(member).file_size if archive else status.st_size
    if size > MOST_BYTES:
        raise ValueError(f"larger than {MOST_BYTES >> 20} MiB")
    with archive.open(member) if archive else Path(file).open("rb") as stream:
        return stream.read(size)


@lru_cache(maxsize=16)
def _archive(file: str, *version: int) -> zipfile.ZipFile:
    """A zip's index is read once for each version of the file and each process."""
    return zipfile.ZipFile(file)


def decode(content: bytes, side: int | None = None) -> Image:
    """An image file's first frame as a viewer shows it: upright, in 8-bit RGB, on white where transparent."""
    from PIL import Image, ImageOps

    Image.init()
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=[f for f in _FORMATS if f in Image.OPEN])
    except Image.UnidentifiedImageError:
        raise ValueError("not an image in a known format") from None
    except Image.DecompressionBombError:
        raise ValueError(f"more than {MOST_PIXELS:,} pixels") from None
    if image.width * image.height > MOST_PIXELS:
        raise ValueError(f"more than {MOST_PIXELS:,} pixels")
    if side is not None:
        image.draft(None, (side, side))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        # Cameras and scanners often leave 12-bit values in a 16-bit file.
        scales = (1, 255, 4095, 65535) if image.mode == "F" else (255, 4095, 65535)
        white = next((scale for scale in scales if values.max() <= scale), values.max())
        image = Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
