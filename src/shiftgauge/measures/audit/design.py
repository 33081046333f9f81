"""Which rows an audit labels: two strata by belief, and a random sample of each.

Beliefs only set the interval's width. However wrong they are, its coverage stands.
"""

import numpy as np

from shiftgauge.core.types import Array

# The doubtful stratum's share of the rows; the first is taken when the beliefs cannot choose.
_CUTS = (0.4, 0.5, 0.3)


def stratify(belief: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The positions of the doubtful rows and of the confident ones, each in random order.

    ``belief`` is the probability that each row is right. The cut minimises the error that it predicts.
    """
    order = np.lexsort((rng.random(len(belief)), belief))
    splits = [np.split(order, [max(1, round(cut * len(order)))]) for cut in _CUTS]
    doubtful, confident = min(splits, key=lambda split: round(sum(_spread(belief[s]) for s in split), 6))
    return rng.permutation(doubtful), rng.permutation(confident)


def allocate(belief: Array, strata: tuple[Array, Array], budget: int) -> tuple[int, int]:
    """How many rows to draw from each stratum: Neyman's allocation, with at least one from each."""
    doubtful, confident = strata
    if budget >= len(belief):
        return len(doubtful), len(confident)
    first, second = _spread(belief[doubtful]), _spread(belief[confident])
    wanted = round(budget * first / (first + second))
    drawn = min(max(wanted, 1, budget - len(confident)), budget - 1, len(doubtful))
    return drawn, budget - drawn


def _spread(belief: Array) -> float:
    """A stratum's size times its standard deviation. Beliefs run over-confident, so they are tempered."""
    if not len(belief):
        return 0.0
    share = 0.1 + 0.8 * float(np.nan_to_num(belief, nan=0.5).clip(0, 1).mean(dtype=np.float64))
    return len(belief) * (share * (1 - share)) ** 0.5
