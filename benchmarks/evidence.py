"""What class shares and labels do for the estimates, each family judged with constants that were fitted without it.

python -m benchmarks.evidence [--groups natural tables ...] [--draws N] [--workers N]

It needs the package ppi-python.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import shiftgauge as sg
from benchmarks.cases import AnyTask, all_tasks, cases_of, quietly
from benchmarks.common import RESULTS, print_table, run_all
from benchmarks.labellings import BY_CLASS, chosen_by_class
from benchmarks.left_out import without
from shiftgauge.belief.chosen_labels import usable_evidence
from shiftgauge.belief.estimate import estimate
from shiftgauge.belief.sample_size import labels_needed
from shiftgauge.belief.verdict import decide
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.tasks.evidence import Evidence
from shiftgauge.tasks.labels import UNSEEN_CLASS

BUDGETS, TOLERANCE, DRAWS = (10, 25, 50, 100, 200, 500), 0.05, 5
NOTHING, SHARES, AS_ASKED = "Nothing", "The prevalences", "As many labels as `unclear` asked for"
FLAGGED = {"50 labels of flagged rows": 50, "Labels of all flagged rows": None}
FLIPS = ("50 labels, rule flipped in one region", "50 labels, rule flipped on random rows")


def run_task(task: AnyTask, draws: int) -> list[dict[str, Any]]:
    """For the boosted trees, a row for each kind of evidence and each draw of it, by the steps of ``assess``."""
    with quietly(), without(task.family):
        case = next(cases_of(task))
        (model, prior), reference, positive = case.prior(), case.comparison.reference, case.positive
        outputs, classes = case.outputs.everywhere, len(reference.schema.classes)
        scorer = model.scorer.only(*("accuracy", "f1")[: 1 if positive is None else 2])

        def judge(kind: str, evidence: Evidence, y: Array) -> dict[str, Any]:
            usable, left_out = usable_evidence(prior, evidence)
            belief, rng = prior.update(usable), generator(0, "estimate")
            found, truth = (
                estimate(scorer, belief.sample(rng), model.scores, rng),
                _metrics(y, outputs.values, positive),
            )
            accuracy = found["accuracy"].estimate
            row = {
                "kind": kind,
                "verdict": decide(accuracy, TOLERANCE, 0.0, 0, left_out)[0],
                "left out": bool(left_out),
            }
            row |= {"selected": belief.selection.by is not None, "drop": accuracy.source.value - truth["accuracy"]}
            for name, value in truth.items():
                target = found[name].estimate.target
                row |= {name: abs(target.value - value), f"{name} width": target.high - target.low}
                row[f"{name} held"] = target.low - 1e-9 <= value <= target.high + 1e-9
            if evidence.is_empty:
                row["asked"] = labels_needed(found["accuracy"], TOLERANCE, len(y))
            elif kind.isdigit():
                row |= _rivals(outputs.scores, outputs.values, y, evidence.positions, positive)
            return row

        y = class_codes(reference.schema.classes, case.labels)
        free = judge(NOTHING, prior.evidence, y)
        asked = free["asked"] if free["verdict"] == "unclear" else None
        flagged = outputs.values == (np.bincount(outputs.values).argmax() if positive is None else positive)
        points = reference.located(case.comparison.whole.X)
        kinds = _evidence(task.name, y, classes, positive, flagged, points, asked, draws)
        return [free, *(judge(*each) for each in kinds)]


def _evidence(
    name: str, y: Array, classes: int, positive: int | None, flagged: Array, points: Any, asked: int | None, draws: int
) -> Iterator[tuple[str, Evidence, Array]]:
    """Each kind of evidence, and the labels that are true beside it. Where nothing is flagged there is no such kind."""
    nothing = Evidence.none(len(y), y)

    def labels(rows: Array, truth: Array) -> Evidence:
        known = nothing.with_labels(rows, np.where(truth[rows] >= 0, truth[rows], UNSEEN_CLASS))
        return replace(known, chosen=(rows,))

    shares = np.bincount(y[y >= 0], minlength=classes) / np.sum(y >= 0)
    yield SHARES, Evidence(nothing.y, np.array([shares, shares])), y
    for number in range(draws):
        rng = generator(0, "evidence", name, number)
        for kind, count in ({str(budget): budget for budget in BUDGETS} | {AS_ASKED: asked}).items():
            if count is not None and (count < len(y) or kind == AS_ASKED):
                yield kind, labels(rng.permutation(len(y))[:count], y), y
        for kind, count in FLAGGED.items():
            if 0 < flagged.sum() < len(y) and (count or not number):
                yield kind, labels(rng.permutation(np.flatnonzero(flagged))[:count], y), y
        along = points @ rng.normal(size=points.shape[1]) + 1e-6 * rng.random(len(y))
        for kind, side in zip(FLIPS, (along, rng.random(len(y))), strict=True):
            flipped = np.where((side > np.quantile(side, 2 / 3)) & (y >= 0), (y + 1) % classes, y)
            yield kind, labels(rng.permutation(len(y))[:50], flipped), flipped
        if positive is not None and not number:
            for kind, rows in chosen_by_class(y == positive, flagged, rng).items():
                yield kind, labels(rows, y), y


def _metrics(y: Array, predicted: Array, positive: int | None) -> dict[str, float]:
    found = {"accuracy": float(np.mean(y == predicted))}
    return (
        found if positive is None else found | {"f1": f1_score(y == positive, predicted == positive, zero_division=0)}
    )


def _rivals(scores: Any, predicted: Array, y: Array, rows: Array, positive: int | None) -> dict[str, float]:
    """The errors of the labels alone, and of PPI++ with the model's probabilities as its predictions."""
    from ppi_py import ppi_mean_pointestimate

    def mean(true: Array, guessed: Array) -> float:
        found = ppi_mean_pointestimate(true[rows].astype(float), guessed[rows], np.delete(guessed, rows))[0]
        return float(np.clip(found if np.isfinite(found) else true[rows].mean(), 0, 1))

    truth, alone = _metrics(y, predicted, positive), _metrics(y[rows], predicted[rows], positive)
    ppi = {"accuracy": mean(y == predicted, scores[np.arange(len(y)), predicted])}
    if positive is not None:
        has, flagged, p = y == positive, predicted == positive, scores[:, positive]
        ppi["f1"] = min(2 * mean(has & flagged, p * flagged) / max(mean(has, p) + flagged.mean(), 1e-9), 1)
    return {f"{n} {who}": abs(own[n] - truth[n]) for who, own in (("alone", alone), ("PPI", ppi)) for n in truth}


def judged(chosen: Sequence[AnyTask], draws: int, workers: int) -> pd.DataFrame:
    """The rows of every task."""
    results = run_all(f"evidence/{draws}", {task.name: partial(run_task, task, draws) for task in chosen}, workers)
    return pd.DataFrame([row | {"family": task.family} for task in chosen for row in results[task.name]])


def summarised(rows: pd.DataFrame) -> pd.DataFrame:
    """Errors are averaged within each family first. All else is over all cases."""
    rows = rows.assign(harmful=rows["verdict"] == "harmful", settled=rows["verdict"] != "unclear")
    numbers = rows.drop(columns=["verdict", "kind", "family"]).astype(float) * 100
    errors = [name for name in numbers if name in ("accuracy", "f1") or name.endswith(("alone", "PPI"))]
    summary = numbers.groupby(rows["kind"]).mean()
    summary[errors] = numbers[errors].groupby([rows["kind"], rows["family"]]).mean().groupby("kind").mean()
    return summary.assign(cases=rows.groupby("kind").size())


def show(rows: pd.DataFrame, plot: Path) -> None:
    """Print the tables of docs/results/labels.md, and draw its plot."""
    summary = summarised(rows)

    def table(header: list[str], columns: list[str], kinds: list[str]) -> None:
        cells = summary.reindex(index=kinds, columns=columns).astype(object).where(pd.notna, "")
        names = [f"{kind} labels" if kind.isdigit() else kind for kind in kinds]
        print_table(["Evidence", *header], [[name, *own] for name, own in zip(names, cells.to_numpy(), strict=True)])

    for metric, title in (("accuracy", "Accuracy"), ("f1", "F1")):
        columns = [metric, *(f"{metric} {each}" for each in ("alone", "PPI", "held", "width"))]
        header = [f"{title}'s error", "Labels alone", "PPI", "Coverage, %", "Width"]
        table(header, columns, [NOTHING, SHARES, *map(str, BUDGETS)])
    header = [
        "Cases",
        "Accuracy's error",
        "Coverage, %",
        "Width",
        "Called not random, %",
        "Left out, %",
        "Settled, %",
        "`harmful`, %",
    ]
    columns = ["cases", "accuracy", "accuracy held", "accuracy width", "selected", "left out", "settled", "harmful"]
    table(header, columns, ["50", *FLAGGED, *BY_CLASS, *FLIPS, AS_ASKED])
    flips = rows[rows["kind"].isin(FLIPS)]
    bands = flips.groupby(pd.cut(100 * flips["drop"], [-100, 5, 10, 15, 20, 100]), observed=True)["verdict"]
    lines = [[f"{band.left} to {band.right}", len(own), 100 * (own == "harmful").mean()] for band, own in bands]
    print_table(["True drop after a flip, points", "Cases", "`harmful` with 50 labels, %"], lines)
    _plot(summary, plot)


def _plot(summary: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    figure, budgets = Figure(figsize=(7, 3.6), layout="constrained"), [b for b in BUDGETS if str(b) in summary.index]
    axes = figure.subplots()
    lines = (" alone", "The labels alone", "#8a8a8a"), (" PPI", "Prediction-powered inference", "#d0791b")
    for column, name, colour in (*lines, ("", "shiftgauge with the labels", "#1f5fae")):
        axes.plot(budgets, summary.loc[map(str, budgets), f"accuracy{column}"], "o-", color=colour, label=name)
    for kind, name, style in ((NOTHING, "no evidence", "--"), (SHARES, "the prevalences alone", ":")):
        axes.axhline(summary.loc[kind, "accuracy"], color="#1f5fae", ls=style, lw=1.2, label=f"shiftgauge with {name}")
    axes.set(xscale="log", xlabel="Labelled target rows", ylabel="Error of the estimated accuracy, points", ylim=0)
    axes.set_xticks(budgets, map(str, budgets))
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)
    print(f"The plot is in {path}.", file=sys.stderr)


def seconds() -> list[list[object]]:
    """What each kind of evidence adds to ``assess`` on 5,000 + 5,000 rows: medians of seven runs."""
    from sklearn.datasets import make_classification

    rows = []
    for classes in (2, 5):
        X, y = make_classification(10_000, n_features=30, n_informative=10, n_classes=classes, random_state=0)
        source, target, truth = (X[:5000], y[:5000]), X[5000:] + 0.3, pd.Series(y[5000:])
        shares = {"target_shares": truth.value_counts(normalize=True)}
        chosen = {"labels": truth[target[:, 0] > 0.3]}
        drawn = [{"labels": truth.sample(count, random_state=0)} for count in (25, 500)]
        kinds = [{}, shares, *drawn, chosen, chosen | shares]
        times = np.zeros((7, len(kinds)))
        for run, kind in np.ndindex(times.shape):
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                sg.assess(source, target, quiet=True, **kinds[kind])
            times[run, kind] = time.perf_counter() - start
        free, *others = np.median(times, axis=0)
        rows.append([classes, f"{free:.2f}", *(f"{each - free:+.2f}" for each in others)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", default=["natural"])
    parser.add_argument("--draws", type=int, default=DRAWS)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--seconds", action="store_true", help="only time the evidence")
    options = parser.parse_args()
    if options.seconds:
        print_table(
            ["Classes", "No evidence", "Prevalences", "25 labels", "500", "Half, not random", "... with prevalences"],
            seconds(),
        )
        return
    chosen = [task for task in all_tasks() if task.group in options.groups]
    show(judged(chosen, options.draws, options.workers), RESULTS / f"evidence-{'-'.join(options.groups)}.png")


if __name__ == "__main__":
    main()
