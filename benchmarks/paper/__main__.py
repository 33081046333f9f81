"""Reproduce the tables of Lee et al. 2019. Results are kept as they finish, and every kept trial is printed."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks import common
from benchmarks.paper import display, pairs, selection
from benchmarks.paper.pairs import Figures
from benchmarks.paper.published import TABLES
from benchmarks.paper.settings import CONVOLUTIONAL, SETTINGS, Setting
from shiftgauge.core import devices

_STACKED_TRIALS = 10
Experiment = Callable[[Sequence[int]], list[Figures]]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run what is missing of these tables, and print them."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument("tables", nargs="+", choices=[*TABLES, "7"], help="7 also draws Figure 2")
    parser.add_argument("--setting", choices=SETTINGS, default="reduced")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--trials", type=int, help="instead of the setting's; 0 only prints what is kept")
    parser.add_argument("--only", default="", help="run only the rows whose key holds this, such as mlp or vgg11")
    parser.add_argument("--workers", type=int, default=1, help="processes")
    options = parser.parse_args(arguments)
    setting = replace(SETTINGS[options.setting], device=options.device)
    if options.trials is not None:
        setting = replace(setting, trials=options.trials, convolution_trials=options.trials)

    jobs: dict[str, Callable[[], Any]] = {}
    stacked = 1 if devices.resolve(setting.device).type == "cpu" else _STACKED_TRIALS
    for pair in (pair for name in options.tables if name != "7" for pair in TABLES[name].rows):
        if pair.can_run() and options.only in pair.key:
            sizes = (setting.convolution_trials, 1) if pair.network in CONVOLUTIONAL else (setting.trials, stacked)
            jobs |= _jobs(pair.key, partial(pairs.run, pair, setting), setting, *sizes)
    if "7" in options.tables and selection.can_run():
        jobs |= _jobs("selection", partial(selection.run, setting), setting, setting.trials, 1)
    common.run_all(f"paper/{setting.name}", jobs, options.workers)
    for name in options.tables:
        print(f"Table {name}\n")
        _show(name, setting)


def _jobs(
    key: str, experiment: Experiment, setting: Setting, count: int, together: int
) -> dict[str, Callable[[], Any]]:
    """The trials of one experiment that are not kept yet, ``together`` in a job."""
    missing = sorted(set(range(count)) - set(_kept(key, setting)))
    groups = [missing[first : first + together] for first in range(0, len(missing), together)]
    return {f"{key}.{trials[0]}": partial(_numbered, experiment, trials) for trials in groups}


def _numbered(experiment: Experiment, trials: Sequence[int]) -> dict[int, Figures]:
    return dict(zip(trials, experiment(trials), strict=True))


def _kept(key: str, setting: Setting) -> dict[int, Figures]:
    paths = sorted((common.RESULTS / "paper" / setting.name).glob(f"{key}.*.json"))
    return {int(trial): figures for path in paths for trial, figures in json.loads(path.read_text()).items()}


def _show(name: str, setting: Setting) -> None:
    if name != "7":
        table = TABLES[name]
        display.print_pairs(table, {pair: list(_kept(pair.key, setting).values()) for pair in table.rows})
        return
    results = list(_kept("selection", setting).values())
    display.print_selection(results, setting.noises)
    if results:
        path = common.RESULTS / "paper" / setting.name / "figure2.png"
        display.draw_selection(results, setting.noises, path)
        print(f"Figure 2 is in {path}.", file=sys.stderr)


if __name__ == "__main__":
    main()
