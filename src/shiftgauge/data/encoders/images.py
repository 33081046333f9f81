"""One image, in a file or in memory, read only when its pixels are needed."""

from __future__ import annotations

import hashlib
import io
import os
import zipfile
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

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


@dataclass(frozen=True, order=True, repr=False)
class HeldImage(ImageFile):
    """An image in memory, which has no file. Its digest is that of its pixels.

    Attributes:
        given: the user's PIL image or array, which is not copied.
        white: the value of white in an array.
    """

    given: Any = field(compare=False)
    white: float = 255.0

    @classmethod
    def of(cls, given: Any, name: str, white: float = 255.0) -> HeldImage:
        """From a PIL image, or an array of one image with its channels first or last."""
        image = cls(name, "", "", "", given, white).open()
        return cls(name, "", "", hashlib.sha256(repr(image.size).encode() + image.tobytes()).hexdigest(), given, white)

    def open(self, side: int | None = None) -> Image:
        from PIL import Image

        if not isinstance(self.given, np.ndarray):
            return as_shown(self.given)
        pixels = np.nan_to_num(self.given.astype(np.float32)) * (255 / self.white)
        if pixels.ndim == 3 and pixels.shape[0] in (1, 3) and pixels.shape[2] not in (1, 3):
            pixels = pixels.transpose(1, 2, 0)
        pixels = np.rint(pixels.clip(0, 255)).astype(np.uint8)
        return as_shown(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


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
    """An image file's first frame, ``as_shown``."""
    from PIL import Image

    Image.init()
    try:
        image: Image.Image = Image.open(io.BytesIO(content), formats=[f for f in _FORMATS if f in Image.OPEN])
    except Image.UnidentifiedImageError:
        raise ValueError("not an image in a known format") from None
    except Image.DecompressionBombError:
        raise ValueError(f"more than {MOST_PIXELS:,} pixels") from None
    if side is not None and image.width * image.height <= MOST_PIXELS:
        image.draft(None, (side, side))
    return as_shown(image)


def as_shown(image: Image) -> Image:
    """A copy as a viewer shows it: upright, in 8-bit RGB, on white where transparent."""
    from PIL import Image, ImageOps

    if image.width * image.height > MOST_PIXELS:
        raise ValueError(f"more than {MOST_PIXELS:,} pixels")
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
