"""Tables 1 to 6: measures between one source and one target, and the terms that need target labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from benchmarks.paper.pictures import COLOUR, Labelled, Shape, deal, files, native_shape
from benchmarks.paper.settings import CONVOLUTIONAL, Setting
from shiftgauge.core.seeds import derive
from shiftgauge.measures import phd, wasserstein
from shiftgauge.measures.samples import Samples
from shiftgauge.measures.suprema import Comparison, largest_gaps
from shiftgauge.methods.base import Learner, fit_together
from shiftgauge.methods.neural.pnu import PNU
from shiftgauge.methods.neural.source_only import SourceOnly
from shiftgauge.methods.neural.vat import VAT
from shiftgauge.methods.problem import Problem
from shiftgauge.training.loop import seeded
from shiftgauge.training.paper_networks import dcgan

Figures = dict[str, float]


class Parts(NamedTuple):
    """One trial's rows. The target's labels serve only to fit h_T, for the infeasible terms."""

    source: Labelled
    source_test: Labelled
    target: Labelled
    target_test: Labelled


@dataclass(frozen=True)
class Pair:
    """One row of a table.

    Attributes:
        sizes: the paper's rows for each of the ``Parts``.
        partner: "pnu" or "vat"; or "critic", for the Wasserstein distance alone.
        binary: odd against even classes.
        suprema: which of "d_h", "s_disc", "d_h_held_out" and "s_disc_held_out" to measure too.
    """

    source: str
    target: str
    network: str
    sizes: tuple[int, int, int, int]
    partner: str = "vat"
    binary: bool = False
    suprema: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """A name for the row's results. Tables that repeat a row share them."""
        return "-".join([self.source, self.target, self.network, self.partner, *["binary"] * self.binary])

    @property
    def shape(self) -> Shape:
        """The shape that both domains are brought to."""
        return COLOUR if self.network in CONVOLUTIONAL else native_shape(self.source)

    def can_run(self) -> bool:
        """Whether the data is at hand."""
        return bool(files(self.source) and files(self.target))

    def parts(self, setting: Setting, trial: int) -> Parts:
        """A trial's random split."""
        sizes = [min(size, setting.rows) for size in self.sizes]
        if self.source == self.target:
            parts = deal(self.source, sizes, self.shape, trial)
        else:
            parts = deal(self.source, sizes[:2], self.shape, trial) + deal(self.target, sizes[2:], self.shape, trial)
        return Parts(*(Labelled(X, y % 2 if self.binary else y) for X, y in parts))


def run(pair: Pair, setting: Setting, trials: Sequence[int]) -> list[Figures]:
    """Each trial's figures. The trials' networks train together."""
    splits = [pair.parts(setting, trial) for trial in trials]
    if pair.partner == "critic":
        return [_distances(pair, setting, parts, trial) for parts, trial in zip(splits, trials, strict=True)]
    figures = _paired(pair, setting, splits, trials)
    searched = (
        {} if pair.network in CONVOLUTIONAL else {"steps": setting.search_steps, "batch_size": setting.search_batch}
    )
    hypotheses = SourceOnly(**setting.recipe(pair.network, **searched))
    most = setting.search_rows
    for name in pair.suprema:
        comparisons = [
            Comparison(
                Samples(source.X[:most], np.concatenate([target.X[:most], unseen.X[:most]])[:most], pair.shape),
                source.y[:most] == 1 if name.startswith("s_disc") else None,
                derive(trial, name),
            )
            for (source, _, target, unseen), trial in zip(splits, trials, strict=True)
        ]
        gaps = largest_gaps(comparisons, hypotheses, name.endswith("held_out"), setting.device)
        for of_trial, gap in zip(figures, gaps, strict=True):
            of_trial[name] = gap
    return figures


def _paired(pair: Pair, setting: Setting, splits: list[Parts], trials: Sequence[int]) -> list[Figures]:
    recipe, classes = setting.recipe(pair.network, statistics="target"), 2 if pair.binary else 10
    learners: list[Learner] = []
    problems = []
    for parts, trial in zip(splits, trials, strict=True):
        seeds = [derive(trial, role) for role in ("source", "partner", "target")]
        partner = (
            PNU(**recipe, seed=seeds[1])
            if pair.partner == "pnu"
            else VAT(**recipe, radius=setting.radius, seed=seeds[1])
        )
        learners += [SourceOnly(**recipe, seed=seeds[0]), partner, SourceOnly(**recipe, seed=seeds[2])]
        adaptation = Problem(*parts.source, classes, pair.shape, parts.target.X)
        problems += [adaptation, adaptation, Problem(*parts.target, classes, pair.shape)]
    fit_together(learners, problems)
    return [_scores(parts, *learners[3 * k : 3 * k + 3]) for k, parts in enumerate(splits)]


def _scores(parts: Parts, h_source: Learner, partner: Learner, h_target: Learner) -> Figures:
    """Each model normalises a domain's rows by that domain's batch-norm statistics."""
    (X, y), as_source = parts.source_test, np.zeros(len(parts.source_test.y))
    on_source = [h.predict(X, sample_domain=as_source) for h in (h_source, partner)]
    of_source, of_partner, of_target = (h.predict(parts.target_test.X) for h in (h_source, partner, h_target))
    return {
        "accuracy": 100 * float(np.mean(on_source[0] == y)),
        "phd": phd(of_source, of_partner).value,
        "source_phd": phd(*on_source).value,
        "partner_infeasible": phd(of_partner, of_target).value,
        "source_infeasible": phd(of_source, of_target).value,
    }


def _distances(pair: Pair, setting: Setting, parts: Parts, trial: int) -> Figures:
    source, target = (
        np.concatenate([train.X, test.X]).reshape(-1, *pair.shape) for train, test in (parts[:2], parts[2:])
    )
    with seeded(derive(trial, "critic")):
        critic = dcgan(pair.shape, setting.narrowing.get(pair.network, 1))[0].get_submodule("members.0")
    options: dict[str, Any] = {
        "critic": critic if pair.network in setting.narrowing else pair.network,
        "steps": setting.convolution_steps,
        "device": setting.device,
    }
    return {
        "w1": wasserstein(source, target, **options, seed=trial),
        "w1_exact": wasserstein(source, target, seed=trial),
    }
