"""Source ranking with each domain as the target in turn: what the first choice loses against the best source.

python -m benchmarks.rank [--task regression] [--datasets NAME ...] [--workers N]

Figures are points of error, or percent of the best source's MAE. A second table switches each rule of ``phd`` off.
"""

import argparse
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from unittest.mock import patch

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.natural import four_ways, manifest
from benchmarks.suite import Sample, Task, domains
from shiftgauge.workflows.ranking import consensus
from shiftgauge.workflows.ranking.candidate import CandidateSource

TUNED = ["surf", "amazon", "gas", "heart"]
_weight = consensus._weight


def _first_choices(candidates: Sequence[CandidateSource], unfit: Sequence[bool]) -> dict[str, int]:
    """The place of the first source, by the rule that is switched off."""

    def first(unfit: Sequence[bool], weight: object = _weight) -> int:
        with patch.object(consensus, "_weight", weight):
            scores = consensus.consensus_scores(candidates, unfit)
        return min(range(len(scores)), key=lambda k: (unfit[k], scores[k].value))

    return {
        "The weight for size": first(unfit, lambda each: _weight(each) / np.sqrt(each.units[0])),
        "The weight for nearness": first(unfit, lambda each: np.sqrt(each.units[0])),
        "Unfit sources go last": first([False] * len(unfit)),
    }


def run_target(task: str, dataset: str, target: str) -> dict[str, dict[str, float]]:
    """Each way of choosing, judged by the true target error of each source's unadapted model."""
    if dataset in TUNED:
        loaded = {name: Task(dataset, name, target).load() for name in domains(dataset) if name != target}
        sources, (X, truth) = {name: parts[0] for name, parts in loaded.items()}, next(iter(loaded.values()))[1]
    else:
        sources = dict(four_ways(dataset, task))
        X, truth = sources.pop(target)
    options = {"group": manifest(task).get(dataset, {}).get("group"), "task": task, "quiet": True}
    numbers = task == "regression"

    def error(chosen: dict[str, Sample]) -> float:
        said = sg.adapt(chosen, X, method="source_only", **options).predict(X)
        return float(np.mean(np.abs(said - truth) if numbers else said != truth))

    def believed(name: str) -> float:
        result = sg.assess(sources[name], X, **options)
        return result.metrics["mae"].target.value if numbers else -result.target_accuracy.value

    scored = patch.object(
        import_module("shiftgauge.workflows.rank"), "consensus_scores", wraps=consensus.consensus_scores
    )
    with warnings.catch_warnings(action="ignore"), scored as call:
        alone = {name: error({name: each}) for name, each in sources.items()}
        ranked = {m: sg.rank(sources, X, measure=m, **options) for m in ("phd", "wasserstein", "d_h")}
        everything, pool = error(sources), ranked["phd"].pool
        errors = {
            **{f"`{measure}`": alone[ranking.order[0]] for measure, ranking in ranked.items()},
            "Own belief": alone[min(sources, key=believed)],
            "Random": float(np.mean(list(alone.values()))),
            "`pool`": everything if len(pool) == len(sources) else error({name: sources[name] for name in pool}),
            "All sources": everything,
        }
        without = {rule: list(alone.values())[k] for rule, k in _first_choices(*call.call_args.args).items()}
    best = min(alone.values())
    unit = 100 / (best if numbers else 1)
    return {
        "choices": {name: unit * (each - best) for name, each in errors.items()},
        "rules": {rule: unit * (each - errors["`phd`"]) for rule, each in without.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=["classification", "regression"], default="classification")
    parser.add_argument("--datasets", nargs="+")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    task = options.task
    datasets = options.datasets or [*TUNED * (task == "classification"), *manifest(task)]
    targets = [(d, t) for d in datasets for t in (domains(d) if d in TUNED else four_ways(d, task))]
    results = run_all(
        f"rank/{task}", {f"{d} {t}": partial(run_target, task, d, t) for d, t in targets}, options.workers
    )
    families = np.array([d if d in TUNED else manifest(task)[d]["family"] for d, _ in targets])
    for part, title in {"choices": "Dataset", "rules": "Switched off"}.items():
        means = pd.DataFrame([each[part] for each in results.values()]).groupby(families, sort=False).mean()
        tuned, natural = means[means.index.isin(TUNED)], means[~means.index.isin(TUNED)]
        rows = [[name, *own] for name, own in tuned.iterrows()] + [["Mean of those", *tuned.mean()]] * bool(len(tuned))
        print_table([title, *means], [*rows, [f"{len(natural)} natural families", *natural.mean()]])


if __name__ == "__main__":
    main()
