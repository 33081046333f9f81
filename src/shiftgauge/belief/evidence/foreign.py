"""How much of the target has a class that the source lacks."""

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from shiftgauge.belief.evidence.informed import Informed
from shiftgauge.belief.scoring import Foreign
from shiftgauge.core.types import Array
from shiftgauge.methods.scaling import subsample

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
        rows = rows[subsample(rows, _MOST_ROWS)]
    return Foreign(informed.everywhere.take(rows), weights[rows] / weights[rows].sum(), float(share), float(error))


def native_chances(informed: Informed) -> Array:
    """The chance that each of its rows has one of the source's classes.

    Foreign rows tend to be those that the belief is unsure of, which would otherwise count against the model twice.
    """
    foreign, native = np.isin(informed.positions, informed.evidence.foreign), informed.y >= 0
    if not (foreign.any() and native.any()):
        return np.ones(len(native))
    believed = informed.belief.probabilities(informed.predictions, informed.positions)
    sureness = logit(np.clip(believed[np.arange(len(native)), informed.predictions.codes], 1e-3, 1 - 1e-3))[:, None]
    fit = LogisticRegression().fit(sureness[foreign | native], native[foreign | native])
    return np.where(native, 1.0, fit.predict_proba(sureness)[:, 1])
