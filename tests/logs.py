"""Small logs for the monitor."""

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.streams import generated

COLUMNS = {"label": "y", "score": "score", "id": "id"}


def stream(strength, change="", every=200, seed=0, **sizes):
    """A source, a log and its labels. A number is that many windows in which nothing changes."""
    strength = np.zeros(strength) if isinstance(strength, int) else np.array(strength, float)
    return generated(seed, change, strength, every, **{"source_rows": 900} | sizes)[:3]


def timed(log, start="2025-01-01", step="10min"):
    return log.assign(at=pd.date_range(start, periods=len(log), freq=step))


def watch(source, log, **options):
    return sg.monitor(source, log, **{**COLUMNS, "every": 200, "effort": "fast", "quiet": True} | options)


def figures(history):
    """All that a history says of the data, without what one run had to tell, or a state has on record."""
    found = {name: value for name, value in history.to_dict().items() if name not in ("notes", "warnings", "withdrawn")}
    found["windows"] = [each | {"said": None} for each in found["windows"]]
    return found | {"incidents": [each | {"id": None, "raised_at": None} for each in found["incidents"]]}


def lasting_figures(history):
    """Those that outlast their rows. A backtest of retraining has only the rows that are kept."""
    return (history if isinstance(history, dict) else figures(history)) | {"retraining": None}


def verdicts(history):
    return [window.verdict for window in history.windows]


def rows(history):
    return [window.rows for window in history.windows]


def values(estimates, name="accuracy"):
    return np.array([getattr(each[name], "target", each[name]).value for each in estimates])
