"""What each departure from a published learner is worth: the default beside the published choice, one seed a task.

python -m benchmarks.departures [--workers N]
"""

import argparse
import warnings
from contextlib import nullcontext
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from torch import nn

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.learners import accuracies, pairs, posed
from shiftgauge.measures import critic
from shiftgauge.methods import DANN, HDA, PNU, VAT, SourceOnly, TriTraining
from shiftgauge.methods.neural import pnu, vat
from shiftgauge.methods.neural.network import Classifier
from shiftgauge.methods.problem import Problem
from shiftgauge.training.batches import Rows
from shiftgauge.training.networks import Architecture

DATASETS = ("surf", "amazon", "gas", "heart", "wine")
_SGD = {"optimiser": "sgd", "learning_rate": 1e-2, "weight_decay": 1e-3}
# The width of a Gaussian and the length of a translation of it, which is then their W1.
_TRANSLATIONS = ((2, 1.0), (50, 1.0), (50, 5.0))


class LeastVariance(PNU):
    """PNU at the eta that Sakai et al. derive from the classes' sizes."""

    def _objective(self, body: nn.Module, width: int, problem: Problem, data: dict[str, Rows]) -> Classifier:
        prior, y = pnu.estimate_prior(data["source"], data["target"]), data["source"].y
        positive, negative = prior**2 / np.sum(y == 1), (1 - prior) ** 2 / np.sum(y == 0)
        with patch.object(self, "eta", float((negative - positive) / (negative + positive))):
            return super()._objective(body, width, problem, data)


VARIANTS: dict[str, Any] = {
    "Source only": SourceOnly,
    "VAT": VAT,
    "VAT, target not centred": partial(VAT, scaling="source"),
    "VAT, centred by batch norm": partial(VAT, scaling="source", network=Architecture("mlp", {"batch_norm": True})),
    "VAT, probe of 1e-6 radii": VAT,
    "PNU": PNU,
    "PNU, least-variance eta": LeastVariance,
    "PNU, sigmoid loss": partial(PNU, loss="sigmoid"),
    "PNU, uncorrected": partial(PNU, non_negative=False),
    "Tri-training": TriTraining,
    "Tri-training, ten times the steps": partial(TriTraining, steps=3000),
    "DANN": DANN,
    "DANN, SGD": partial(DANN, **_SGD),
    "HDA": HDA,
    "HDA, not reweighted": partial(HDA, reweight=False, scaling="per_domain"),
    "HDA, scaled by the source": partial(HDA, scaling="source"),
    "HDA, range loss trains the body": partial(HDA, range_trains_body=True),
    "HDA, SGD": partial(HDA, **_SGD),
    "HDA, adversary 1,024 wide": partial(HDA, adversary_width=1024),
}
_COSTLY = ("Tri-training, ten times the steps", "HDA, adversary 1,024 wide")


def run_variants(dataset: str) -> dict[str, float]:
    """Each variant's mean accuracy. The costly ones run on SURF alone."""
    tasks, results = posed(dataset), {}
    for name, method in VARIANTS.items():
        if (name.startswith("PNU") and tasks[0][0].classes > 2) or (name in _COSTLY and dataset != "surf"):
            continue
        with patch.object(vat, "_PROBE", 1e-6) if "probe" in name else nullcontext():
            results[name] = float(np.mean(accuracies(method, tasks, 1)))
    return results


def run_partner(dataset: str, scaling: str) -> list[float]:
    """Over the pairs: how many there are, how often VAT collapses, and PHD's mean distance from the true error."""
    found = []
    for source, (X, truth) in pairs(dataset):
        with warnings.catch_warnings(action="ignore"):
            result = sg.assess(source, X, partner=VAT(scaling=scaling), quiet=True)
        found.append((result.partner != "VAT", abs(result.phd.value - np.mean(result.predictions != truth))))
    collapsed, errors = zip(*found, strict=True)
    return [len(found), sum(collapsed), 100 * float(np.mean(errors))]


def run_critic(rate: float) -> list[float]:
    """The critic's W1 for each translation, after its default number of steps."""
    found = []
    for width, length in _TRANSLATIONS:
        source, target = np.random.default_rng(0).normal(size=(2, 4000, width))
        target[:, 0] += length
        with patch.object(critic, "_RATE", rate):
            found.append(sg.measures.wasserstein(source, target, critic="mlp"))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    partners = {f"{d}, {s}": partial(run_partner, d, s) for d in ("amazon", "gas") for s in ("source", "shares")}
    critics = {str(rate): partial(run_critic, rate) for rate in (1e-3, 1e-4)}
    jobs = {dataset: partial(run_variants, dataset) for dataset in DATASETS} | partners | critics
    results = run_all("departures", jobs, parser.parse_args().workers)
    print_table(["Learner", *DATASETS], ([name, *(results[d].get(name, "") for d in DATASETS)] for name in VARIANTS))
    print_table(["Data, scaling", "Pairs", "Collapsed", "PHD's error"], ([key, *results[key]] for key in partners))
    header = [f"{length:g} in {width} columns" for width, length in _TRANSLATIONS]
    print_table(["Critic's rate", *header], ([rate, *(f"{w1:.2f}" for w1 in results[rate])] for rate in critics))


if __name__ == "__main__":
    main()
