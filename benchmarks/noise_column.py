"""How far one more column, of pure noise, moves the estimated accuracy: on the deployments, and on 64 gas sensors.

python -m benchmarks.noise_column [--workers N]

The model is boosted trees that never see that column. The last figures are of another seed, without any new column.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.deployments import Deployment, deployments
from benchmarks.left_out import without
from benchmarks.suite import Task, tasks
from benchmarks.users import TREES, fit_user_model
from shiftgauge.core.seeds import generator

_SENSORS = 64


def run_task(task: Deployment | Task) -> list[float]:
    """The moves in points, by the column and by the seed."""
    halves, rng = task.halves(), generator(0, "noise", task.name)
    if isinstance(task, Task):
        parts = {name: getattr(halves, name) for name in ("training", "source", "target")}
        halves = replace(
            halves, **{n: (pd.DataFrame(X[:, :_SENSORS]).add_prefix("x"), y) for n, (X, y) in parts.items()}
        )
    model = fit_user_model(TREES, halves)

    def estimated(seed: int, *, noise: bool) -> float:
        source, target = (
            X.assign(noise=rng.normal(size=len(X))) if noise else X for X, _ in (halves.source, halves.target)
        )
        result = sg.assess((source, halves.source[1]), target, model=model, seed=seed, quiet=True)
        return 100 * result.target_accuracy.value

    with without(task.family):
        plain = estimated(0, noise=False)
        return [abs(estimated(0, noise=True) - plain), abs(estimated(1, noise=False) - plain)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    workers, lines = parser.parse_args().workers, []
    groups = {"Deployments": deployments(), "64 gas sensors": [t for t in tasks(["gas"]) if t.group != "controls"]}
    for name, own in groups.items():
        moves = np.array(list(run_all("noise_column", {t.name: partial(run_task, t) for t in own}, workers).values()))
        figures = [(each.mean(), each.max(), int(np.sum(each > 1.5))) for each in moves.T]
        lines.append([name, len(own), *figures[0], *figures[1]])
    print_table(
        ["Group", "Tasks", "Mean move", "Largest", "Over 1.5", "By the seed: mean", "Largest", "Over 1.5"], lines
    )


if __name__ == "__main__":
    main()
