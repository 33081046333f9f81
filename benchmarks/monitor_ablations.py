"""What each hand-set rule of the monitor's forecasts and alerts is worth: switched off, one at a time.

python -m benchmarks.monitor_ablations [--workers N]

Each line gives what switching off changes, on the same streams and labels.
"""

import argparse
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks import streams
from benchmarks.common import print_table, run_all
from benchmarks.monitor import undiagnosed, watch
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.users import TREES, fit_user_regressor
from shiftgauge.monitoring import alerts, kalman
from shiftgauge.workflows.monitoring import history

_WINDOWS, _ROWS, _LATE, _METRICS = 50, 300, 2, ["accuracy", "f1", "roc_auc"]
# Some streams are calm for so many windows, which are not judged. Then their labels change for a few more.
_CALM, _CHANGED, _CALM_STREAMS = 300, 15, 2
_FEW_LABELS = 25
_ON = "Nothing"
# The values that take the place of the module's own.
FORECASTS: dict[str, dict[str, Any]] = {
    _ON: {"RECORD": kalman.RECORD},
    "The term for the parameter error": {"_VARIANCES": kalman._VARIANCES * [0, 1, 1]},
    "The term for overreaction": {"_VARIANCES": kalman._VARIANCES * [1, 0, 1]},
    "The term for the class shares": {"_VARIANCES": kalman._VARIANCES * [1, 1, 0]},
    "New parameter error in each window": {"_FRESH_ERROR": 0},
    "A level that wanders": {"_STEPS": 0 * kalman._STEPS},
    "A level that jumps": {"_JUMP_SIZE": 0},
    "The prior for a calm stream": {"_CALM": 0},
    "Scaling the interval by past errors": {"_RECORD_PRIOR": 1e9},
    "... the cap on each of them": {"_MOST_SURPRISE": np.inf},
}
# Those of ``alerts``, and figures of ``Drops`` that are the same in every window.
ALERTS: dict[str, tuple[dict[str, Any], dict[str, float]]] = {
    _ON: ({}, {}),
    "The sequential tests": ({"_EACH_TEST": 1e300}, {}),
    "The test of each window's shift": ({}, {"shift_p_value": 1}),
    "The forecast must be surely harmful": ({}, {"forecast_harmful": 1}),
    "The margin for the source's error": ({"_SOURCE_ERROR": 0.5}, {}),
    "Bernstein's term": ({}, {"influence": 0}),
    "Recovery must be sure": ({"_RECOVERY_ODDS": 0.5}, {}),
    "... and well within the tolerance": ({"_RECOVERED": 1}, {}),
    "Joining incidents that lie close": ({"_SAME_INCIDENT": -1}, {}),
}


def _generated(seed: int, change: str, course: str) -> streams.Stream:
    return streams.generated(seed, change, streams.course(course, _WINDOWS, np.random.default_rng(seed)), _ROWS)


def _after_calm(seed: int) -> streams.Stream:
    return streams.generated(seed, "flipped labels", 1.0 * (np.arange(_CALM + _CHANGED) >= _CALM))


def _figures(state: str, first: int) -> dict[str, pd.DataFrame]:
    found = {}
    for name, values in FORECASTS.items():
        with patch.multiple(kalman, **values):
            frame = sg.monitor(state=state, quiet=True).to_frame()
        found[name] = frame[frame["metric"].isin(_METRICS) & (frame["window"] >= first)]
    return found


def _scores(truth: pd.Series | float, value: pd.Series, low: pd.Series, high: pd.Series) -> list[float]:
    """The error and the interval score, in points."""
    miss = np.maximum(np.maximum(low - truth, truth - high), 0)
    return [100 * (value - truth).abs().mean(), 100 * (high - low + 20 * miss).mean()]


def _alerted(given: tuple[alerts.Drops, float, float], lost: np.ndarray) -> dict[str, list[int]]:
    """Counts: windows that truly lost 1.5 times the tolerance and those that alert, the same under half, incidents."""
    (drops, allowed, source_noise), found = given, {}
    bad, sound = lost > 1.5 * allowed, lost < allowed / 2
    for name, (values, figures) in ALERTS.items():
        own = replace(drops, **{key: np.full(len(lost), value) for key, value in figures.items()})
        with patch.dict(vars(alerts), values):
            runs = alerts.harmful_runs(own, allowed, source_noise)
        raised = np.isin(range(len(lost)), [t for run in runs for t in run.open_in]) & (drops.estimate > allowed)
        found[name] = [bad.sum(), (bad & raised).sum(), sound.sum(), (sound & raised).sum(), len(runs)]
    return found


def run_stream(make: Any, first: int) -> dict[str, Any]:
    """The scores of forecasts with every label and of estimates with a tenth, and alerts with none, a tenth and all."""
    stream, given, figures = make(), {}, {}
    with (
        warnings.catch_warnings(action="ignore"),
        tempfile.TemporaryDirectory() as state,
        undiagnosed(),
        patch.object(history, "harmful_runs", wraps=alerts.harmful_runs) as alerting,
    ):
        watch(stream, label_delay=_LATE, state=state)
        given["no labels"] = alerting.call_args.args
        for name, labels in {"a tenth": stream.labels[::10], "all": stream.labels}.items():
            whole = sg.monitor(state=state, labels=labels, quiet=True).to_frame().query("metric == 'accuracy'")
            given[name] = alerting.call_args.args
            figures[name] = _figures(state, first)
    few, every = figures.values()
    truth, lost = every[_ON]["realised"], (whole["source"] - whole["realised"]).to_numpy()
    return {
        "Forecasts": {
            n: _scores(truth, f["forecast"], f["forecast_low"], f["forecast_high"]) for n, f in every.items()
        },
        "Estimates": {n: _scores(truth, f["estimate"], f["low"], f["high"]) for n, f in few.items()},
        "Alerts": {labels: _alerted(own, lost) for labels, own in given.items()},
    }


def run_number(shift: NaturalShift) -> dict[str, Any]:
    """The second window's forecast of MAE, in percent of the truth, where the first has a few labels."""
    halves, found = shift.halves(), {}
    (X, y), rows = halves.target, min(len(halves.target[1]) // 2, 500)
    labels = pd.DataFrame({"row": range(rows), "y": y[:rows]})[:: rows // _FEW_LABELS]
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as state, undiagnosed():
        said = fit_user_regressor(TREES, halves).predict
        source = halves.source[0].assign(said=said(halves.source[0])), halves.source[1]
        log = X.assign(said=said(X), row=range(len(X)))[: 2 * rows]
        options = {"prediction": "said", "id": "row", "every": rows, "task": shift.kind, "group": halves.group}
        sg.monitor(source, log, labels=labels, state=state, quiet=True, **options)
        truth = np.abs(log["said"] - y[: 2 * rows])[rows:].mean()
        for name, values in FORECASTS.items():
            with patch.multiple(kalman, **values):
                second = sg.monitor(state=state, quiet=True).to_frame().query("metric == 'mae' and window == 1")
            found[name] = _scores(1, *(second[each] / truth for each in ("estimate", "low", "high")))
    return {"Forecasts": found}


def _print_scores(found: dict[str, Any], part: str, groups: list[str]) -> None:
    table = []
    for name in FORECASTS:
        cells = []
        for group in groups:
            own = [each[part] for key, each in found.items() if key.startswith(group)]
            on, off = (np.mean([each[key] for each in own], axis=0) for key in (_ON, name))
            cells.append("{:.2f}; {:.1f}".format(*on) if name == _ON else "{:+.2f}; {:+.1f}".format(*(off - on)))
        table.append([name, *cells])
    print_table([f"{part}: switched off", *(group.capitalize() for group in groups)], table)


def _print_alerts(found: dict[str, Any]) -> None:
    kinds, table = ["no labels", "a tenth", "all"], []

    def shares(name: str, labels: str) -> np.ndarray:
        bad, caught, sound, false, runs = np.sum([each["Alerts"][labels][name] for each in found.values()], axis=0)
        return np.array([100 * caught / bad, 100 * false / sound, runs])

    for name in ALERTS:
        own = [shares(name, labels) - (name != _ON) * shares(_ON, labels) for labels in kinds]
        form = "{:.1f}; {:.1f}; {:.0f}" if name == _ON else "{:+.1f}; {:+.1f}; {:+.0f}"
        table.append([name, *(form.format(*each) for each in own)])
    print_table(["Alerts: switched off", *(labels.capitalize() for labels in kinds)], table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    jobs = {
        f"after a calm {n}": partial(run_stream, partial(_after_calm, 5000 + n), _CALM) for n in range(_CALM_STREAMS)
    }
    jobs |= {name: partial(run_stream, partial(streams.real, name), 0) for name in streams.REAL}
    for seed, (change, course) in enumerate(product(streams.CHANGES, streams.COURSES), 4000):
        jobs[f"generated {change} {course}"] = partial(run_stream, partial(_generated, seed, change, course), 0)
    workers, groups = parser.parse_args().workers, [*streams.REAL, "generated", "after a calm"]
    found = run_all("monitor_ablations", jobs, workers)
    jobs = {f"a number {shift.name}": partial(run_number, shift) for shift in natural_shifts("regression")}
    _print_scores(found | run_all("monitor_ablations", jobs, workers), "Forecasts", [*groups, "a number"])
    _print_scores(found, "Estimates", groups)
    _print_alerts(found)


if __name__ == "__main__":
    main()
