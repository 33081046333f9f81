"""The headline figures of the estimator and of ``adapt``, on the natural shifts, in under half an hour on two cores.

python -m benchmarks.headline [--workers N]

It needs the package ppi-python. The figures are those of the fuller benchmarks, whose kept results it shares.
"""

import argparse
import time

from benchmarks import adapt, agreement, estimate, evidence
from benchmarks.cases import FITTED
from benchmarks.common import print_table
from benchmarks.natural import natural_shifts
from benchmarks.regression import estimate as regression
from benchmarks.users import TREES


def _without_labels(workers: int) -> list[list[object]]:
    rows = estimate.judged(natural_shifts(), workers)
    rows = rows[(rows["model"] == TREES) & (rows["form"] == FITTED)]
    lines = []
    for metric, title in estimate.TITLES.items():
        ours, source = estimate.means(rows, [f"{metric} ours", f"{metric} source"], "family")
        lines.append([f"{title}: error, points", ours, f"{source:.1f} for the source's value"])
    held, width = estimate.means(rows, ["accuracy held", "accuracy width"], "family")
    return [*lines, ["Accuracy: 90% intervals that hold, %", held, f"{width:.1f} points wide"]]


def _with_evidence(workers: int) -> list[list[object]]:
    summary = evidence.summarised(evidence.judged(natural_shifts(), evidence.DRAWS, workers))
    ours, ppi, alone = summary.loc["25", ["accuracy", "accuracy PPI", "accuracy alone"]]
    return [
        ["... error with the class shares known", summary.loc[evidence.SHARES, "accuracy"], ""],
        ["... error with 25 labels", ours, f"{ppi:.1f} for PPI; {alone:.1f} for the labels alone"],
    ]


def _for_a_number(workers: int) -> list[list[object]]:
    rows = regression.shifted(workers)
    means = 100 * rows.groupby(["evidence", "family"])[["mae error", "source"]].mean().groupby("evidence").mean()
    return [
        [f"MAE: error, %, with the evidence: {name}", each["mae error"], f"{each['source']:.1f} for the source's value"]
        for name, each in means.iterrows()
    ]


def _adapted(workers: int) -> list[list[object]]:
    shifts = natural_shifts()
    rows = adapt.gains(shifts, adapt.run_left_out("auto", shifts, adapt.run_auto, workers))
    return [["Accuracy gained by `adapt`, points", rows.groupby("family")[str(adapt.CAUTION)].mean().mean(), ""]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    workers, start = parser.parse_args().workers, time.perf_counter()
    parts = _without_labels, _with_evidence, _for_a_number, _adapted
    print_table(["Question", "shiftgauge", "Beside it"], [line for part in parts for line in part(workers)])
    agreement.show(workers)
    print(f"That took {(time.perf_counter() - start) / 60:.0f} minutes.")


if __name__ == "__main__":
    main()
