"""Coverage and width of the audit's interval: ``python -m benchmarks.audit``.

The suite's table needs the beliefs that ``python -m benchmarks.estimate`` leaves among the results.
"""

import time
from bisect import bisect_left
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import expit
from scipy.stats import hypergeom
from sklearn.metrics import roc_auc_score

from benchmarks.common import RESULTS, print_table, run_all
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.measures.audit.design import allocate, stratify
from shiftgauge.measures.audit.interval import Stratum, audit_interval

BUDGET = 50
AUDITS, AUDITS_PER_TASK = 1000, 20


def scenarios() -> dict[str, tuple[Array, Array]]:
    """Each scenario's beliefs, and which of its rows are right."""
    rng = generator(0, "audit scenarios")
    signal, luck = rng.normal(size=2000), rng.random(2000)
    belief = expit(2 + 2 * signal)  # Over-confident in nearly every scenario below.
    fair = luck < expit(1.1 + 1.2 * signal)
    return {
        "Well-informed partners": (belief, luck < expit(1.4 + 2 * signal)),
        "Fairly informed partners": (belief, fair),
        "Partners know nothing": (belief, luck < 0.7),
        "Labelling rule flipped": (belief, ~fair),
        "Rule flipped where partners are surest": (belief, fair ^ (signal > 0.5)),
        "Beliefs backwards": (belief, luck < expit(1.4 - 2 * signal)),
        "Target of 80 rows": (belief[:80], fair[:80]),
        "Nearly always right": (belief, luck < expit(5 + 1.5 * signal)),
        "Nearly always wrong": (belief, luck < 0.02),
    }


def simulate(belief: Array, correct: Array, audits: int, *, budget: int = BUDGET, blank: float = 0) -> dict[str, float]:
    """Run audits of one target. ``blank`` is the share of the model's mistakes that are left unlabelled."""
    rng, interval, found = generator(0, "audits"), cache(audit_interval), []
    for _ in range(audits):
        strata, counts = stratify(belief, rng), []
        for rows, drawn in zip(strata, allocate(belief, strata, budget), strict=True):
            right = int(correct[rows[:drawn]].sum())
            counts.append(Stratum(len(rows), drawn, right, int(rng.binomial(drawn - right, 1 - blank))))
        estimate = interval(*counts)
        found.append((estimate.low, estimate.high))
    (low, high), accuracy = np.transpose(found), correct.sum() / len(correct)
    return {
        "accuracy": float(accuracy),
        "auc": float(roc_auc_score(correct, belief)) if 0 < accuracy < 1 else 0.5,
        "coverage": float(np.mean((low <= accuracy) & (accuracy <= high))),
        "width": float(np.mean(high - low)),
        "widest": float(np.max(high - low)),
        "random": random_sample_width(len(correct), int(correct.sum()), min(budget, len(correct))),
    }


def random_sample_width(rows: int, right: int, budget: int) -> float:
    """The expected width of the exact equal-tailed hypergeometric interval on a simple random sample."""
    return float(hypergeom.pmf(np.arange(budget + 1), rows, right, budget) @ _widths(rows, budget))


@cache
def _widths(rows: int, budget: int) -> Array:
    def fewest(x: int) -> int:
        return bisect_left(range(rows + 1), True, key=lambda k: hypergeom.sf(x - 1, rows, k, budget) > 0.025)

    low = np.array([fewest(x) for x in range(budget + 1)])
    return (rows - low[::-1] - low) / rows


def _simulate_task(path: Path) -> dict[str, float]:
    with np.load(path) as arrays:
        return simulate(arrays["belief"], arrays["correct"].astype(bool), AUDITS_PER_TASK)


def _row(name: str, runs: list[dict[str, float]]) -> list[object]:
    mean = {key: float(np.mean([run[key] for run in runs])) for key in runs[0]}
    points = [mean["coverage"], mean["width"], max(run["widest"] for run in runs), mean["random"]]
    narrower = 1 - mean["width"] / mean["random"]
    return [name, 100 * mean["accuracy"], f"{mean['auc']:.2f}", *(100 * p for p in points), f"{narrower:.0%}"]


def _seconds(budget: int) -> float:
    """The processor time for one interval, on a target of a million rows."""
    half, start = budget // 2, time.process_time()
    wrong = [half // 2, half // 10]
    audit_interval(*(Stratum(500_000, half, half - n, n) for n in wrong))
    return time.process_time() - start


def main() -> None:
    """Print the tables of docs/audit.md."""
    header = ["Accuracy", "AUC", "Coverage", "Mean width", "Widest", "Random sample", "Narrower by"]
    made = scenarios()
    jobs = {name: partial(simulate, *arrays, AUDITS) for name, arrays in made.items()}
    jobs["A third of mistakes left blank"] = partial(simulate, *made["Fairly informed partners"], AUDITS, blank=1 / 3)
    print_table(["Scenario", *header], [_row(name, [run]) for name, run in run_all("audit", jobs).items()])
    print_table(["Labels", "Seconds"], [[budget, _seconds(budget)] for budget in (50, 500, 5000)])

    tasks = {path.stem: partial(_simulate_task, path) for path in sorted((RESULTS / "beliefs").glob("*.npz"))}
    if not tasks:
        raise SystemExit("For the suite's table, first run: python -m benchmarks.estimate")
    runs = list(run_all("audit_suite", tasks).values())
    groups = {
        "All": runs,
        "AUC below 0.7": [run for run in runs if run["auc"] < 0.7],
        "AUC 0.7 to 0.85": [run for run in runs if 0.7 <= run["auc"] < 0.85],
        "AUC 0.85 or more": [run for run in runs if run["auc"] >= 0.85],
    }
    print_table(["Tasks", *header], [_row(f"{name} ({len(part)})", part) for name, part in groups.items() if part])


if __name__ == "__main__":
    main()
