"""What ``auto`` gains and loses: without evidence, with 25 labels, for F1, and from a user's model.

python -m benchmarks.adapt [--parts auto labels f1 users third_party] [--groups NAME ...] [--datasets NAME ...]
"""

import argparse
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import shiftgauge as sg
from benchmarks.cases import compared, quietly
from benchmarks.common import print_table, run_all
from benchmarks.deployments import Deployment, deployments
from benchmarks.left_out import without
from benchmarks.natural import NaturalShift, SplitAtMedian, natural_shifts
from benchmarks.pretrained import MODELS, Pretrained, pretrained
from benchmarks.suite import GROUPS, Sample, Task, tasks
from benchmarks.users import LOGISTIC, TREES, fit_user_model
from shiftgauge.adaptation.classification.candidates import Candidates
from shiftgauge.adaptation.classification.decision_rule import DecisionRule
from shiftgauge.adaptation.classification.interpolation import CAUTION
from shiftgauge.adaptation.classification.selection import select
from shiftgauge.core.seeds import generator
from shiftgauge.data.domain import LabelledDomain
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.methods.registry import learner_class
from shiftgauge.metrics.classification import METRICS
from shiftgauge.metrics.counts import AveragedClasses
from shiftgauge.tasks.classification.scorer import ClassScorer

SUITE = [name for name in GROUPS["features"] + GROUPS["tables"] if name != "digits"]
CAUTIONS, LABELS = (1, 2, 3, 4, 6, 8), 25
AnyTask = Task | NaturalShift | Deployment | Pretrained
Scores = dict[str, Any]


def run_left_out(name: str, among: Sequence[AnyTask], job: Callable[..., Scores], workers: int) -> dict[str, Scores]:
    """Each task's scores, where the belief has the constants that were fitted without its family."""
    return run_all(name, {task.name: partial(_left_out, job, task) for task in among}, workers)


def _left_out(job: Callable[..., Scores], task: AnyTask) -> Scores:
    with without(task.family):
        return job(task)


def _loaded(task: AnyTask) -> tuple[Sample, list[Sample], str | None]:
    """The source, the target rows to adapt to with any that are set aside, and the group column."""
    if isinstance(task, Task):
        source, *targets = task.load()
        return source, targets, None
    halves = task.halves()
    return halves.source, [halves.target], halves.group


def run_auto(task: AnyTask, labels: int = 0) -> Scores:
    """The accuracies of the baseline, and of ``auto`` under each caution. Labelled rows are not scored."""
    source, targets, group = _loaded(task)
    (X, truth), rng = targets[0], generator(0, task.name, "labels")
    known = rng.permutation(len(truth))[:labels]
    known = known[np.isin(truth[known], source[1])]  # As ``labels=`` does, for a class that the source lacks.
    with quietly():
        comparison = compared(source, X, group)
        reference, target, labelled = comparison.reference, comparison.whole, None
        schema, classes = reference.schema, reference.schema.classes
        if labels:
            labelled = LabelledDomain(**vars(target.take(known)), y=class_codes(classes, truth[known]))
        averaged = AveragedClasses.among(reference.source.y, reference.source.y, None, len(classes))
        rule = DecisionRule(ClassScorer([METRICS["accuracy"]], None, classes=classes, averaged=averaged, costs=None))
        candidates = Candidates(comparison, labelled)
        auto = select(candidates, rule, None, None)
        rest = np.setdiff1d(np.arange(len(truth)), known)
        parts = [(target.X[rest], truth[rest]), *((encode_all(schema, X), y) for X, y in targets[1:])]

        def accuracies(model: Callable[[Any], np.ndarray]) -> list[float]:
            return [100 * np.mean(classes[model(X).argmax(axis=1)] == y) for X, y in parts]

        found = {str(c): accuracies(auto.model(auto.along(auto.interpolation.best(c)))) for c in CAUTIONS}
        found["hindsight"] = max(accuracies(each.predictor) for each in candidates.unadapted.values())
        y = reference.held.y
        best = max(candidates.plain.votes, key=lambda each: each.on_source[np.arange(len(y)), y].sum())
        found["one learner"] = accuracies(best.predictor)
        if labels:
            found["refitted"] = accuracies(candidates.fit("refitted", learner_class(best.name)).predictor)
        gain = auto.gain(auto.decide(None).move)
        return found | {"baseline": accuracies(candidates.plain), "range": [100 * gain.low, 100 * gain.high]}


def run_f1(task: AnyTask) -> Scores:
    """The rarer class's F1, or its mean over many classes."""
    source, ((X, truth), *_), group = _loaded(task)
    classes, counts = np.unique(source[1], return_counts=True)
    positive = classes[counts.argmin()] if len(classes) == 2 else None
    how = {"average": "macro"} if positive is None else {"pos_label": positive}
    with warnings.catch_warnings(action="ignore"):
        fit = partial(sg.adapt, source, X, group=group, positive=positive, quiet=True)
        models = {"likeliest": fit(method="source_only"), "baseline": fit(method="source_only", metric="f1")}
        models[str(CAUTION)] = auto = fit(metric="f1")
        found = {name: [100 * f1_score(truth, model.predict(X), **how)] for name, model in models.items()}
    return found | {"range": [100 * auto.summary.gain.low, 100 * auto.summary.gain.high]}


def run_users(task: AnyTask, kind: str) -> Scores:
    """From a model that was fitted to the other half of the source."""
    halves = task.halves()
    (X, truth), model = halves.target, fit_user_model(kind, halves)
    with warnings.catch_warnings(action="ignore"):
        adapted = sg.adapt(halves.source, X, model=model, group=halves.group, quiet=True)
        found = {"baseline": model.predict(X), str(CAUTION): adapted.predict(X)}
    return _against(truth, found, adapted)


def run_third_party(task: Pretrained, number: int) -> Scores:
    """From the score columns of one of the dataset's models."""
    (source, y), (target, truth) = task.sides(MODELS[task.dataset][number])
    scores = list(source)[1:]
    with warnings.catch_warnings(action="ignore"):
        adapted = sg.adapt(source.assign(y=y), target, label="y", score=scores, quiet=True)
        found = {
            "baseline": np.unique(y)[target[scores].to_numpy().argmax(axis=1)],
            str(CAUTION): adapted.predict(target),
        }
    return _against(truth, found, adapted)


def _against(truth: np.ndarray, predicted: dict[str, np.ndarray], adapted: sg.Model) -> Scores:
    gain = adapted.summary.gain
    accuracies = {name: [100 * np.mean(each == truth)] for name, each in predicted.items()}
    return accuracies | {"range": [100 * gain.low, 100 * gain.high]}


def gains(chosen: Sequence[AnyTask], scores: dict[str, Scores]) -> pd.DataFrame:
    """A row for each task, with each column's gain over the baseline."""
    rows = []
    for task in chosen:
        own, main = dict(scores[task.name]), task.group in ("features", "tables")
        (low, high), before = own.pop("range"), own.pop("baseline")[0]
        row = {name: each[0] - before for name, each in own.items()}
        row["held"] = 100.0 * (low - 1e-9 <= row[str(CAUTION)] <= high + 1e-9) if low < high else np.nan
        group = task.group if not main else "the suite" if task.dataset in SUITE else task.dataset
        over = task.dataset if isinstance(task, Task) else task.family
        rows.append(row | {"task": task.name, "group": group, "family": task.family, "over": over, "before": before})
    return pd.DataFrame(rows)


def chosen_without(rows: pd.DataFrame) -> pd.Series:
    """Each family's gains under the least caution that keeps the other families safe, or else under the most."""

    def safe(others: pd.DataFrame, own: pd.Series) -> bool:
        return own.min() >= -10 and np.mean(own < -3) <= 0.03 and own.groupby(others["family"]).mean().min() >= -1

    found = pd.Series(0.0, rows.index)
    for family in rows["family"].unique():
        others = rows[(rows["family"] != family) & ~rows["group"].isin(["controls", SplitAtMedian.group])]
        caution = next((c for c in CAUTIONS if len(others) and safe(others, others[str(c)])), CAUTIONS[-1])
        found[rows["family"] == family] = rows[str(caution)]
    return found


def _figures(rows: pd.DataFrame, gain: pd.Series) -> list[object]:
    """Gains are averaged within each dataset, or each family of natural shifts, first."""
    families = gain.groupby(rows["family"]).mean()
    worst = f"{families.min():+.1f} ({families.idxmin()})"
    return [float(gain.groupby(rows["over"]).mean().mean()), worst, int((gain < -3).sum()), f"{gain.min():+.1f}"]


def show(rows: pd.DataFrame, beside: Sequence[str] = (), title: str = "Group") -> None:
    """A line for each group of tasks. ``beside`` names more columns to give the mean of."""
    lines = []
    for name, own in rows.groupby("group", sort=False):
        before, *more = (float(own[each].groupby(own["over"]).mean().mean()) for each in ("before", *beside))
        held = f"{(own['held'] > 0).sum()} of {own['held'].count()}"
        lines.append([name, len(own), before, *_figures(own, own[str(CAUTION)]), held, *more])
    print_table([title, "Tasks", "Baseline", *_HEADER, "Covered", *map(str.capitalize, beside)], lines)


def show_cautions(rows: pd.DataFrame) -> None:
    """Every task that the caution was chosen on, under each value."""
    rows = rows[~rows["group"].isin(["controls", SplitAtMedian.group])]
    lines = []
    found = {str(c): rows[str(c)] for c in CAUTIONS} | {"Chosen without the family": chosen_without(rows)}
    found["... against the one best learner"] = found["Chosen without the family"] - rows["one learner"]
    for name, gain in found.items():
        means = [
            _figures(own := rows[rows["group"] == group], gain[own.index])[0] for group in ("the suite", "natural")
        ]
        lines.append([name, *means, *_figures(rows, gain)[1:]])
    print_table([f"Caution, on {len(rows)} tasks", "The suite", "Natural", *_HEADER[1:]], lines)


_HEADER = ["Mean gain", "Worst family", "Lose over 3", "Worst task"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["auto", "labels", "f1", "users", "third_party"])
    parser.add_argument("--groups", nargs="+")
    parser.add_argument("--datasets", nargs="+")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    unseen = [SplitAtMedian(each.dataset, each.number, each.kind) for each in natural_shifts("regression")]
    chosen = tasks(options.datasets) + ([] if options.datasets else [*natural_shifts(), *unseen])
    chosen = [task for task in chosen if not options.groups or task.group in options.groups]
    natural = [task for task in chosen if isinstance(task, NaturalShift)]
    deployed, scored = (
        [task for task in each if not options.datasets and task.group in (options.groups or [task.group])]
        for each in (deployments(), pretrained())
    )

    def run(name: str, among: Sequence[AnyTask], job: Callable[..., Scores], **more: Any) -> pd.DataFrame:
        return gains(among, run_left_out(name, among, partial(job, **more), options.workers))

    if "auto" in options.parts:
        show(rows := run("auto", chosen, run_auto), ["hindsight"])
        if {"the suite", "natural"} <= set(rows["group"]):
            show_cautions(rows)
        print_table(["Loses over 3", "Gain"], rows.loc[rows[str(CAUTION)] < -3, ["task", str(CAUTION)]].to_numpy())
    if "labels" in options.parts:
        among = [task for task in chosen if task.group != "controls" and task.dataset != "digits"]
        show(run("auto_labels", among, run_auto, labels=LABELS), ["refitted"])
    if "f1" in options.parts and natural:
        show(run("auto_f1", natural, run_f1), ["likeliest"])
    if "users" in options.parts:
        among = [*deployed, *natural, *(task for task in chosen if task.group == "tables" or task.dataset == "gas")]
        for kind in (TREES, LOGISTIC):
            rows = run(f"auto_from_{kind}", [task for task in among if task.group != "controls"], run_users, kind=kind)
            show(rows, title=f"From {kind}")
    if "third_party" in options.parts and scored:
        parts = [
            run(
                f"auto_from_model_{n}",
                [task for task in scored if len(MODELS[task.dataset]) > n],
                run_third_party,
                number=n,
            )
            for n in range(2)
        ]
        show(pd.concat(parts, ignore_index=True))


if __name__ == "__main__":
    main()
