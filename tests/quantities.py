"""Tables whose label is a number with a known rule, and whose column "said" is the true mean of that label."""

import numpy as np
import pandas as pd

from tests.tables import FAST

COLUMN = {"label": "y", "prediction": "said", **FAST}
# The mean of |N(0, 1)|.
HALF_NORMAL = (2 / np.pi) ** 0.5


def readings(seed, rows=800, loud=0.2, offset=0.0, noise=1.0, x=(-1, 1)):
    """y = 3 x + z + noise, which is three times as large on the ``loud`` share of the rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.uniform(*x, rows), "z": rng.normal(size=rows), "w": rng.normal(size=rows)})
    frame["site"] = np.where(rng.random(rows) < loud, "loud", "calm")
    frame["said"] = 3 * frame.x + frame.z
    return frame.assign(y=frame.said + offset + noise * np.where(frame.site == "loud", 3, 1) * rng.normal(size=rows))


def visits(seed, rows=1000, busy=0.3, factor=1.0):
    """Poisson counts, most of them 0 on quiet days."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "day": np.where(rng.random(rows) < busy, "busy", "quiet")})
    frame["said"] = np.where(frame.day == "busy", 6, 0.3) * np.exp(frame.x / 4)
    return frame.assign(y=rng.poisson(factor * frame.said))


def features(frame):
    return frame.drop(columns=["y", "said"])


def blind(frame):
    return frame.drop(columns="y")


def truth(frame):
    error = frame.said - frame.y
    return {
        "mae": error.abs().mean(),
        "rmse": (error**2).mean() ** 0.5,
        "r2": 1 - (error**2).mean() / frame.y.var(ddof=0),
        "bias": error.mean(),
    }


def with_label_mean(frame):
    """Every metric of assess and monitor. An audit has those of ``truth``."""
    return truth(frame) | {"label_mean": frame.y.mean()}


def holds(estimate, value):
    return estimate.low - 1e-9 <= value <= estimate.high + 1e-9
