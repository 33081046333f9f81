"""Samples and folds that never part the rows of one unit: a group, or copies of a row."""

import numpy as np
import pandas as pd

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import derive, generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.units import row_hashes
from shiftgauge.stats.two_sample import one_row_per_unit

FOLDS = 3
FEWEST_UNITS = 2 * FOLDS
# With this many rows in one fold, its estimates are good enough alone. Images cost far more to cross-fit.
_ENOUGH_IN_A_FOLD, _ENOUGH_IMAGES = 3000, 400


def sample(domain: Domain, most: int, seed: int) -> Array:
    """The positions of all rows, or of a random ``most`` of them, in order."""
    if len(domain) <= most:
        return np.arange(len(domain))
    notes.note(
        f"Fitting and measuring used a random {most:,} of the {len(domain):,} rows of {domain.name}. "
        "A higher --effort uses more."
    )
    return np.sort(generator(seed, "sample", len(domain)).choice(len(domain), most, replace=False))


def places(domain: Domain, seed: int, source: tuple[Array, Array] | None = None) -> Array:
    """A place from 0 to 1 for each row, evenly spread, from which its fold follows.

    A place depends on a row's content, and not on its position or its label. So a row that comes or goes leaves the
    others in their folds, and a held-out fold is as random a sample as the target is.

    Args:
        source: the source's units and places. A unit that is in both domains has one place.
    """
    require_units(domain)
    units, first, where = np.unique(domain.units, return_index=True, return_inverse=True)
    hashes = pd.Series(row_hashes(domain.X)[first])
    # Each domain has its own salt: like rows that fell together across domains would bias the test between them.
    salt = derive(seed, "places") if source is None else derive(seed, "places", "target")
    # Rows that are alike by chance are counted off, so that they do not all fall in one fold.
    keys = pd.DataFrame({"row": hashes, "count": hashes.groupby(hashes).cumcount(), "salt": salt})
    own = (pd.util.hash_pandas_object(keys, index=False).to_numpy().argsort().argsort() + 0.5) / len(units)
    if source is not None:
        _, ours, theirs = np.intersect1d(units, source[0], return_indices=True)
        own[ours] = source[1][theirs]
    return own[where]


def fold_of(place: Array) -> Array:
    """The fold of the rows at these places."""
    return (place * FOLDS).astype(int)


def held_folds(schema: Schema, *domains: Domain) -> list[int]:
    """The folds to hold out in turn: all of them, unless the first is large enough alone."""
    enough = _ENOUGH_IN_A_FOLD if schema.image_shape is None else _ENOUGH_IMAGES
    return [0] if min(map(len, domains)) >= FOLDS * enough else [*range(FOLDS)]


def require_units(domain: Domain) -> None:
    """Refuse a domain that has too few independent rows to deal into folds."""
    if (count := count_units(domain.units)) < FEWEST_UNITS:
        raise InputError(
            f"{domain.name} has {count} independent rows, counting each group or set of copies once, and "
            f"needs at least {FEWEST_UNITS}. Add rows, or choose a finer --group."
        )


def count_units(units: Array) -> int:
    """How many independent rows there are."""
    return len(pd.unique(units))


def one_from_each_unit(source_units: Array, target_units: Array, seed: int) -> tuple[Array, Array]:
    """Masks, in each domain, of one random row from every unit: rows that a test may count."""
    ours, theirs = one_row_per_unit(source_units, target_units, generator(seed, "independent"))
    return np.isin(np.arange(len(source_units)), ours), np.isin(np.arange(len(target_units)), theirs)
