"""The files under a folder."""

from collections.abc import Callable, Iterator
from pathlib import Path


def walk(folder: Path, hidden: Callable[[str], bool], above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Files and broken links. Links to folders are followed, unless they lead back up."""
    if (real := folder.resolve()) not in above:
        for path in (each for each in folder.iterdir() if not hidden(each.name)):
            if path.is_dir():
                yield from walk(path, hidden, above | {real})
            elif path.is_file() or path.is_symlink():
                yield path
