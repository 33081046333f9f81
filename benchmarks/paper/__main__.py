"""Reproduce a table of Lee et al. 2019. Results are kept as they finish, and every kept trial is printed."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks import common
from benchmarks.paper import display, pairs, selection
from benchmarks.paper.pairs import Figures
from benchmarks.paper.published import TABLES
from benchmarks.paper.settings import CONVOLUTIONAL, SETTINGS, Setting

_STACKED_TRIALS = 10
Experiment = Callable[[Sequence[int]], list[Figures]]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run what is missing of one table, and print it."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.paper", description=__doc__)
    parser.add_argument("table", choices=[*TABLES, "7"], help="7 also draws Figure 2")
    parser.add_argument("--setting", choices=SETTINGS, default="reduced")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--trials", type=int, help="instead of the setting's; 0 only prints what is kept")
    parser.add_argument("--only", default="", help="run only the rows whose key holds this, such as mlp or vgg11")
    parser.add_argument("--workers", type=int, default=1, help="processes")
    options = parser.parse_args(arguments)
    setting = replace(SETTINGS[options.setting], device=options.device)
    if options.trials is not None:
        setting = replace(setting, trials=options.trials)

    jobs: dict[str, Callable[[], Any]] = {}
    if options.table != "7":
        for pair in TABLES[options.table].rows:
            if pair.can_run(setting) and options.only in pair.key:
                together = 1 if pair.network in CONVOLUTIONAL else _STACKED_TRIALS
                jobs |= _jobs(pair.key, partial(pairs.run, pair, setting), setting, together)
    elif selection.can_run():
        jobs = _jobs("selection", partial(selection.run, setting), setting, 1)
    start = time.perf_counter()
    common.run_all(f"paper/{setting.name}", jobs, options.workers)
    print(f"Table {options.table}, {setting.name} setting; this run took {time.perf_counter() - start:.0f} s.\n")
    _show(options.table, setting)


def _jobs(key: str, experiment: Experiment, setting: Setting, together: int) -> dict[str, Callable[[], Any]]:
    """The trials of one experiment that are not kept yet, ``together`` in a job."""
    missing = sorted(set(range(setting.trials)) - set(_kept(key, setting)))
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
        print(f"Figure 2 is in {path}.")


if __name__ == "__main__":
    main()
