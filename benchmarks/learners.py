"""Learners on the pairs of a family's domains, as ``adapt --method`` poses them, scored on the rows adapted to."""

import warnings
from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np

from benchmarks import suite
from benchmarks.encoders import RESNET, features
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.reference import fit_reference
from shiftgauge.core.seeds import derive, generator
from shiftgauge.core.types import Matrix
from shiftgauge.data.intake import read_study
from shiftgauge.methods.base import Learner, fit_together
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.problem import Problem
from shiftgauge.workflows.call import call

SEEDS = 3
SKEWED = ", skewed"
# Images that are posed as features: their dataset, the rows kept of each domain (None keeps all), and the encoder.
PICTURES = {"office31": ("office31", None), "pacs": ("pacs", 1000), "pacs_resnet": ("pacs", None, RESNET)}
# A problem, all of its target's rows, and their hidden class codes; -1 is a class that the source lacks.
Posed = tuple[Problem, Matrix, np.ndarray]


def domains(dataset: str) -> suite.Domains:
    """The domains of one of the suite's datasets, or the features of one of ``PICTURES``."""
    return features(*PICTURES[dataset]) if dataset in PICTURES else suite.domains(dataset)


def pairs(dataset: str) -> list[tuple[suite.Sample, suite.Sample]]:
    """Each ordered pair's source and target. A skewed target keeps a quarter of the rows of half its classes."""
    name, found = dataset.removesuffix(SKEWED), []
    for source, target in permutations(domains(name), 2):
        if name in PICTURES:
            pair = domains(name)[source], domains(name)[target]
        else:
            pair = suite.Task(name, source, target).load()[:2]
        if dataset.endswith(SKEWED):
            rng, y = generator(0, name, source, target), pair[1][1]
            kept = np.where(rng.permutation(y.max() + 1) <= y.max() / 2, 0.25, 1.0)
            pair = pair[0], suite.take(pair[1], np.flatnonzero(rng.random(len(y)) < kept[y]))
        found.append(pair)
    return found


def posed(dataset: str) -> list[Posed]:
    """Every pair of the dataset, typed and encoded."""
    found = []
    for source, (X, truth) in pairs(dataset):
        with warnings.catch_warnings(action="ignore"), call(True, None):
            study = read_study(source, X)
            reference = fit_reference(study.schema, study.sources, Settings("standard", 0, "auto"))
            problem = Comparison.of(reference, study.target).problem
        codes = {label: code for code, label in enumerate(study.schema.classes.tolist())}
        found.append((problem, study.target.X, np.array([codes.get(label, -1) for label in truth.tolist()])))
    return found


def accuracies(method: Callable[..., Learner], tasks: Sequence[Posed], seeds: int = SEEDS) -> list[list[float]]:
    """For each seed, each task's accuracy in percent."""
    learners = [method(seed=derive(seed, k)) for seed in range(seeds) for k in range(len(tasks))]
    fit_together(learners, [problem for problem, _, _ in tasks] * seeds)
    scores = [
        100 * np.mean(learner._predictor(X).argmax(axis=1) == truth)
        for learner, (_, X, truth) in zip(learners, [*tasks] * seeds, strict=True)
    ]
    return np.reshape(scores, (seeds, -1)).tolist()


def spread(by_seed: Sequence[float]) -> str:
    """The mean and the standard deviation."""
    return f"{np.mean(by_seed):.1f} ± {np.std(by_seed, ddof=1):.1f}"
