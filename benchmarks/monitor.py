"""The monitor's forecasts beside CBPE, its alerts, and its time and memory.

python -m benchmarks.monitor forecasts|census --nannyml PYTHON
python -m benchmarks.monitor alerts [--workers N] [--steady N]
python -m benchmarks.monitor scale
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy import special

import shiftgauge as sg
from benchmarks import streams
from benchmarks.common import print_table, run_all
from benchmarks.scale import measure
from shiftgauge.diagnosis.novelty_bound import NO_NOVELTY
from shiftgauge.monitoring.summary import WindowDiagnosis
from shiftgauge.workflows.monitoring import examining, summarising

_TITLES = {"accuracy": "Accuracy", "f1": "F1", "roc_auc": "ROC AUC"}
_SHARED = [*_TITLES, "precision", "recall", "specificity", "average_precision"]  # All that both tools estimate.
_WATCHED = "accuracy", "f1", "recall", "roc_auc", "log_loss"
_LATE, _CHANGE_AT = 2, 40
_NO_DIAGNOSIS = WindowDiagnosis(("", []), (), NO_NOVELTY, None, (), ())
_TIMED = """import json, sys, time
from shiftgauge import monitor
start = time.perf_counter()
monitor("source.parquet", "log.parquet", label="y", score="score", prediction="prediction", id="id", every=5000,
        effort=sys.argv[1], quiet=True)
print(json.dumps({"s": time.perf_counter() - start}))
"""


def watch(stream: streams.Stream, **options: Any) -> sg.History:
    """The monitor on a stream's score."""
    return sg.monitor(*stream[:2], label="y", score="score", id="id", every=stream.every, quiet=True, **options)


@contextmanager
def undiagnosed() -> Iterator[None]:
    """Inside this, windows get no causes or segments. Those bear on no figure, and take a third of the time."""
    with (
        mock.patch.object(summarising, "diagnose", lambda *_: _NO_DIAGNOSIS),
        mock.patch.object(examining, "asked_for", lambda _: _NO_DIAGNOSIS.asked),
    ):
        yield


def _run(command: list[Any], folder: str) -> dict[str, Any]:
    start = time.perf_counter()
    said = subprocess.run(list(map(str, command)), cwd=folder, check=True, capture_output=True, text=True).stdout
    return json.loads(said or "{}") | {"whole": time.perf_counter() - start}


def _cbpe(python: str, folder: str, rows: int, metrics: list[str]) -> dict[str, Any]:
    return _run([python, Path(__file__).with_name("cbpe_streams.py"), folder, rows, *metrics], folder)


def forecasts(python: str) -> None:
    """Errors from the first window that has an earlier one's labels, and intervals once ten have come."""
    table = []
    for name in streams.REAL:
        stream = streams.real(name)
        late, blind = watch(stream, labels=stream.labels, label_delay=_LATE).to_frame(), watch(stream).to_frame()
        with tempfile.TemporaryDirectory() as folder:
            stream.source.to_parquet(f"{folder}/source.parquet")
            stream.log.to_parquet(f"{folder}/log.parquet")
            cbpe = _cbpe(python, folder, stream.every, list(_TITLES))
        for metric, title in _TITLES.items():
            own, unaided = (frame[frame["metric"] == metric].reset_index() for frame in (late, blind))
            truth = own["realised"]
            guesses = own["forecast"], unaided["estimate"], cbpe[metric], truth.shift(_LATE), own["source"]
            errors = [100 * float((truth - guess).abs()[_LATE:].mean()) for guess in guesses]
            own = own[_LATE + 9 :].dropna(subset="realised")
            held = 100 * own["realised"].between(own["forecast_low"], own["forecast_high"]).mean()
            width = 100 * (own["forecast_high"] - own["forecast_low"]).mean()
            table.append([f"{name.capitalize()}, {len(truth)} windows", title, *errors, held, width])
    rivals = ["Without labels", "CBPE", "Last labelled window", "No change"]
    print_table(["Stream", "Metric", "Forecast", *rivals, "Coverage, %", "Width"], table)


def census(python: str) -> None:
    """Errors without labels, and the median of five timings, taken in turns."""
    with tempfile.TemporaryDirectory() as folder:
        _cbpe(python, folder, 0, [])
        runs = {
            "`monitor`": partial(_run, [sys.executable, "-c", _TIMED, "standard"], folder),
            "`monitor --effort fast`": partial(_run, [sys.executable, "-c", _TIMED, "fast"], folder),
            "CBPE, the seven metrics that both have": partial(_cbpe, python, folder, 5000, _SHARED),
            "CBPE, these three": partial(_cbpe, python, folder, 5000, list(_TITLES)),
        }
        turns = [{name: run() for name, run in runs.items()} for _ in range(5)]
        stream = streams.Stream(*(pd.read_parquet(f"{folder}/{n}.parquet") for n in ("source", "log", "labels")), 5000)

    def figures(column: str, **options: Any) -> dict[str, Any]:
        return dict(iter(watch(stream, prediction="prediction", **options).to_frame().groupby("metric")[column]))

    truth = figures("realised", labels=stream.labels)
    guesses = figures("estimate"), figures("estimate", effort="fast"), *list(turns[0].values())[2:]
    table = []
    for name, guess in zip(runs, guesses, strict=True):
        errors = [100 * np.abs(np.asarray(guess[metric]) - np.asarray(truth[metric])).mean() for metric in _TITLES]
        seconds = [median(turn[name][part] for turn in turns) for part in ("whole", "s")]
        table.append([name, *(f"{error:.2f}" for error in errors), *seconds])
    print_table(["Error, points", *_TITLES.values(), "Seconds", "... after imports"], table)


def _first_alert(history: sg.History) -> int | None:
    return next((t for t, window in enumerate(history.windows) if window.verdict == "harmful"), None)


def _steady(seed: int) -> dict[str, bool]:
    """Whether each metric ever alerts, with no labels, a tenth of them or all. Every fourth has a rare class."""
    sizes = {"source_rows": (1000, 3000, 10_000)[seed % 3], "bias": -0.5 if seed % 4 else -5.5}
    stream, found = streams.generated(1000 + seed, "", np.zeros(100), **sizes), {}
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as state, undiagnosed():
        watch(stream, state=state)
        for name, labels in {"none": None, "a tenth": stream.labels[::10], "all": stream.labels}.items():
            for metric in _WATCHED:
                history = sg.monitor(state=state, labels=labels, metric=metric, quiet=True)
                found[f"{metric} {name}"] = _first_alert(history) is not None
    return found


def _concentrated(seed: int, role: str) -> bool:
    """Whether a steady stream of 100 windows ever alerts, with long-tailed weights or groups that share their fate."""
    rng = np.random.default_rng(seed)

    def rows(count: int) -> pd.DataFrame:
        sizes = np.ceil(rng.lognormal(0, 1.2, count)).astype(int) if role == "group" else np.ones(count, int)
        x = rng.normal(size=count)
        score = special.expit(10 * x)  # Imported by its own name, a ufunc cannot always be sent to a worker.
        table = pd.DataFrame({"x": x, "score": score, "y": 1 * (rng.random(count) < score)})
        table[role] = rng.lognormal(0, 2, count) if role == "weight" else rng.integers(2**60, size=count)
        return table.loc[table.index.repeat(sizes)][:count].reset_index(drop=True).assign(id=np.arange(count))

    source, log = rows(5000), rows(100 * 200)
    stream = streams.Stream(source, log.drop(columns="y"), log[["id", "y"]], 200)
    with warnings.catch_warnings(action="ignore"), undiagnosed():
        return _first_alert(watch(stream, labels=stream.labels, effort="fast", **{role: role})) is not None


def _sudden(seed: int, change: str) -> dict[str, bool]:
    """Whether the newest window is harmful: the change's second, or the one by when two windows' labels have come."""
    windows = _CHANGE_AT + 2 + _LATE * (change in streams.UNSEEN)
    stream = streams.generated(2000 + seed, change, 1.0 * (np.arange(windows) >= _CHANGE_AT))
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as state:
        blind = watch(stream, state=state)
        late = sg.monitor(state=state, labels=stream.labels[: -_LATE * stream.every], quiet=True)
    found = {"blind": blind.verdict == "harmful", "late": late.verdict == "harmful"}
    return found | {"start": [each.first_window for each in late.incidents] == [_CHANGE_AT]}


def _slow(seed: int) -> dict[str, Any]:
    """Ten points lost over 100 windows of 100 rows, which only labels show. The true drop at the first alert."""
    stream = streams.generated(3000 + seed, "flipped labels", np.arange(100) / 100, every=100)
    with warnings.catch_warnings(action="ignore"):
        history = watch(stream, labels=stream.labels)
    return {"drop": (_first_alert(history) or np.nan) / 10, "incidents": len(history.incidents)}


def alerts(workers: int, steady_streams: int) -> None:
    """False alarms, and how soon real ones come."""
    changes = (*streams.SEEN, *streams.UNSEEN)
    jobs: dict[str, Any] = {f"{c} {seed}": partial(_sudden, seed, c) for seed in range(25) for c in changes}
    jobs |= {f"slow {seed}": partial(_slow, seed) for seed in range(25)}
    jobs |= {f"steady {seed}": partial(_steady, seed) for seed in range(steady_streams)}
    jobs |= {f"{role} {seed}": partial(_concentrated, seed, role) for seed in range(20) for role in ("weight", "group")}
    found = run_all("monitor", jobs, workers)

    def own(kind: str) -> pd.DataFrame:
        return pd.DataFrame([each for key, each in found.items() if key.startswith(kind)])

    steady, kinds = own("steady"), ("none", "a tenth", "all")
    rows = [
        [m, *steady[[f"{m} {k}" for k in kinds]].sum(), steady.filter(regex=f"^{m} ").any(axis=1).sum()]
        for m in _WATCHED
    ]
    print_table(
        [f"Of {len(steady)} steady streams, ever alerted", "No labels", "A tenth", "All", "Any of the three"], rows
    )
    weighted, grouped = (own(role)[0].sum() for role in ("weight", "group"))
    print(f"Of 20 with long-tailed weights, {weighted} alerted, and of 20 with groups of copies, {grouped}.\n")
    header = ["Caught, of 25", "No labels", "Labels two windows late", "... as one incident with the right start"]
    print_table(header, [[change.capitalize(), *own(change).sum()] for change in changes])
    slow = own("slow")
    caught, drop, single = slow["drop"].count(), slow["drop"].median(), (slow["incidents"] == 1).sum()
    print(f"Where 10 points are lost evenly over 100 labelled windows of 100 rows, {caught} of {len(slow)} streams")
    print(f"alert, at a median true drop of {drop:.1f} points, and {single} have a single incident.")


def write_log(folder: Path, days: int, rows: int) -> None:
    """A source, a part for each day with 30 columns, those days' labels, and one more day."""
    rng = np.random.default_rng(0)
    (folder / "log").mkdir()
    (folder / "labels").mkdir()
    for day in range(-1, days + 1):
        X = rng.normal(size=(rows, 30))
        X[:, ::3] += 0.5 * max(day, 0) / days
        logits = X[:, :8].sum(axis=1)
        table = pd.DataFrame(X, columns=[f"x{i}" for i in range(30)]).assign(
            score=1 / (1 + np.exp(-logits)),
            id=day * rows + np.arange(rows),
            at=pd.Timestamp("2025-01-01") + pd.to_timedelta(day + np.sort(rng.random(rows)), "D"),
            y=logits + 2 * X[:, 8] * X[:, 9] + rng.normal(size=rows) > 0,
        )
        if day < 0:
            table.to_parquet(folder / "source.parquet")
            continue
        table.drop(columns="y").to_parquet(folder / (f"log/{day}.parquet" if day < days else "day.parquet"))
        if day <= days - 14:
            table[["id", "y"]].to_parquet(folder / (f"labels/{day}.parquet" if day < days - 14 else "late.parquet"))


def scale() -> None:
    """Whole commands, start-up included. Labels come two weeks late."""
    first = "source.parquet --target log --label y --score score --time at --id id --every 1d --labels labels"
    runs = {
        "10 million rows x 30 in 365 windows, with 9.6 million labels": first,
        "The same into a state": f"{first} --state state",
        "One more day of rows and of labels": "--state state --target day.parquet --labels late.parquet",
    }
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        writer.submit(write_log, Path(folder), 365, 27_400).result()
        found = {name: measure(["-m", "shiftgauge", "monitor", *given.split()], folder) for name, given in runs.items()}
        print_table(["Run", "Seconds", "Peak memory, GB"], [[name, s, f"{gb:.2f}"] for name, (s, gb) in found.items()])
        print(f"The state takes {Path(folder, 'state/monitor.sqlite').stat().st_size / 1e6:.0f} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["forecasts", "census", "alerts", "scale"])
    parser.add_argument("--nannyml", help="the Python of an environment with NannyML 0.13.1")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--steady", type=int, default=200, help="how many steady streams")
    options = parser.parse_args()
    if options.part in ("forecasts", "census"):
        (forecasts if options.part == "forecasts" else census)(options.nannyml or parser.error("pass --nannyml"))
    else:
        alerts(options.workers, options.steady) if options.part == "alerts" else scale()


if __name__ == "__main__":
    main()
