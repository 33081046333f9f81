"""Are rows of a class that the source lacks found, and is a target that is one third new ever kept?

python -m benchmarks.unfamiliar [--datasets pacs office31 digits gas] [--workers N]

Each ordered pair of domains holds out one class, drawn from those with ten target rows.
Each domain's two halves hold out three in turn.
"""

import argparse
import warnings
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import shiftgauge as sg
from benchmarks import encoders
from benchmarks.common import print_table, run_all
from benchmarks.encoders import read_domain
from benchmarks.suite import Domains, domains, take
from shiftgauge.core.seeds import generator
from shiftgauge.data.read.formats.images import IMAGE, LABEL


@cache
def images(dataset: str, rows: int | None = None) -> Domains:
    """Each domain's images, which ``assess`` embeds, and their classes' names."""
    frames = {name: read_domain(dataset, name, rows) for name in encoders.DATASETS[dataset][1]}
    return {name: (frame[IMAGE].to_numpy(), frame[LABEL].to_numpy(str)) for name, frame in frames.items()}


DATASETS = {
    "pacs": partial(images, "pacs", 1000),
    "office31": partial(images, "office31"),
    "digits": partial(domains, "digits"),
    "gas": partial(domains, "gas"),
}
_ROWS, _FEWEST = 1500, 10


def run_task(dataset: str, source: str, target: str, turn: int) -> dict[str, Any]:
    """Figures for the target as it is, cut to be one third new, and without the new class."""
    every: Domains = DATASETS[dataset]()
    rng = generator(turn, "unfamiliar", dataset, source, target)
    ours, theirs = (rng.permutation(len(every[name][1])) for name in (source, target))
    if source == target:
        ours, theirs = ours[::2], ours[1::2]
    known, (X, y) = take(every[source], ours[:_ROWS]), take(every[target], theirs)
    classes, counts = np.unique(y, return_counts=True)
    known = take(known, np.flatnonzero(known[1] != rng.choice(np.intersect1d(known[1], classes[counts >= _FEWEST]))))
    new = ~np.isin(y, known[1])

    def assess(rows: np.ndarray) -> sg.Assessment:
        with warnings.catch_warnings(action="ignore"):
            return sg.assess(known, X[rows], quiet=True)

    rows, third = np.arange(min(len(y), _ROWS)), min(new.sum(), (~new).sum() // 2, _ROWS // 3)
    whole, cut = assess(rows), assess(np.sort(np.r_[np.flatnonzero(new)[:third], np.flatnonzero(~new)[: 2 * third]]))
    return {
        "AUROC": roc_auc_score(new[rows], whole.review()["unfamiliarity"]),
        "... of the largest probability": roc_auc_score(new[rows], -whole.model.predict_proba(X[rows]).max(axis=1)),
        "Share found, of a third": cut.unfamiliar_share,
        "... of none": assess(np.flatnonzero(~new)[:_ROWS]).unfamiliar_share,
        "Kept": cut.verdict in ("no_shift", "harmless"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=list(DATASETS))
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    tasks = [
        (dataset, source, target, turn)
        for dataset in options.datasets
        for source, target in product(DATASETS[dataset](), repeat=2)
        for turn in range(3 if source == target else 1)
    ]
    jobs = {" ".join(map(str, task)): partial(run_task, *task) for task in tasks}
    rows = pd.DataFrame(run_all("unfamiliar", jobs, options.workers).values())
    figures = list(rows.columns[:-1])
    rows["Dataset"], rows["Target"] = zip(
        *((d, "The same domain" if s == t else "Another") for d, s, t, _ in tasks), strict=True
    )

    def line(own: pd.DataFrame) -> list[str]:
        means = own.groupby(["Dataset", "Target"])[figures].mean().mean()
        return [*(f"{mean:.2f}" for mean in means), f"{own['Kept'].sum()} of {len(own)}"]

    table = [[*names, *line(own)] for names, own in rows.groupby(["Dataset", "Target"], sort=False)]
    table += [["Mean", name, *line(own)] for name, own in rows.groupby("Target", sort=False)]
    print_table(["Dataset", "Target", *figures, "A third new, and kept"], table)


if __name__ == "__main__":
    main()
