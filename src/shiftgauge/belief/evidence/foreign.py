"""How much of the target has a class that the source lacks."""

import numpy as np

from shiftgauge.belief.evidence.informed import Informed
from shiftgauge.belief.scoring import Foreign
from shiftgauge.methods.scaling import thinned

_MOST_ROWS = 2000


def find_foreign(informed: Informed) -> Foreign | None:
    """The rows so labelled, if they have any weight. They are taken to be as common among those without a label."""
    rows, given = informed.evidence.foreign, informed.belief.comparison.whole.weights
    weights = np.ones(len(informed.everywhere)) if given is None else given.astype(float)
    if not weights[rows].any():
        return None
    labelled, others = weights[np.append(rows, informed.evidence.positions)], informed.every_weight
    share, others, error = weights[rows].sum() / labelled.sum(), others[informed.every_label < 0], 0.0
    if not informed.is_complete:
        variance = share * (1 - share) * sum(np.sum(each**2) / each.sum() ** 2 for each in (labelled, others))
        # Labels that are not random say only roughly how common the class is.
        variance += (share / 2) ** 2 * (informed.selection.by is not None)
        error, rows = np.sqrt(variance) * others.sum() / weights.sum(), rows[weights[rows] > 0]
        rows = rows[thinned(rows, _MOST_ROWS)]
    return Foreign(informed.everywhere.take(rows), weights[rows] / weights[rows].sum(), float(share), float(error))
