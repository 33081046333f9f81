"""The accuracy estimate, its range and the verdict on the suite, each dataset judged with constants fitted without it.

python -m benchmarks.estimate [--datasets NAME ...] [--effort fast] [--calibrate] [--workers N]
"""

import argparse
import json
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from benchmarks.calibration import calibrate
from benchmarks.common import RESULTS, print_table, run_all
from benchmarks.panels import Case, key, run_panel, run_saved
from benchmarks.suite import Task, tasks
from shiftgauge.belief.verdict import decide
from shiftgauge.measures.accuracy_drop import Calibration, Signals, accuracy_after, estimate_drop

RIVALS = ("Source accuracy", "ATC", "COT", "CBPE")


def collect(chosen: Sequence[Task], effort: str, workers: int) -> list[Case]:
    """Every case of these tasks. Saved models are assessed at the standard effort only."""
    panels = run_all(f"panels/{effort}", {t.name: partial(run_panel, t, effort) for t in chosen}, workers)
    saved = run_all("saved", {t.name: partial(run_saved, t) for t in chosen if effort == "standard"}, workers)
    cbpe = json.loads(path.read_text()) if (path := RESULTS / "cbpe.json").exists() and effort == "standard" else {}
    return [
        {**case, "kind": kind, "dataset": task.dataset, "group": task.group, "family": task.family}
        | {"Source accuracy": case["accuracy"], "CBPE": cbpe.get(key(task, kind), np.nan)}
        for task in chosen
        for kind, case in (panels[task.name]["cases"] | ({"saved": saved[task.name]} if saved else {})).items()
    ]


def fit_without(cases: Sequence[Case], family: str | None, wide: bool) -> Calibration:
    """The constants from the tuned, shifted cases of one kind of data, leaving out every split of one dataset."""
    usable = [case for case in cases if case["group"] not in ("controls", "untuned") and case["family"] != family]
    return calibrate([case for case in usable if case["signals"]["wide"] == wide])


def judge(case: Case, calibration: Calibration | None) -> Case:
    """The case with what ``assess`` would say of it."""
    drop = estimate_drop(Signals(**case["signals"]), case["accuracy"], calibration)
    accuracy = accuracy_after(drop, case["accuracy"], *case["rows"])
    return case | {
        "shiftgauge": accuracy.value,
        "covered": accuracy.low <= case["truth"] <= accuracy.high,
        "width": accuracy.high - accuracy.low,
        "verdict": decide(case["shift_p_value"], min(case["rows"]), drop, 0.05)[0],
    }


def _mean(cases: Sequence[Case], figure: Callable[[Case], float]) -> float:
    """In points, averaged within each dataset and then between them."""
    datasets = dict.fromkeys(case["dataset"] for case in cases)
    return 100 * float(np.mean([np.mean([figure(c) for c in cases if c["dataset"] == name]) for name in datasets]))


def _row(name: str, cases: Sequence[Case]) -> list[object]:
    errors = [_mean(cases, lambda c, who=who: abs(c[who] - c["truth"])) for who in ("shiftgauge", *RIVALS)]
    ranges = [100 * float(np.mean([case[figure] for case in cases])) for figure in ("covered", "width")]
    return [name, len(cases), *errors, *ranges]


def show(cases: Sequence[Case]) -> None:
    """Print the tables of docs/benchmarks.md."""
    header = ["Cases", "shiftgauge", *RIVALS, "Covered, %", "Width"]
    main = [case for case in cases if case["group"] in ("features", "tables")]
    for title, field, among in (("Group", "group", cases), ("Dataset", "dataset", main), ("Model", "kind", main)):
        names = dict.fromkeys(case[field] for case in among)
        print_table([title, *header], [_row(name, [c for c in among if c[field] == name]) for name in names])
    print_table(["", *header], [_row("features and tables", main)])
    verdicts, rows = ("harmful", "unclear", "harmless", "no_shift"), []
    for name, low, high in (("Over 10 points", 0.1, 1), ("2 to 10", 0.02, 0.1), ("Under 2", -1, 0.02)):
        given = [c["verdict"] for c in cases if low < c["accuracy"] - c["truth"] <= high]
        rows.append([name, len(given), *(100 * given.count(verdict) / max(len(given), 1) for verdict in verdicts)])
    print_table(["True drop", "Cases", *(f"`{verdict}`, %" for verdict in verdicts)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", help="judge only these, with the constants that ship")
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--calibrate", action="store_true", help="print the constants for accuracy_drop.py")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    cases = collect(tasks(options.datasets), options.effort, options.workers)
    if options.calibrate:
        print(f"TABLE = {fit_without(cases, None, False)}\nWIDE = {fit_without(cases, None, True)}\n")
    pairs = [(case["family"], case["signals"]["wide"]) for case in cases]
    fitted = {pair: None if options.datasets else fit_without(cases, *pair) for pair in set(pairs)}
    show([judge(case, fitted[pair]) for case, pair in zip(cases, pairs, strict=True)])


if __name__ == "__main__":
    main()
