"""What each hand-set rule of the monitor is worth: switched off, one at a time, on the replays that tuned it.

python -m benchmarks.monitor_ablations [--seeds N] [--workers N]

Each log is examined once without labels and once with them. The days are then replayed from those summaries.
"""

import argparse
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.replay import HEADINGS, frame_of, options_of, said_of, shares
from benchmarks.timed import TUNING, Log, Replay, replays
from shiftgauge.monitoring import alerts, kalman, usual
from shiftgauge.monitoring.regimes import SOUND
from shiftgauge.workflows.monitoring.deployments import Deployment
from shiftgauge.workflows.monitoring.verdicts import history, judging, timeline

# The values that take the place of each module's own: in the screening of windows, and in what follows it.
SCREENING: dict[str, dict[Any, dict[str, Any]]] = {
    "Nothing": {},
    "The usual variation": {usual: {"_USUAL": -1.0, "MOST_GAIN": 0.0}},
    "... what a surprise adds to the odds": {usual: {"MOST_GAIN": 0.0}},
}
JUDGING: dict[str, dict[Any, dict[str, Any]]] = {
    "Regimes": {timeline: {"regimes_of": lambda suspected: [SOUND] * len(suspected)}},
    "The term for the parameter error": {kalman: {"_VARIANCES": kalman._VARIANCES * [0, 1, 1]}},
    "The term for overreaction": {kalman: {"_VARIANCES": kalman._VARIANCES * [1, 0, 1]}},
    "The term for the prevalences": {kalman: {"_VARIANCES": kalman._VARIANCES * [1, 1, 0]}},
    "Learning how much error is new in each window": {kalman: {"_FRESH": 0 * kalman._FRESH + 0.5}},
    "A level that wanders": {kalman: {"_STEPS": 0 * kalman._STEPS}},
    "A level that jumps": {kalman: {"_JUMP_SIZE": 0}},
    "Scaling the interval by past errors": {kalman: {"_RECORD_PRIOR": 1e9}},
    "Leaving the labels' sampling error out of the chance": {judging: {"_LEAST_SIDE": 1.0}},
    "The sequential tests": {alerts: {"_EACH_TEST": 1e300}},
    "Recovery must be sure": {alerts: {"_RECOVERY_ODDS": 0.5}},
}


def _switched(values: dict[Any, dict[str, Any]]) -> ExitStack:
    stack = ExitStack()
    for module, own in values.items():
        stack.enter_context(patch.multiple(module, **own))
    return stack


def _examined(replay: Replay, log: Log) -> Iterator[Deployment]:
    """Without labels, and with them."""
    with tempfile.TemporaryDirectory() as state, patch.object(history, "Timeline", wraps=timeline.Timeline) as made:
        sg.monitor(log.source, log.rows.drop(columns=["y", "window"]), state=state, **options_of(replay, log))
        yield made.call_args.args[0]
        sg.monitor(labels=log.rows[["id", "y"]], state=state, quiet=True)
        yield made.call_args.args[0]


def _replayed(replay: Replay, log: Log, blind: Deployment, labelled: Deployment) -> dict[str, Any]:
    numbers, newest = sorted(blind.summaries), []
    for day in range(len(numbers)):
        summaries = {
            n: (labelled if t <= day - replay.late else blind).summaries[n] for t, n in enumerate(numbers[: day + 1])
        }
        so_far = timeline.Timeline(replace(blind, summaries=summaries), is_live=True, has_newest_row=True)
        newest.append(judging.Judge(so_far)._judged(len(so_far) - 1))
    return said_of(log, newest)


def run(replay: Replay) -> dict[str, Any]:
    """What is said with each rule switched off."""
    log, found = replay.log(), {}
    with warnings.catch_warnings(action="ignore"):
        for name, values in reversed(SCREENING.items()):
            with _switched(values):
                examined = list(_examined(replay, log))
            found[name] = _replayed(replay, log, *examined)
        for name, values in JUDGING.items():
            with _switched(values):
                found[name] = _replayed(replay, log, *examined)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    jobs = {each.name: partial(run, each) for each in replays(TUNING, options.seeds)}
    found, table = run_all("monitor_ablations", jobs, options.workers), []
    for name in (*SCREENING, *JUDGING):
        frame = frame_of({replay: own[name] for replay, own in found.items()})
        table.append([name, *shares(frame), f"{np.mean(np.abs(frame['estimated'] - frame['drop'])):.2f}"])
    print_table(["Switched off", *HEADINGS, "Error, in tolerances"], table)


if __name__ == "__main__":
    main()
