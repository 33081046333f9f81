"""The guaranteed interval on simulated targets: how often it holds, and how many labels settle a gain."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from benchmarks.common import print_table, run_all
from shiftgauge.core.estimate import Estimate
from shiftgauge.measures.audit.gain_forms import gain_forms
from shiftgauge.measures.audit.gains import ComparisonDesign, Drawn, certain_gain, draw_order, guaranteed_gain
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.workflows.comparing.verdict import verdict_of

_SIMULATIONS, _SETTLINGS, _TOLERANCE = 1000, 100, 0.01
_LOOKS = 10, 20, 35, 50, 75, 100, 150, 200, 300
_ZERO = Estimate(0, 0, 0, 0.95, "exact")


@dataclass(frozen=True)
class Scenario:
    """By accuracy, the others differ from the first on ``phd`` of the rows and gain ``gap``."""

    metric: str = "accuracy"
    models: int = 2
    phd: float = 0.13
    gap: float = 0.03
    rows: int = 5000
    weighted: bool = False
    skipped: float = 0.0

    def target(self) -> tuple[list[Predictions], np.ndarray, np.ndarray]:
        """The models' predictions, the labels, and the rows' shares."""
        rng, rows = np.random.default_rng(0), self.rows
        weights = rng.lognormal(size=rows) if self.weighted else np.ones(rows)
        signal, noises = rng.normal(size=rows), np.linspace(0.6, 0.4, self.models)
        if self.metric == "mae":
            y = signal + 0.5 * rng.standard_t(2, rows)
            models = [Predictions(signal + noise * rng.standard_t(3, rows)) for noise in noises]
        elif self.metric == "accuracy":
            y, first = rng.integers(2, size=rows), np.arange(rows) >= 0.2 * rows
            models = [Predictions(np.where(first, y, 1 - y))]
            for _ in range(self.models - 1):
                counts = (round(rows * (self.phd + sign * self.gap) / 2) for sign in (1, -1))
                flipped = [rng.permutation(np.flatnonzero(first == side))[:n] for side, n in enumerate(counts)]
                models.append(Predictions(models[0].values ^ np.isin(np.arange(rows), np.concatenate(flipped))))
        else:
            y = (rng.random(rows) < special.expit(2 * signal - 2)).astype(int)
            scores = [special.expit(2 * (signal + noise * rng.normal(size=rows)) - 2) for noise in noises]
            models = [Predictions(1 * (p > 0.5), np.column_stack([1 - p, p]), True) for p in scores]
        return models, y, weights / weights.sum()


SCENARIOS = {
    "A gain of 3 points, PHD 13%": Scenario(),
    "No gain": Scenario(gap=0.0),
    "A gain just within the tolerance": Scenario(gap=0.008),
    "Nearly every dispute goes one way": Scenario(gap=0.12),
    "300 rows": Scenario(rows=300),
    "Weighted rows": Scenario(weighted=True),
    "A third of the new model's mistakes skipped": Scenario(skipped=1 / 3),
    "Ten models, none better": Scenario(models=10, gap=0.0),
    "F1": Scenario("f1"),
    "ROC AUC": Scenario("roc_auc"),
    "Brier score": Scenario("brier"),
    "MAE, with long tails": Scenario("mae"),
}


class _Audits:
    def __init__(self, scenario: Scenario, *, at_random: bool = False) -> None:
        self._scenario, (self._models, self._y, self._shares) = scenario, scenario.target()
        first, *others = self._models
        self._forms = [gain_forms(scenario.metric, first, each, self._shares, [1]) for each in others]
        design = ComparisonDesign(scenario.metric, (1,), (), (1 / scenario.models,) * scenario.models)
        self._rates = np.ones(scenario.rows) if at_random else design.rates(self._models, self._shares)
        self.truth = [certain_gain(each, self._shares, np.arange(scenario.rows), self._y)[0] for each in self._forms]

    def look(self, seed: int, count: int) -> list[Estimate]:
        rows = draw_order(self._rates, self._shares, seed)[:count]
        may_skip = np.random.default_rng(seed + 1).random(len(rows)) < self._scenario.skipped
        known = ~(may_skip & (self._models[1].values[rows] != self._y[rows]))
        drawn = Drawn(self._rates, self._shares, rows, self._y[rows], known)
        return [guaranteed_gain(each, drawn, len(self._forms)) for each in self._forms]

    def hold(self, gains: list[Estimate]) -> bool:
        return all(g.low - 1e-9 <= true <= g.high + 1e-9 for g, true in zip(gains, self.truth, strict=True))


def _is_settled(gains: list[Estimate]) -> bool:
    return verdict_of([_ZERO, *gains], _TOLERANCE) != "unclear"


def _coverage(scenario: Scenario) -> dict[str, Any]:
    audits, found = _Audits(scenario), []
    for seed in range(_SIMULATIONS):
        looks = [audits.look(seed, count) for count in _LOOKS]
        stopped = next(filter(_is_settled, looks), looks[-1])
        found.append(
            [
                audits.hold(stopped),
                all(map(audits.hold, looks)),
                _is_settled(stopped),
                looks[-1][0].high - looks[-1][0].low,
            ]
        )
    return {"truth": audits.truth[0], "figures": np.mean(found, axis=0)}


def _labels_to_settle(scenario: Scenario, at_random: bool) -> float:
    """The median, with a look each time that the labels have grown by a tenth."""
    audits, counts = _Audits(scenario, at_random=at_random), np.unique(np.ceil(10 * 1.1 ** np.arange(81)).astype(int))
    settled = [next(n for n in counts if _is_settled(audits.look(seed, n))) for seed in range(_SETTLINGS)]
    return float(np.median(settled))


def report(workers: int) -> None:
    """Figures are percentages, and the MAE's gain is times 100."""
    found = run_all("compare/coverage", {name: partial(_coverage, each) for name, each in SCENARIOS.items()}, workers)
    header = ["Target", "True gain", "Coverage where it stops, %", "... at every look", "Settled, %", "Width at 300"]
    print_table(header, [[name, 100 * own["truth"], *(100 * x for x in own["figures"])] for name, own in found.items()])
    targets = {f"PHD {phd:.0%}": Scenario(phd=phd, rows=20_000) for phd in (0.06, 0.13, 0.25)}
    targets["PHD 13%, four models"] = Scenario(models=4, rows=20_000)
    jobs = {
        f"{name} {kind}": partial(_labels_to_settle, s, kind) for name, s in targets.items() for kind in (False, True)
    }
    labels = run_all("compare/settling", jobs, workers)
    rows = [[name, *(f"{labels[f'{name} {kind}']:,.0f}" for kind in (False, True))] for name in targets]
    print_table(["Median labels that settle a gain of 3 points", "Drawn", "On random rows"], rows)
