"""Some rows' labels under one explanation, as a function of the unknowns."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.core.types import Array

# Labels are weighed by a Student t with so many degrees of freedom, so that one wild label moves little.
TAIL = 4
# The first terms. Those of single columns follow, and the last unknown is the logarithm of a factor on the spread.
SHIFT, SLOPE, BEYOND, DISSENT, DOUBTED, LOCAL = range(6)


@dataclass(frozen=True, eq=False)
class View:
    """Each row's centre and spread where every unknown is 0.

    Attributes:
        terms: (unknowns - 1, rows): what one unit of each adds to the centre.
        band: each row's place in ``shapes`` and ``fit``, which are a ``Footing``'s, as are ``floor`` and ``power``.
        lowest: above a floor, the source's lowest label. Few are drawn far below it, so that one may divide by them.
        pad: a centre this near the floor still has some spread.
    """

    centre: Array
    spread: Array
    terms: Array
    band: Array
    shapes: Array
    fit: Array
    floor: float
    power: float
    pad: float
    lowest: float

    def take(self, rows: Array) -> "View":
        """The same for these rows."""
        parts = {name: getattr(self, name)[..., rows] for name in ("centre", "spread", "terms", "band")}
        return replace(self, **parts)

    def moved(self, unknowns: Array) -> tuple[Array, Array]:
        """The centres and the spreads, from (unknowns,) or (worlds, unknowns)."""
        centre = np.maximum(self.centre + unknowns[..., :-1] @ self.terms, self.floor)
        spread = self.spread * np.exp(np.clip(unknowns[..., -1:], -30, 30))
        if self.power:  # Prices that double, and counts, vary more too.
            spread *= ((centre + self.pad + self.spread / 4) / (self.centre + self.pad + self.spread / 4)) ** self.power
        return centre, spread

    def widening(self, centre: Array) -> Array:
        """How fast the logarithm of the spread rises with these centres."""
        return self.power / (centre + self.pad + self.spread / 4) if self.power else np.zeros_like(centre)

    def drawn(self, unknowns: Array, rng: np.random.Generator) -> Array:
        """(worlds, rows): one label for each row in each world."""
        centre, spread = self.moved(unknowns)
        atoms = rng.integers(self.shapes.shape[1], size=centre.shape, dtype=np.int16) + self.band * self.shapes.shape[1]
        least = self.floor if self.floor else np.clip(centre / 2, self.lowest / 10, self.lowest)
        return np.maximum(centre + spread * self.shapes.ravel()[atoms], least)
