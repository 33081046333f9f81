"""What the user knows of the target. This is the only way in for its labels."""

from dataclasses import dataclass, field

import numpy as np

from shiftgauge.core.types import Array


@dataclass(frozen=True, eq=False)
class Evidence:
    """Labels for some target rows, and bounds on the classes' shares or the mean of a number.

    Attributes:
        positions, y: the labelled rows' places in the whole target, and their class codes or numbers.
        foreign: the places of rows whose label is no class of the source.
        shares: (2, classes): the least and the most of each class, if any share is known.
        chosen: the places of each set of labels whose rows a person chose, and not an audit's draw.
    """

    positions: Array = field(default_factory=lambda: np.zeros(0, int))
    y: Array = field(default_factory=lambda: np.zeros(0, int))
    foreign: Array = field(default_factory=lambda: np.zeros(0, int))
    shares: Array | None = None
    chosen: tuple[Array, ...] = ()
    mean: float | None = None
