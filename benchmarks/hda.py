"""HDA against source-only and DANN, with the paper's ablations: last step, three seeds, each domain as the target.

python -m benchmarks.hda [--datasets NAME ...] [--workers N]
"""

import argparse
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from benchmarks.common import print_table, run_all
from benchmarks.suite import domains
from shiftgauge.methods import DANN, HDA, SourceOnly
from shiftgauge.methods.base import fit_together
from shiftgauge.methods.neural.network import Classifier
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Rows

SEEDS = 3


class Fundament(HDA):
    """HDA trained as ever, and then classifying by F alone: the appendix's comparison."""

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        objective = super()._objective(body, width, problem, data)
        objective.finished = lambda: torch.nn.Sequential(objective.body, objective.head)
        return objective


BASELINES = {
    "Source only": SourceOnly,
    "Source only, each domain standardised": partial(SourceOnly, scaling="per_domain"),
    "DANN": DANN,
    "HDA": HDA,
}
ABLATIONS = {
    "HDA, classifying by F": Fundament,
    "HDA, no initialisation": partial(HDA, similarity_init=False),
    "HDA, no range loss": partial(HDA, range_weight=0.0),
    "HDA, nongaussianity on": partial(HDA, nongaussianity_weight=1.0),
}
SETTINGS: Mapping[str, Mapping[str, Any]] = {
    "One source": BASELINES | ABLATIONS,
    "Three sources": BASELINES | {f"HDA, M = {m}": partial(HDA, heuristics=m) for m in (1, 2, 4, 5, 6, 7)},
    "1-shot": BASELINES,
    "3-shot": BASELINES,
}


def task(dataset: str, target: str, setting: str) -> tuple[Problem, np.ndarray]:
    """The problem and the hidden labels. One source is the domain after the target in the dataset's order."""
    names = list(domains(dataset))
    at = names.index(target)
    sources = [domains(dataset)[name] for name in (names[at + 1 :] + names[:at])[: 3 if "Three" in setting else 1]]
    X, y = (np.concatenate(parts) for parts in zip(*sources, strict=True))
    rows, truth = domains(dataset)[target]
    origin = np.repeat(np.arange(len(sources)), [len(labels) for _, labels in sources])
    problem = Problem(X.astype(np.float32), y, int(y.max()) + 1, X.shape[1:], rows.astype(np.float32), origin)
    if not setting.endswith("shot"):
        return problem, truth
    shown = np.concatenate([np.flatnonzero(truth == label)[: int(setting[0])] for label in np.unique(truth)])
    labelled = problem.target[shown], truth[shown]
    return replace(problem, target=np.delete(problem.target, shown, 0), labelled=labelled), np.delete(truth, shown)


def run_setting(dataset: str, setting: str) -> dict[str, list[float]]:
    """Each method's accuracy for each seed, averaged over the targets."""
    problems, truths = zip(*(task(dataset, target, setting) for target in domains(dataset)), strict=True)
    results = {}
    for name, method in SETTINGS[setting].items():
        learners = [method(seed=seed) for seed in range(SEEDS) for _ in problems]
        fit_together(learners, problems * SEEDS)
        triples = zip(learners, problems * SEEDS, truths * SEEDS, strict=True)
        scores = [100 * learner.score(problem.target, truth) for learner, problem, truth in triples]
        results[name] = np.reshape(scores, (SEEDS, -1)).mean(axis=1).tolist()
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=["surf", "gas"])
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    jobs = {f"{d} {s}": partial(run_setting, d, s) for d in options.datasets for s in SETTINGS}
    results, rows = run_all("hda", jobs, options.workers), []
    for setting, methods in SETTINGS.items():
        for name in methods:
            seeds = [results[f"{dataset} {setting}"][name] for dataset in options.datasets]
            rows.append([setting, name, *(f"{np.mean(s):.1f} ± {np.std(s, ddof=1):.1f}" for s in seeds)])
    print_table(["Setting", "Method", *options.datasets], rows)


if __name__ == "__main__":
    main()
