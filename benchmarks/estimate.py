"""The estimates, their intervals and the verdict, each family judged with constants that were fitted without it.

python -m benchmarks.estimate [--groups NAME ...] [--effort fast] [--workers N]
"""

import argparse
import json
import zlib
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.cases import FITTED, JUDGED, OWN, AnyTask, Case, all_tasks, cases_of, file_name, quietly
from benchmarks.common import RESULTS, print_table, run_all
from benchmarks.left_out import without
from benchmarks.pape import density_ratio, pape
from benchmarks.pretrained import Pretrained
from benchmarks.suite import GROUPS
from benchmarks.users import LOGISTIC, TREES
from shiftgauge.belief.estimate import ENDS, estimate
from shiftgauge.belief.explanations import label_shift
from shiftgauge.belief.guards import combine, guards_for, judge_guard
from shiftgauge.belief.sampling_floor import net_of_sampling_floors
from shiftgauge.belief.shift_test import shift_p_value
from shiftgauge.core.seeds import generator
from shiftgauge.data.domain import weights_of
from shiftgauge.diagnosis.faults.find import find_faults
from shiftgauge.diagnosis.faults.outputs import output_faults
from shiftgauge.diagnosis.sample import EvaluationSample
from shiftgauge.diagnosis.subject import Subject
from shiftgauge.workflows.assessment.fields import with_exact_source
from shiftgauge.workflows.assessment.question import question_of
from shiftgauge.workflows.assessment.verdict import (
    Judgement,
    fault_objections,
    inflation_objections,
    with_question,
)

TOLERANCE = 0.05
TITLES = {"accuracy": "Accuracy", "f1": "F1", "roc_auc": "ROC AUC"}
_CHANCE_BINS = 0, 5, 10, 20, 35, 50, 75, 90, 100
_VERDICTS = [
    *("Kept, and lost over 5", "Lost under 2, and kept", "Lost over 10, and kept"),
    *("Lost over 10, and `harmful`", "Lost under 2, and `harmful`"),
]
Row = dict[str, Any]


def judge(case: Case) -> Row:
    """What ``assess`` says of a case, beside the truth. Figures are in points."""
    comparison, outputs, rng = case.comparison, case.outputs, generator(0, "estimate")
    model, belief = case.prior(with_guards=True)
    draws = belief.sample(rng)
    posteriors = estimate(model.scorer, draws, model.scores, rng)
    source_rows = outputs.measured, weights_of(outputs.measured_rows)
    posteriors = net_of_sampling_floors(posteriors, model, source_rows, belief)
    metrics = {name: each.estimate for name, each in posteriors.items()}
    p_value = shift_p_value(comparison, outputs.on_source, outputs.on_target, one_model=outputs.fixed)
    respond = outputs.respond if outputs.fixed else None
    subject = Subject(model, "accuracy", belief, draws, outputs.on_target, respond, outputs.respond is None, p_value)
    findings = find_faults(EvaluationSample.of(subject))
    faults = list(findings.faults)
    if outputs.respond is None:
        names = ("prediction", ()) if outputs.everywhere.scores is None else (None, ("score",))
        faults += output_faults(outputs.on_source, outputs.on_target, comparison.units, *names)
    metrics = with_exact_source(subject, outputs, metrics)
    objections = [*fault_objections(faults), *inflation_objections(subject, outputs), *subject.collapsed_recalls()]
    objections += label_shift.unidentified(comparison)
    row = {"model": case.model, "form": case.form}
    row["chance"] = chance = posteriors["accuracy"].chance_of_drop(TOLERANCE)
    guards = tuple(
        judge_guard(each, metrics[each.metric], TOLERANCE, p_value, min(comparison.units), objections, chance)
        for each in guards_for(list(metrics), None)
    )
    others = [name for name in metrics if name not in ("accuracy", "f1")]
    judgement = Judgement(*combine(guards), guards)
    question = question_of(findings.doubts, posteriors["accuracy"].metric, metrics["accuracy"], TOLERANCE)
    row["verdict"] = with_question(judgement, question).verdict
    if row["verdict"] == "harmful" != guards[0].verdict:
        y, scorer = (
            comparison.reference.task.encode_labels(comparison.reference.schema, case.labels.tolist()),
            model.scorer.only(*others),
        )
        true = zip(scorer.metrics, scorer(outputs.everywhere, y[None])[0], strict=True)
        row["other drop"] = 100 * max(each.worse(value, metrics[each.name]._unchanged) for each, value in true)
    row["drop"] = 100 * (metrics["accuracy"].source.value - case.truth["accuracy"])
    for name, truth in case.truth.items():
        source, target = metrics[name].source, metrics[name].target
        row |= {f"{name} truth": 100 * truth, f"{name} value": 100 * target.value}
        row |= {f"{name} ours": 100 * abs(target.value - truth), f"{name} source": 100 * abs(source.value - truth)}
        row[f"{name} held"] = 100.0 * (target.low <= truth <= target.high)
        row[f"{name} width"] = 100 * (target.high - target.low)
        row[f"{name} score"] = row[f"{name} width"] + 100 * max(target.low - truth, truth - target.high, 0) / ENDS[0]
    return row


def _rivals(task: AnyTask, case: Case) -> Row:
    """PAPE's, ATC's and COT's errors. The probabilities are kept for CBPE, which runs in an environment of its own."""
    outputs, positive = case.outputs, -1 if case.positive is None else case.positive
    if (case.form != FITTED and not isinstance(task, Pretrained)) or task.group == "planted":
        return {}
    scores = (each.scores.astype(float) for each in (outputs.measured, outputs.everywhere))
    (source, target), y = (p / p.sum(axis=1, keepdims=True) for p in scores), outputs.measured_rows.y
    key = f"{file_name(task)}_{zlib.crc32(source.tobytes() + target.tobytes())}"
    (folder := RESULTS / "probabilities").mkdir(parents=True, exist_ok=True)
    np.savez_compressed(folder / key, source=source, y=y, target=target, positive=positive)
    guesses = {"ATC": sg.measures.atc(source, y, target), "COT": sg.measures.cot(source, y, target)}
    if case.model not in OWN:
        guesses["PAPE"] = pape(source, y, density_ratio(case.comparison), target)
    return {"key": key} | {f"accuracy {who}": 100 * abs(g - case.truth["accuracy"]) for who, g in guesses.items()}


def run_task(task: AnyTask, effort: str = "standard") -> list[Row]:
    """A row for each of its cases."""
    about = {"task": task.name, "dataset": task.dataset, "group": task.group, "family": task.family}
    about["fault"] = getattr(task, "fault", None)
    with quietly(), without(task.family):
        return [about | judge(case) | _rivals(task, case) for case in cases_of(task, effort)]


def judged(chosen: Sequence[AnyTask], workers: int = 1, effort: str = "standard") -> pd.DataFrame:
    """A row for each case, with CBPE's errors if ``benchmarks/cbpe.py`` has been run."""
    by_task = run_all(f"estimate/{effort}", {task.name: partial(run_task, task, effort) for task in chosen}, workers)
    cbpe = json.loads(path.read_text()) if (path := RESULTS / "cbpe.json").exists() else {}
    rows = [row for own in by_task.values() for row in own]
    for row in rows:
        guesses = cbpe.get(row.get("key"), {})
        row |= {f"{m} CBPE": abs(100 * g - row[f"{m} truth"]) for m, g in guesses.items() if f"{m} truth" in row}
    return pd.DataFrame(rows)


def means(rows: pd.DataFrame, columns: list[str], over: str) -> list[object]:
    """Errors are averaged within each family or dataset first. An interval's figures are over all cases."""
    rows = rows.reindex(columns=[over, *columns])
    found = [
        rows[c].mean() if c.endswith(("held", "width", "score")) else rows.groupby(over)[c].mean().mean()
        for c in columns
    ]
    return ["" if np.isnan(mean) else float(mean) for mean in found]


def _verdicts(rows: pd.DataFrame) -> list[object]:
    kept, large = rows["verdict"].isin(["no_shift", "harmless"]), rows["drop"] > 10
    harmful, small = rows["verdict"] == "harmful", rows["drop"] < 2
    pairs = (rows["drop"] > 100 * TOLERANCE, kept), (kept, small), (kept, large), (harmful, large), (harmful, small)
    return [f"{(these & among).sum()} of {among.sum()}" for these, among in pairs]


def _show_groups(rows: pd.DataFrame) -> None:
    """Users' models in each group, beside the simple rivals."""
    users = rows[(rows["group"] != "planted") & rows["accuracy PAPE"].notna()]
    columns = [f"accuracy {c}" for c in ("ours", "CBPE", "PAPE", "source", "held", "width", "score")]
    header = ["Cases", "shiftgauge", "CBPE", "PAPE", "No change", "Coverage, %", "Width", "Interval score"]
    header += ["Lost under 2, and kept", "Lost over 10, and `harmful`"]
    third_party = users[users["group"].str.startswith("pretrained")]
    for title, groups in (
        ("Group", users.groupby("group", sort=False)),
        ("Deployments, by model", users[users["group"] == "deployments"].groupby("model", sort=False)),
        ("Third-party models", third_party.groupby(third_party["dataset"] + ", " + third_party["model"], sort=False)),
        (
            "... by source rows",
            third_party.groupby(third_party["group"] + third_party["task"].str.extract(r"(, \d+) rows")[0]),
        ),
    ):
        lines = [[name, len(own), *means(own, columns, "family"), *_verdicts(own)[1::2]] for name, own in groups]
        print_table([title, *header], lines)


def _show_reliability(rows: pd.DataFrame) -> None:
    """Of real shifts, with each model once."""
    real = rows[~rows["group"].isin(["planted", "controls"]) & rows["accuracy ATC"].notna()]
    bins = real.groupby(pd.cut(100 * real["chance"], _CHANCE_BINS, include_lowest=True), observed=True)
    lines = [
        [
            f"{max(span.left, 0):.0f} to {span.right:.0f}",
            len(own),
            100 * own["chance"].mean(),
            100 * (own["drop"] > 100 * TOLERANCE).mean(),
        ]
        for span, own in bins
    ]
    print_table(["`chance_harmful`, %", "Cases", "Its mean", "Lost over 5 points, %"], lines)


def show(rows: pd.DataFrame) -> None:
    """Print the tables of docs/results/estimates.md."""
    if (rows["group"] != "planted").any():
        _show_real_shifts(rows)
    _show_planted(rows[rows["group"] == "planted"])


def _show_real_shifts(rows: pd.DataFrame) -> None:
    _show_groups(rows)
    _show_reliability(rows)
    other = rows.reindex(columns=["other drop"]).loc[rows["group"] != "planted", "other drop"].dropna()
    print(
        f"{len(other)} real cases are `harmful` by another metric alone, and {(other > 5).sum()} lost over 5 in one.\n"
    )
    natural = rows[rows["group"] == "natural"]
    forms = natural.groupby(["model", "form"], sort=False)
    columns = ["ours", "CBPE", "source", "held", "width"]
    print_table(
        ["Model", "Given as", "Metric", "Cases", "shiftgauge", "CBPE", "No change", "Coverage, %", "Width"],
        [
            [*form, TITLES[m], own[f"{m} ours"].count(), *means(own, [f"{m} {c}" for c in columns], "family")]
            for form, own in forms
            for m in JUDGED
            if form[1] != "score column" and own[f"{m} ours"].count()
        ],
    )
    print_table(["Model", "Given as", *_VERDICTS], [[*form, *_verdicts(own)] for form, own in forms])

    columns = [f"accuracy {c}" for c in ("ours", "CBPE", "ATC", "COT", "source", "held", "width")]
    header = ["Cases", "shiftgauge", "CBPE", "ATC", "COT", "No change", "Coverage, %", "Width"]
    suite = rows[rows["group"].isin([*GROUPS, "controls"]) & (rows["form"] == FITTED)]
    ours = suite[suite["model"].isin(OWN)]
    main = ours[ours["group"] != "controls"]
    users = suite[suite["model"].isin([TREES, LOGISTIC]) & suite["group"].isin(["features", "tables"])]
    for title, by, among in (
        ("Group, our models", "group", ours),
        ("Dataset, our models", "dataset", main),
        ("Dataset, users' models", "dataset", users),
    ):
        groups = among.groupby(by, sort=False)
        print_table([title, *header], [[name, len(own), *means(own, columns, "dataset")] for name, own in groups])
    print_table(["Verdicts", *_VERDICTS], [["Every case above", *_verdicts(suite)]] if len(suite) else [])


def _show_planted(rows: pd.DataFrame) -> None:
    columns = [f"accuracy {c}" for c in ("ours", "source", "held")]
    faults = rows.groupby("fault", sort=False)
    print_table(
        ["Planted fault", "Cases", "shiftgauge", "No change", "Coverage, %", *_VERDICTS[2:4]],
        [[name, len(own), *means(own, columns, "family"), *_verdicts(own)[2:4]] for name, own in faults],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", help="judge only these")
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    chosen = [task for task in all_tasks() if not options.groups or task.group in options.groups]
    show(judged(chosen, options.workers, options.effort))


if __name__ == "__main__":
    main()
