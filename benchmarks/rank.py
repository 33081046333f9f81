"""Source ranking with each domain as the target in turn: points lost against the best source.

python -m benchmarks.rank [--datasets NAME ...] [--workers N]
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.natural import four_ways, manifest
from benchmarks.suite import Sample, Task, domains

TUNED = ["surf", "amazon", "gas", "heart"]


def run_target(dataset: str, target: str) -> dict[str, float]:
    """Each way of choosing, judged by the true target accuracy of each source's unadapted model."""
    if dataset in TUNED:
        loaded = {name: Task(dataset, name, target).load() for name in domains(dataset) if name != target}
        sources, (X, truth) = {name: parts[0] for name, parts in loaded.items()}, next(iter(loaded.values()))[1]
    else:
        sources = dict(four_ways(dataset))
        X, truth = sources.pop(target)
    options = {"group": manifest().get(dataset, {}).get("group"), "quiet": True}

    def accuracy(chosen: dict[str, Sample]) -> float:
        return 100 * float(np.mean(sg.adapt(chosen, X, method="source_only", **options).predict(X) == truth))

    with warnings.catch_warnings(action="ignore"):
        alone = {name: accuracy({name: each}) for name, each in sources.items()}
        ranked = {m: sg.rank(sources, X, measure=m, **options) for m in ("phd", "wasserstein", "d_h")}
        believed = {name: sg.assess(each, X, **options).target_accuracy.value for name, each in sources.items()}
        best, everything, pool = max(alone.values()), accuracy(sources), ranked["phd"].pool
        return {
            **{f"`{measure}`": best - alone[ranking.order[0]] for measure, ranking in ranked.items()},
            "Own belief": best - alone[max(believed, key=believed.__getitem__)],
            "Random": best - float(np.mean(list(alone.values()))),
            "Best source, %": best,
            "`pool`, %": everything if len(pool) == len(sources) else accuracy({n: sources[n] for n in pool}),
            "All sources, %": everything,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=[*TUNED, *manifest()])
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    targets = [(d, t) for d in options.datasets for t in (domains(d) if d in TUNED else four_ways(d))]
    results = run_all("rank", {f"{d} {t}": partial(run_target, d, t) for d, t in targets}, options.workers)
    families = [d if d in TUNED else manifest()[d]["family"] for d, _ in targets]
    means = pd.DataFrame(results.values()).groupby(np.array(families), sort=False).mean()
    tuned, natural = means[means.index.isin(TUNED)], means[~means.index.isin(TUNED)]
    rows = [[name, *own] for name, own in tuned.iterrows()]
    rows += [["Mean of those", *tuned.mean()], [f"{len(natural)} natural families", *natural.mean()]]
    print_table(["Dataset", *means], rows)


if __name__ == "__main__":
    main()
