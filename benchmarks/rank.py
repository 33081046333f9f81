"""Source ranking with each domain as the target in turn: points lost against the best source.

python -m benchmarks.rank [--datasets NAME ...] [--workers N]
"""

import argparse
import warnings
from functools import partial

import numpy as np

import shiftgauge as sg
from benchmarks.adapt import run_auto
from benchmarks.common import print_table, run_all
from benchmarks.suite import Task, domains


def run_target(dataset: str, target: str, accuracies: dict[str, float]) -> dict[str, float]:
    """``accuracies`` holds the true target accuracy of each source's unadapted model."""
    loaded = {name: Task(dataset, name, target).load() for name in accuracies}
    sources, (X, truth) = {name: parts[0] for name, parts in loaded.items()}, next(iter(loaded.values()))[1]
    best = max(accuracies.values())
    with warnings.catch_warnings(action="ignore"):
        ranked = {m: sg.rank(sources, X, measure=m, quiet=True) for m in ("phd", "wasserstein", "d_h")}

        def pooled(names: list[str]) -> float:
            if len(names) == 1:
                return accuracies[names[0]]
            model = sg.adapt({name: sources[name] for name in names}, X, method="source_only", quiet=True)
            return 100 * float(np.mean(model.predict(X) == truth))

        everything, pool = pooled(list(sources)), ranked["phd"].pool
        return {
            **{f"`{measure}`": best - accuracies[ranking.order[0]] for measure, ranking in ranked.items()},
            "Random": best - float(np.mean(list(accuracies.values()))),
            "Best source, %": best,
            "Recommended pool, %": everything if len(pool) == len(sources) else pooled(pool),
            "All sources, %": everything,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["surf", "amazon", "gas", "heart"])
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    rows = []
    for dataset in options.datasets:
        pairs = [Task(dataset, s, t) for t in domains(dataset) for s in domains(dataset) if s != t]
        auto = run_all("auto", {task.name: partial(run_auto, task) for task in pairs}, options.workers)
        jobs = {}
        for target in domains(dataset):
            truth = {t.source: auto[t.name]["source_only"][0] for t in pairs if t.target == target}
            jobs[f"{dataset} {target}"] = partial(run_target, dataset, target, truth)
        results = list(run_all("rank", jobs, options.workers).values())
        rows.append([dataset, *np.mean([list(result.values()) for result in results], axis=0).tolist()])
    print_table(["Dataset", *results[0]], [*rows, ["Mean", *np.mean([row[1:] for row in rows], axis=0).tolist()]])


if __name__ == "__main__":
    main()
