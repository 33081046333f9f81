"""How often each test and the verdict cry shift on two random samples of one population.

python -m benchmarks.false_alarms [--splits N] [--workers N]
"""

import argparse
import warnings
from functools import partial

import numpy as np

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.suite import domains, take
from shiftgauge.core.seeds import generator

POPULATIONS = {"adult": "Male", "bank": "2009", "wine": "white"}
ROWS = 400


def run_split(dataset: str, split: int) -> dict[str, bool]:
    """Which alarms one split raises."""
    population = domains(dataset)[POPULATIONS[dataset]]
    order = generator(split, "false alarms").permutation(len(population[1]))
    source, target = take(population, order[:ROWS]), take(population, order[ROWS : 2 * ROWS])[0]
    with warnings.catch_warnings(action="ignore"):
        result = sg.assess(source, target, effort="fast", seed=split, quiet=True)
    return {
        "Shift test": result.shift_p_value <= 0.05,
        "PHD test": result.phd_p_value <= 0.05,
        "Any verdict but `no_shift`": result.verdict != "no_shift",
        "`harmful`": result.verdict == "harmful",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=70, help="for each of the three datasets")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    jobs = {f"{name} {n}": partial(run_split, name, n) for name in POPULATIONS for n in range(options.splits)}
    results = run_all("false_alarms", jobs, options.workers)
    rows = []
    for name in (*POPULATIONS, "All"):
        own = [list(alarms.values()) for job, alarms in results.items() if name in ("All", job.split()[0])]
        rows.append([name, len(own), *(100 * np.mean(own, axis=0)).tolist()])
    print_table(["Dataset", "Splits", *(f"{alarm}, %" for alarm in next(iter(results.values())))], rows)


if __name__ == "__main__":
    main()
