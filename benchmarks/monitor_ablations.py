"""What each hand-set rule of the monitor's forecasts is worth: switched off, one at a time.

python -m benchmarks.forecast_ablations [--workers N]

Each line gives what switching off changes, on the same streams and labels.
"""

import argparse
import tempfile
import warnings
from functools import partial
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks import streams
from benchmarks.common import print_table, run_all
from benchmarks.monitor import watch
from shiftgauge.monitoring import kalman

_WINDOWS, _ROWS, _LATE, _METRICS = 50, 300, 2, ["accuracy", "f1", "roc_auc"]
_ON = "Nothing"
# The values that take the place of the filter's own.
ABLATIONS: dict[str, dict[str, Any]] = {
    _ON: {"JUMP": kalman.JUMP},
    "The term for the parameter error": {"_VARIANCES": kalman._VARIANCES * [1, 0, 1, 1]},
    "The term for overreaction": {"_VARIANCES": kalman._VARIANCES * [1, 1, 0, 1]},
    "The term for the class shares": {"_VARIANCES": kalman._VARIANCES * [1, 1, 1, 0]},
    "Forgetting those terms": {"STREAM_MEMORY": (1, 1, 1, 1)},
    "New parameter error in each window": {"FRESH_ERROR": 0},
    "A level that wanders": {"_STEPS": 0 * kalman._STEPS},
    "A level that jumps": {"JUMP_SIZE": 0},
    "Each window's own departure": {"_STRAYS": 0 * kalman._STRAYS},
    "Switching between filters": {"SWITCH": 1e-9},
    "The prior for a calm stream": {"_PRIOR": np.full_like(kalman._PRIOR, 1 / len(kalman._PRIOR))},
    "Scaling the interval by past errors": {"_RECORD_PRIOR": 1e9},
    "... the cap on each of them": {"_MOST_SURPRISE": np.inf},
    "More weight for surprising labels": {"_SURPRISE": np.inf},
}


def _generated(seed: int, change: str, course: str) -> streams.Stream:
    return streams.generated(seed, change, streams.course(course, _WINDOWS, np.random.default_rng(seed)), _ROWS)


def _figures(state: str) -> dict[str, pd.DataFrame]:
    found = {}
    for name, values in ABLATIONS.items():
        with patch.multiple(kalman, **values):
            frame = sg.monitor(state=state, quiet=True).to_frame()
        found[name] = frame[frame["metric"].isin(_METRICS)]
    return found


def _scores(truth: pd.Series, value: pd.Series, low: pd.Series, high: pd.Series) -> list[float]:
    """The error and the interval score, in points."""
    miss = np.maximum(np.maximum(low - truth, truth - high), 0)
    return [100 * (value - truth).abs().mean(), 100 * (high - low + 20 * miss).mean()]


def run_stream(make: Any) -> dict[str, list[float]]:
    """For each ablation, the scores of the forecasts with every label, and of the estimates with a tenth of them."""
    stream = make()
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as state:
        watch(stream, labels=stream.labels[::10], label_delay=_LATE, state=state)
        few = _figures(state)
        sg.monitor(state=state, labels=stream.labels, quiet=True)
        every = _figures(state)
    truth = every[_ON]["realised"]
    return {
        name: _scores(truth, every[name]["forecast"], every[name]["forecast_low"], every[name]["forecast_high"])
        + _scores(truth, few[name]["estimate"], few[name]["low"], few[name]["high"])
        for name in ABLATIONS
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    makers = {name: partial(streams.real, name) for name in streams.REAL}
    for seed, (change, course) in enumerate(product(streams.CHANGES, streams.COURSES), 4000):
        makers[f"generated {change} {course}"] = partial(_generated, seed, change, course)
    jobs = {name: partial(run_stream, make) for name, make in makers.items()}
    found, groups = run_all("forecast_ablations", jobs, parser.parse_args().workers), [*streams.REAL, "generated"]
    for title, columns in {"Forecasts: switched off": slice(2), "Estimates: switched off": slice(2, 4)}.items():
        table = []
        for name in ABLATIONS:
            cells = []
            for group in groups:
                own = [each for key, each in found.items() if key.startswith(group)]
                on, off = (np.mean([each[key][columns] for each in own], axis=0) for key in (_ON, name))
                cells.append("{:.2f}; {:.1f}".format(*on) if name == _ON else "{:+.2f}; {:+.1f}".format(*(off - on)))
            table.append([name, *cells])
        print_table([title, *(group.title() for group in groups)], table)


if __name__ == "__main__":
    main()
