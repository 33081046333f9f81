"""Orders with a known rule and a model of it, and ways in which their feed can break."""

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftgauge as sg
from tests.tables import FAST

SCORED = {"label": "late", "score": "p", **FAST}
EFFECTS = {"air": -1.5, "road": 0.5, "sea": 2.5}


def orders(seed, rows=2000, far=0.0):
    """The backlog and the carrier tell which are late. The weight goes with both, and the note with nothing."""
    rng = np.random.default_rng(seed)
    busy = rng.normal(far, size=rows)
    frame = pd.DataFrame({"backlog": np.round(8 * np.exp(0.5 * busy + 0.3 * rng.normal(size=rows))).astype(int)})
    frame["carrier"] = rng.choice(list(EFFECTS), rows, p=[0.5, 0.3, 0.2])
    frame["weight"] = np.round(20 + 4 * busy + 3 * frame.carrier.map(EFFECTS) + rng.gamma(2, size=rows), 1)
    frame["shop"] = rng.choice(["north", "south", "west"], rows)
    frame["note"] = rng.poisson(30, rows)
    return frame.assign(late=rng.random(rows) < model(frame))


def model(rows):
    """Like a fitted one, it takes a missing number as 0, and an unknown category as none."""
    return expit(
        0.45 * (rows.backlog.astype(float).fillna(0) - 9)
        + rows.carrier.astype(object).map(EFFECTS).astype(float).fillna(0)
    ).to_numpy()


def accuracy(rows):
    return np.mean((model(rows) > 0.5) == rows.late)


def logged(rows):
    return rows.assign(p=model(rows))


def assess(target, **options):
    """From a score column. A target that has one already keeps it."""
    target = (target if "p" in target else logged(target)).drop(columns="late")
    return sg.assess(logged(orders(0)), target, **SCORED | options)


def _some(rows, share):
    return np.random.default_rng(7).random(len(rows)) < share


# By name: how the rows break, the column and the kind.
REPAIRABLE = {
    "offset": (lambda r: r.assign(backlog=r.backlog + 12), "backlog", "rescaled"),
    "unit": (lambda r: r.assign(backlog=r.backlog * 2.54), "backlog", "rescaled"),
    "sign": (lambda r: r.assign(backlog=-r.backlog), "backlog", "rescaled"),
    "swap": (lambda r: r.assign(backlog=r.weight, weight=r.backlog), "backlog", "swapped"),
    "renamed": (
        lambda r: r.assign(carrier=r.carrier.map({"air": "k3", "road": "k1", "sea": "k2"})),
        "carrier",
        "recoded",
    ),
    "recased": (lambda r: r.assign(carrier=r.carrier.str.upper()), "carrier", "recoded"),
    "exchanged": (lambda r: r.assign(carrier=r.carrier.replace({"air": "sea", "sea": "air"})), "carrier", "recoded"),
}
LOST = {
    "default": (lambda r: r.assign(backlog=r.backlog.mask(_some(r, 0.6), 0)), "backlog", "frozen"),
    "one shop": (lambda r: r.assign(backlog=r.backlog.mask(r.shop == "north", 40)), "backlog", "frozen"),
    "emptied": (lambda r: r.assign(backlog=r.backlog.mask(_some(r, 0.8))), "backlog", "emptied"),
    "detached": (lambda r: r.assign(carrier=r.carrier.to_numpy()[::-1]), "carrier", "detached"),
}
