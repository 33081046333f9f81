"""A regime is the set of faults that a window has. Labels teach about their own regime, and not about the others."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


class Episode(NamedTuple):
    """A column that is suspected in each window from this position on, until it no longer is."""

    column: str
    start: int


# The sound regime is the empty one.
Regime = frozenset[Episode]
SOUND: Regime = frozenset()


def regimes_of(suspected: Sequence[Collection[str] | None]) -> list[Regime]:
    """From each window's suspected columns. A window that has None is not judged, and changes nothing.

    >>> [sorted(each) for each in regimes_of([[], ["a"], None, [], ["a"]])][1::3]
    [[Episode(column='a', start=1)], [Episode(column='a', start=4)]]
    """
    found, starts = [], dict[str, int]()
    for t, columns in enumerate(suspected):
        if columns is not None:
            starts = {column: starts.get(column, t) for column in columns}
        found.append(frozenset(map(Episode, starts, starts.values())))
    return found
