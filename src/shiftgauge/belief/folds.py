"""Samples and folds that never part the rows of one unit: a group, or copies of a row."""

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain

FOLDS = 3
_FEWEST_UNITS = 2 * FOLDS


def sample(domain: Domain, most: int, seed: int) -> Array:
    """The positions of all rows, or of a random ``most`` of them, in order."""
    if len(domain) <= most:
        return np.arange(len(domain))
    notes.note(
        f"Fitting and measuring used a random {most:,} of the {len(domain):,} rows of {domain.name}. "
        "A higher --effort uses more."
    )
    return np.sort(generator(seed, "sample", len(domain)).choice(len(domain), most, replace=False))


def deal(source: LabelledDomain, target: Domain, seed: int, folds: int = FOLDS) -> tuple[Array, Array]:
    """A fold for each source row and each target row. A unit that is in both gets one fold.

    Folds do not look at labels: a held-out fold must be as random a sample as the target's is.
    """
    for domain in (source, target):
        if (count := len(np.unique(domain.units))) < _FEWEST_UNITS:
            raise InputError(
                f"{domain.name} has {count} independent rows, counting each group or set of copies once, and "
                f"needs at least {_FEWEST_UNITS}. Add rows, or choose a finer --group."
            )
    units, where = np.unique(np.concatenate([source.units, target.units]), return_inverse=True)
    # Dealt in turn to the source's own units, the shared ones and the target's, so each domain splits evenly.
    side = np.isin(units, target.units).astype(int) - np.isin(units, source.units)
    order = np.lexsort((generator(seed, "folds").random(len(units)), side))
    dealt = np.argsort(order) % folds
    return dealt[where[: len(source)]], dealt[where[len(source) :]]


def deal_by_class(domain: LabelledDomain, seed: int) -> Array:
    """A fold for each row, with each class spread as evenly as its units allow."""
    _, first, where = np.unique(domain.units, return_index=True, return_inverse=True)
    order = np.lexsort((generator(seed, "by class").random(len(first)), domain.y[first]))
    return (np.argsort(order) % FOLDS)[where]


def one_from_each_unit(source_units: Array, target_units: Array, seed: int) -> tuple[Array, Array]:
    """The positions, in each domain, of one random row from every unit: rows that a test may count."""
    units = np.concatenate([source_units, target_units])
    order = generator(seed, "independent").permutation(len(units))
    chosen = np.sort(order[np.unique(units[order], return_index=True)[1]])
    return chosen[chosen < len(source_units)], chosen[chosen >= len(source_units)] - len(source_units)
