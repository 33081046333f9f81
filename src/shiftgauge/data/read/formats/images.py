"""Folders and zips of images, read as a table with one image a row."""

import hashlib
import os
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import pandas as pd

from shiftgauge.core import notes, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import require_extra
from shiftgauge.core.outputs import PathLike
from shiftgauge.data.encoders import disk_cache
from shiftgauge.data.encoders.images import ImageFile, decode, read_bytes
from shiftgauge.data.read.folders import walk

IMAGE, LABEL = "image", "label"
# HEIC is listed though Pillow cannot read it, so that such files are named and not passed over.
_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".jp2", ".avif", ".heic", ".heif"),
)
# Images hardly compress, so a large zip that swells by more than this holds something else.
_MOST_SWELLING, _SMALL_UNPACKED = 50, 2**30
_NAMED = 10
_CHUNK = 256


def is_image_source(path: object) -> bool:
    """Whether this is the path of a folder or zip that holds images, or of one image."""
    if not isinstance(path, str | os.PathLike):
        return False
    try:
        return any(_names(Path(path)))
    except (OSError, ValueError, zipfile.BadZipFile):
        return False


def read_images(path: PathLike, labelled: bool) -> pd.DataFrame:
    """An "image" column in sorted path order, and if ``labelled`` a "label" column of class folders."""
    require_extra("Reading images", "encoders", "PIL")
    path = Path(path)
    try:
        names = sorted(set(_names(path)))
        if _is_zip(path):
            _check_unpacked_size(path)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}. Give a folder or a zip of images.") from error
    if not names:
        raise InputError(f"{path} holds no images. Give a folder or a zip of JPEG, PNG or similar files.")
    labels = _classes(path, names) if labelled else {}
    images = _readable(path, list(labels) if labelled else names)
    frame = pd.DataFrame({IMAGE: pd.Series(list(images.values()), dtype=object)})
    return frame.assign(**{LABEL: [labels[name] for name in images]}) if labelled else frame


def has_class_folders(path: Path) -> bool:
    """Whether the images lie in at least two folders."""
    return len({PurePosixPath(name).parent for name in _names(path)}) > 1


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


def _is_system_file(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name in ("__MACOSX", "@eaDir")


def has_image_suffix(name: str) -> bool:
    """Whether a file's name is that of an image."""
    return name.lower().endswith(_SUFFIXES)


def _is_image(name: str) -> bool:
    return has_image_suffix(name) and not any(map(_is_system_file, name.split("/")))


def _names(path: Path) -> Iterator[str]:
    """The images' paths inside a folder or zip; a lone image goes by its own name."""
    if _is_zip(path):
        with zipfile.ZipFile(path) as archive:
            yield from filter(_is_image, archive.namelist())
    elif path.is_dir():
        yield from filter(_is_image, (each.relative_to(path).as_posix() for each in walk(path, _is_system_file)))
    elif path.stat() and _is_image(path.name):
        yield path.name


def _check_unpacked_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist() if _is_image(member.filename))
    if unpacked > max(_SMALL_UNPACKED, _MOST_SWELLING * path.stat().st_size):
        raise InputError(
            f"{path} would unpack to {unpacked / 2**30:,.1f} GiB, over {_MOST_SWELLING} times its size. "
            "If you trust it, unpack it and give the folder."
        )


def _classes(path: Path, names: Sequence[str]) -> dict[str, str]:
    """Each image's class: its folder at the first level where the folders differ."""
    folders = {name: PurePosixPath(name).parts[:-1] for name in names}
    distinct = set(folders.values())
    deepest = max(map(len, distinct))
    if deepest == 0:
        raise InputError(
            f"{path} has no class folders. Labelled images go in one folder a class, as in {path}/cat/1.jpg. Or list "
            "them in its metadata.csv, with a column file_name, and name the labels' column with --label."
        )
    level = next((n for n in range(deepest) if len({f[n] for f in distinct if len(f) > n}) > 1), deepest - 1)
    labels = {name: folder[level] for name, folder in folders.items() if len(folder) > level}
    if loose := [name for name in names if name not in labels]:
        notes.warn(f"Skipped {len(loose)} of the images in {path} for being in no class folder: {_listed(loose)}.")
    if deepest > level + 1:
        notes.warn(
            f"The classes of {path} are taken to be {_listed(sorted(set(labels.values())))}, and the folders "
            "inside those are ignored. If these are not classes, give the folder that holds the classes."
        )
    return labels


def _readable(path: Path, names: Sequence[str]) -> dict[str, ImageFile]:
    """The images that decode, by name."""
    if _is_zip(path):
        files = {name: (f"{path}/{name}", path, name) for name in names}
    else:
        files = {name: (str(file := path / name if path.is_dir() else path), file, "") for name in names}
    images, faults = opened_files(files, path.name)
    listed = _listed([f"{name} ({faults[name]})" for name in sorted(faults)])
    if len(faults) == len(names):
        raise InputError(f"None of the images in {path} can be read: {listed}. Convert them to JPEG or PNG.")
    if faults:
        notes.warn(f"Skipped {len(faults)} of the {len(names)} images in {path} as unreadable: {listed}.")
    return {name: images[name] for name in names if name not in faults}


def opened_files(files: Mapping[str, tuple[str, Path, str]], what: str) -> tuple[dict[str, ImageFile], dict[str, str]]:
    """By key, the images, and what is wrong with any. Content that has decoded once is not decoded again.

    Args:
        files: for each key, the name to show, the file, and the member if that is a zip.
    """
    names = list(files)
    images: dict[str, ImageFile] = {}
    faults: dict[str, str] = {}

    def attempt(name: str) -> None:
        """Find an image's digest; or if that is known, decode it."""
        shown, file, member = files[name]
        try:
            content = read_bytes(str(file.absolute()), member)
            if name in images:
                decode(content, side=32)
            digest = hashlib.sha256(content).hexdigest()
            images[name] = ImageFile(shown, str(file.absolute()), member, digest)
        except Exception as error:  # Each compression scheme, and each of Pillow's decoders, fails in its own way.
            faults[name] = getattr(error, "strerror", None) or str(error) or type(error).__name__

    with (
        progress.task(f"Reading {what}", len(names)) as advance,
        ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module="PIL")
        for chunk in (names[start : start + _CHUNK] for start in range(0, len(names), _CHUNK)):
            list(pool.map(attempt, chunk))
            digests = {name: images[name].digest for name in chunk if name in images}
            known = disk_cache.recall("readable", digests.values())
            list(pool.map(attempt, new := [name for name in digests if digests[name] not in known]))
            disk_cache.keep("readable", {digests[name]: b"" for name in new if name not in faults})
            advance(len(chunk))
    return images, faults


def _listed(items: Sequence[str]) -> str:
    return ", ".join(items[:_NAMED]) + (f" and {len(items) - _NAMED} more" if len(items) > _NAMED else "")
