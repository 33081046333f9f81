"""The estimated gain against the true one, on pairs and on sets of six models, without labels and with 25 drawn ones.

The cases go through the steps of ``compare`` and not through that function, so that one fit of the learners serves all.
A gain in MAE is in percent of the first model's MAE on the source.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cases import quietly
from benchmarks.common import print_table, run_all
from benchmarks.compare.candidates import Shift, fit_candidates, shifts
from benchmarks.left_out import without
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.gains import gains_of, metric_values
from shiftgauge.belief.reference import fit_reference
from shiftgauge.core.seeds import generator
from shiftgauge.data.intake import read_study
from shiftgauge.measures.audit.gains import Drawn, draw_order
from shiftgauge.methods.effort import Settings
from shiftgauge.workflows.assessment.given_model import Entry
from shiftgauge.workflows.assessment.outputs import from_model
from shiftgauge.workflows.comparing import sheet
from shiftgauge.workflows.comparing.contest import Contest, common_measures
from shiftgauge.workflows.comparing.judging import Judgement, judge
from shiftgauge.workflows.comparing.verdict import verdict_of
from shiftgauge.workflows.comparing.with_source import contest_of

LABELS, _RANDOM, _RANDOM_SAMPLES, _TOLERANCE = 25, (25, 300), 20, 0.01
_TITLES = {"accuracy": "Accuracy", "f1": "F1", "roc_auc": "ROC AUC", "mae": "MAE"}


def with_drawn_labels(contest: Contest, before: Judgement, y: np.ndarray, count: int, seed: int = 0) -> Judgement:
    """After the labels of a sheet's first rows."""
    plan = sheet.new_plan(contest, before.chance_best)
    rates = sheet.rates_under(plan, contest)
    rows = draw_order(rates, contest.shares, plan.seed + seed)[:count]
    guaranteed = sheet.guaranteed_gains(contest, Drawn(rates, contest.shares, rows, y[rows], np.ones(len(rows), bool)))
    return judge(contest, contest.prior.evidence.with_labels(rows, y[rows]), guaranteed)


def _contests(shift: Shift) -> Iterator[tuple[Contest, np.ndarray]]:
    """Every pair by accuracy or MAE, each model and the next by F1 and ROC AUC, and all six by each."""
    halves = shift.halves()
    study = read_study(halves.source, halves.target[0], group=halves.group, task=shift.kind)
    reference = fit_reference(study.schema, study.sources, Settings("standard", 0, "cpu"))
    comparison, classes = Comparison.of(reference, study.target), len(study.schema.classes)
    outputs = {name: from_model(comparison, each) for name, each in fit_candidates(halves, shift.kind).items()}
    y, names = reference.task.encode_labels(study.schema, halves.target[1].tolist()), list(outputs)
    positive = int(np.bincount(reference.held.y).argmin()) if classes == 2 else None
    for own in [*combinations(names, 2), names]:
        entries, chosen = [Entry(name) for name in own], [outputs[name] for name in own]
        is_in_ring = names.index(own[-1]) - names.index(own[0]) in (1, len(names) - 1)
        for metric in [None, *(["f1", "roc_auc"] if classes == 2 and is_in_ring else [])]:
            measures = common_measures(reference, entries, chosen, metric, positive, None)
            yield contest_of(comparison, study, entries, chosen, measures), y


def _of_shift(shift: Shift) -> list[dict[str, Any]]:
    found, rng = [], generator(0, shift.name)
    with quietly(), without(shift.family, shift.kind):
        for contest, y in _contests(shift):
            scorer = contest.scorer
            unit = contest.on_source[0] if scorer.metric.is_loss else 1.0

            def gains_on(rows: np.ndarray, contest: Contest = contest, y: np.ndarray = y) -> np.ndarray:
                models = [each.take(rows) for each in contest.models]
                return gains_of(contest.scorer, metric_values(contest.scorer, models, y[None, rows]))[0]

            true, before = gains_on(np.arange(len(y))), judge(contest, contest.prior.evidence)
            case = {
                "metric": scorer.metric.name,
                "true": true / unit,
                "source": gains_of(scorer, contest.on_source) / unit,
            }
            for name, own in (("none", before), ("drawn", with_drawn_labels(contest, before, y, LABELS))):
                case[name] = np.array([(each.value, each.low, each.high) for each in own.gains]).T / unit
                case[f"{name} verdict"] = verdict_of(own.gains, _TOLERANCE * unit)
            for count in _RANDOM:
                samples = [rng.permutation(len(y))[:count] for _ in range(_RANDOM_SAMPLES)]
                case[f"random {count}"] = np.array([gains_on(each) for each in samples]) / unit
            found.append(case)
    return found


def _figures(case: dict[str, Any]) -> dict[str, Any]:
    true = np.array(case["true"])
    found: dict[str, Any] = {"metric": case["metric"], "models": "Pairs" if len(true) == 2 else "Sets of six"}
    estimates = {"source": [case["source"]], "none": case["none"][:1], "drawn": case["drawn"][:1]}
    for name, own in (estimates | {f"random {count}": case[f"random {count}"] for count in _RANDOM}).items():
        own = np.array(own)
        found[name] = 100 * np.abs(own - true)[:, 1:].mean()
        found[f"{name} regret"] = 100 * np.mean([true.max() - true[each == each.max()].mean() for each in own])
    for name in ("none", "drawn"):
        _, low, high = np.array(case[name])
        found[f"{name} holds"] = 100 * np.mean(((low - 1e-6 <= true) & (true <= high + 1e-6))[1:])
        verdict, best = case[f"{name} verdict"], true[1:].max()
        found[f"{name} said"] = verdict != "unclear"
        found[f"{name} wrong"] = {
            "better": best <= 0,
            "worse": best >= 0,
            "equivalent": abs(best) > 2 * _TOLERANCE,
        }.get(verdict, False)
    return found


def report(workers: int) -> None:
    """Each family counts once."""
    every = [*shifts("classification"), *shifts("regression")]
    results = run_all("compare/gains", {f"{s.kind} {s.name}": partial(_of_shift, s) for s in every}, workers)
    pairs = zip(every, results.values(), strict=True)
    frame = pd.DataFrame([_figures(case) | {"family": shift.family} for shift, own in pairs for case in own])
    by_family = frame.groupby(["metric", "models", "family"], sort=False).mean()
    means = by_family.groupby(level=[0, 1], sort=False).mean().loc[list(_TITLES)]
    errors = "source", "none", "drawn", "random 25", "random 300"
    header = ["The source", "No labels", "25 drawn", "25 random", "300 random"]
    rows = [
        [
            f"{_TITLES[metric]}, {models.lower()}",
            *(f"{own[each]:.2f}" for each in errors),
            f"{own['none holds']:.0f}",
            f"{own['drawn holds']:.0f}",
        ]
        for (metric, models), own in means.iterrows()
    ]
    print_table(["Error of the gain", *header, "Coverage, %", "... with 25 drawn"], rows)
    sets = means.xs("Sets of six", level=1)
    print_table(
        ["Regret among six", *header],
        [[_TITLES[m], *(f"{own[f'{e} regret']:.2f}" for e in errors)] for m, own in sets.iterrows()],
    )
    two = frame[frame["models"] == "Pairs"]
    for name, title in (("none", "Without labels"), ("drawn", "With 25 labels")):
        said, wrong = two[f"{name} said"].sum(), two[f"{name} wrong"].sum()
        print(f"{title}, {said / len(two):.0%} of {len(two):,} pairs get a verdict, {wrong / said:.1%} of them wrong.")
    wins = by_family.xs("Pairs", level=1).eval("none < source").groupby(level=0).agg(["sum", "count"])
    counts = (f"{_TITLES[metric]} {won} of {total}" for metric, won, total in wins.itertuples())
    print(f"Families in which the estimate without labels beats the source's gain: {', '.join(counts)}.")
