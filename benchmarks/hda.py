"""HDA beside DANN and no adaptation on every ordered pair of each family: last step, three seeds.

python -m benchmarks.hda [--datasets NAME ...] [--workers N]
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.common import print_table, run_all
from benchmarks.learners import SKEWED, accuracies, posed, spread
from benchmarks.suite import GROUPS
from shiftgauge.methods import DANN, HDA, SourceOnly
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.target_shares import target_shares

MAIN = ["surf", "amazon", "all_gas", "digits", "office31"]
OTHERS = ["inception", *GROUPS["tables"], *(name + SKEWED for name in ("surf", "amazon", "office31"))]
PACS = ["pacs", "pacs" + SKEWED, "pacs_resnet"]
PUBLISHED = partial(HDA, reweight=False, range_trains_body=True, scaling="source")


class Reweighted(SourceOnly):
    """What HDA's default does to the rows, without HDA."""

    def _drawn_shares(self, problem: Problem) -> np.ndarray:
        return target_shares(problem)


METHODS = {
    "Source only": SourceOnly,
    "DANN": DANN,
    "HDA as published": PUBLISHED,
    "... scaled per domain": partial(PUBLISHED, scaling="per_domain"),
    "HDA": HDA,
    "Reweighting alone": partial(Reweighted, scaling="shares", statistics="target"),
}


def run_dataset(dataset: str) -> dict[str, list[list[float]]]:
    """Each method's accuracies by seed and task, and those of HDA when it is told the target's true class shares."""
    tasks, told = posed(dataset), []
    for problem, X, truth in tasks:
        counts = np.bincount(truth[truth >= 0], minlength=problem.classes) + 1
        told.append((problem.with_shares(counts / counts.sum()), X, truth))
    results = {name: accuracies(method, tasks) for name, method in METHODS.items()}
    return results | {"HDA, told the shares": accuracies(HDA, told)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=[*MAIN, *OTHERS, *GROUPS["fresh cuts"], *PACS])
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    results = run_all("hda", {name: partial(run_dataset, name) for name in options.datasets}, options.workers)
    groups = {name: [name] for name in results if name not in GROUPS["fresh cuts"]}
    groups |= {"Mean of the first five": MAIN, "Fresh cuts": GROUPS["fresh cuts"]}
    methods, rows = list(results[options.datasets[0]]), []
    for title, names in groups.items():
        if set(names) <= set(results):
            by_seed = [
                np.mean([np.mean(results[name][method], axis=1) for name in names], axis=0) for method in methods
            ]
            gains, leads = (
                np.concatenate([np.subtract(results[n]["HDA"], results[n][rival]).mean(0) for n in names])
                for rival in ("Source only", "HDA as published")
            )
            worst = int(np.sum(gains < -3)), float(gains.min()), float(leads.min())
            rows.append([title, len(gains), *map(spread, by_seed), *worst])
    print_table(["Data", "Tasks", *methods, "HDA loses over 3", "Its worst task", "... against the published"], rows)


if __name__ == "__main__":
    main()
