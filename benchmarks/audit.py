"""Coverage and width of the audit's intervals, on simulated targets.

python -m benchmarks.audit [--audits N] [--workers N]
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
from scipy import special
from sklearn import metrics

from benchmarks.common import print_table, run_all
from shiftgauge.core.estimate import proportion
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.measures.audit.design import AuditDesign, accuracy_at_one_look
from shiftgauge.measures.audit.strata import Draws, draw, stratify
from shiftgauge.metrics.counts import AveragedClasses

GUARANTEED = ("accuracy", "precision", "recall", "f1", "cost")
COSTS, LOOK = np.array([[0.0, 1], [10, 0]]), 20


@dataclass(frozen=True)
class Scenario:
    """A target of two classes whose believed log-odds are normal, and an audit of it.

    Attributes:
        slope, shift: the true log-odds, from the believed ones.
        looks: whether to look after every 20 labels, and stop once the interval leaves out the true value.
        skipped: the share of the model's mistakes that are left blank.
    """

    metric: str
    budget: int
    centre: float = 0.0
    spread: float = 2.2
    slope: float = 0.6
    shift: float = 0.0
    rows: int = 5000
    looks: bool = False
    weighted: bool = False
    skipped: float = 0.0

    def target(self) -> tuple[Array, Array, Array]:
        """Each row's believed probability, label and weight."""
        rng = generator(0, "audit scenario")
        logits = self.centre + self.spread * rng.normal(size=self.rows)
        y = (rng.random(self.rows) < special.expit(self.slope * logits + self.shift)).astype(int)
        return special.expit(logits), y, rng.lognormal(size=self.rows) if self.weighted else np.ones(self.rows)


_FIVE, _TWO = ({"centre": centre, "spread": 3.5, "slope": 1.0} for centre in (-6.5, -8.1))
SCENARIOS = {
    "Even classes": Scenario("accuracy", 50),
    "... nearly always right": Scenario("accuracy", 50, spread=30, slope=1),
    "... rule flipped": Scenario("accuracy", 50, slope=-0.6),
    "... target of 80 rows": Scenario("accuracy", 50, rows=80),
    "... a third of mistakes left blank": Scenario("accuracy", 50, skipped=1 / 3),
    "... weighted rows": Scenario("accuracy", 100, weighted=True),
    "... ten looks": Scenario("accuracy", 200, looks=True),
    "5% class, 100 labels": Scenario("f1", 100, **_FIVE),
    "... 200 labels": Scenario("f1", 200, **_FIVE),
    "... 500 labels": Scenario("f1", 500, **_FIVE),
    "... for precision": Scenario("precision", 100, **_FIVE),
    "... for cost": Scenario("cost", 200, **_FIVE),
    "... positives where the posterior sees none": Scenario("f1", 200, -6.5, 3.5, 0.1, -2.3),
    "2% class": Scenario("f1", 200, **_TWO),
    "... for recall, ten looks": Scenario("recall", 200, **_TWO, looks=True),
    "Even classes, for ROC AUC": Scenario("roc_auc", 50),
    "5% class, for ROC AUC": Scenario("roc_auc", 200, **_FIVE),
}


def truths(p: Array, y: Array, weights: Array) -> dict[str, float]:
    """Each metric on the whole target, by scikit-learn."""
    said = (p > 0.5).astype(int)
    found = {name: getattr(metrics, f"{name}_score")(y, said, sample_weight=weights) for name in GUARANTEED[:4]}
    found["roc_auc"] = metrics.roc_auc_score(y, p, sample_weight=weights)
    return found | {"cost": float(np.average(COSTS[y, said], weights=weights))}


def simulate(scenario: Scenario, audits: int) -> dict[str, float]:
    """How often each interval holds, and the mean width of the scenario's own beside those from a plain sample."""
    (p, y, weights), rng, own = scenario.target(), generator(0, "audits"), scenario.metric
    said, truth, both = (p > 0.5).astype(int), truths(p, y, weights), np.ones(2, bool)
    aim = AuditDesign(own, GUARANTEED, 1, AveragedClasses(both, both), COSTS)
    stratum, even = stratify(said, np.maximum(p, 1 - p), weights)

    def sample(rated: bool) -> tuple[Array, Draws]:
        strata = aim.rated(even) if rated else even
        rows = np.array([*islice(draw(strata, stratum, weights, int(rng.integers(2**31)), rng), scenario.budget)])
        blank = (y[rows] != said[rows]) & (rng.random(len(rows)) < scenario.skipped)
        return rows, Draws(strata, stratum[rows], weights[rows], np.where(blank, -1, y[rows]))

    runs = []
    for number in range(audits):
        rows, draws = sample(rated=True)
        for count in range(LOOK, scenario.budget + 1, LOOK) if scenario.looks else [scenario.budget]:
            seen = replace(draws, y=np.where(np.arange(len(rows)) < count, draws.y, -1))
            found = aim.estimate(own, seen, np.column_stack([1 - p[rows], p[rows]]))
            if not found.low <= truth[own] <= found.high:
                break
        every = {name: aim.estimate(name, seen) for name in GUARANTEED if name != own} | {own: found}
        run = {"width": found.high - found.low}
        if own == "accuracy" and not (scenario.weighted or scenario.looks):
            every["one look"] = once = accuracy_at_one_look(draws)
            run["one look width"] = once.high - once.low
        run |= {name: float(e.low - 1e-9 <= truth.get(name, truth[own]) <= e.high + 1e-9) for name, e in every.items()}
        if own != "accuracy" and number % 4 == 0:
            rows, draws = sample(rated=False)
            plain = aim.estimate(own, draws, np.column_stack([1 - p[rows], p[rows]]))
            run |= {"plain": plain.high - plain.low} | (
                {"textbook": _textbook(y[rows], said[rows])} if own == "f1" else {}
            )
        runs.append(run)
    means = {key: float(np.mean([run[key] for run in runs if key in run])) for key in runs[0]}
    return means | {"truth": truth[own], "share": float(y.mean())}


def _textbook(y: Array, said: Array) -> float:
    """The width of F1's exact interval for one look: it is 2J / (1 + J), and J is a binomial share."""
    if not (either := int(np.sum(y | said))):
        return 1.0
    share = proportion(np.sum(y & said) / either, either)
    return 2 * share.high / (1 + share.high) - 2 * share.low / (1 + share.low)


def main() -> None:
    """Print the tables of docs/results/labels.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=1000)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    jobs = {name: partial(simulate, scenario, options.audits) for name, scenario in SCENARIOS.items()}
    results, rows = run_all(f"audit/{options.audits}", jobs, options.workers), []
    for name, scenario in SCENARIOS.items():
        found = results[name]
        others = min(found[each] for each in (*GUARANTEED, "one look") if each in found and each != scenario.metric)
        figures = [found["truth"], found[scenario.metric], others, found["width"]]
        figures += [found.get(key) for key in ("one look width", "plain", "textbook")]
        rows.append([name, scenario.metric, scenario.budget, *("" if x is None else 100 * x for x in figures)])
    header = ["Scenario", "Drawn for", "Labels", "Truth", "Holds", "Others hold", "Width"]
    print_table([*header, "`--one-look`", "Plain sample", "Textbook"], rows)


if __name__ == "__main__":
    main()
