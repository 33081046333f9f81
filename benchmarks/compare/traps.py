"""Two ways in which the source misleads a comparison. The models are boosted trees, given by their outputs.

A fault strikes the column that the first model relies on most, which the second was trained without. Or the second was
trained on the source too, and so looks better there than it is. A fault's target is the shift's own, or more of the
source's population.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.compare.candidates import Shift, shifts
from benchmarks.feed_faults import FAULTS, Feed
from benchmarks.left_out import without
from benchmarks.users import TREES, fit_user_model, fit_user_regressor
from shiftgauge.core.seeds import generator

_FAULTS_A_SHIFT, _LABELS = 2, 25


def _of_shift(shift: Shift, shifted: bool) -> list[dict[str, Any]]:
    halves, rng, is_number = Feed(shift, shifted).halves(), generator(0, shift.name), shift.kind == "regression"
    fit = partial(fit_user_regressor if is_number else fit_user_model, TREES)
    (X, y), (source, source_y), (target, truth) = halves.training, halves.source, halves.target
    source, target, first = source.reset_index(drop=True), target.reset_index(drop=True), fit(halves)

    def error(model: Any, rows: pd.DataFrame, y: np.ndarray) -> float:
        return float(np.mean(np.abs(model.predict(rows) - y) if is_number else model.predict(rows) != y))

    def compared(other: Any, rows: pd.DataFrame, trap: str) -> dict[str, Any]:
        models, unit = {"first": first, "other": other}, error(first, source, source_y) if is_number else 1
        sides, scores = [source.assign(y=source_y), rows.copy()], {}
        for side, features in zip(sides, (source, rows), strict=True):
            for name, model in models.items():
                side[name] = model.predict(features)
                if not is_number and len(model.classes_) == 2:
                    side[scores.setdefault(name, f"{name} score")] = model.predict_proba(features)[:, 1]
        found = sg.compare(
            *sides, label="y", predictions=list(models), scores=scores, group=halves.group, task=shift.kind, quiet=True
        )
        true, on_source = (
            (error(first, *each) - error(other, *each)) / unit for each in ((rows, truth), (source, source_y))
        )
        case = {"trap": trap, "shifted": shifted, "true": true, "source": on_source, "verdict": found.verdict}
        case["gain"] = case["labelled"] = found.gains["other"].value / unit
        if found.phd["other"]:
            sheet = found.rows_to_label(_LABELS)
            after = found._with_labels(sheet.assign(true_label=truth[sheet.index]))
            case["labelled"] = after.gains["other"].value / unit
        return case

    features = source.columns.drop(halves.group or [])
    order = rng.permutation(len(source))
    column = max(features, key=lambda name: error(first, source.assign(**{name: source[name].array[order]}), source_y))
    both = pd.concat([X, source]), np.append(y, source_y)
    with without(shift.family, shift.kind):
        cases = [compared(fit(replace(halves, training=both)), target, "Trained on the source")] if shifted else []
        if len(features) > 1:
            other = fit(replace(halves, training=(X.drop(columns=column), y)))
            changes = (
                (title, FAULTS[title][0](target[features], column, rng)) for title in rng.permutation(list(FAULTS))
            )
            planted = [(title, each) for title, each in changes if each and list(each) == [column]][:_FAULTS_A_SHIFT]
            cases += [compared(other, target.assign(**each), title) for title, each in planted]
    return cases


def report(workers: int) -> None:
    """The errors are in points, or in percent of an MAE."""
    every = [*shifts("classification"), *shifts("regression")]
    jobs = {f"{s.kind} {s.name} {own}": partial(_of_shift, s, own) for own in (False, True) for s in every}
    frame = pd.DataFrame([case for own in run_all("compare/traps", jobs, workers).values() for case in own])
    seen, rows = frame[frame["trap"] == "Trained on the source"], []
    for shifted, faults in frame[frame["trap"].isin(FAULTS)].groupby("shifted"):
        groups = {
            "Better": faults["true"] > 0,
            "... by over a point": faults["true"] > 0.01,
            "... and not by a stale join": (faults["true"] > 0.01) & (faults["trap"] != "Detached"),
            "Worse by over a point": faults["true"] < -0.01,
        }
        chosen = faults["gain"] > 0, faults["verdict"] == "better", faults["labelled"] > 0, faults["source"] > 0
        for name, own in groups.items():
            shares = (f"{100 * each[own].mean():.0f}" for each in chosen)
            rows.append(["A real shift" if shifted else "No other shift", name, int(own.sum()), *shares])
    header = ["Beside the fault", "The other is truly", "Cases", "Chosen", "Called `better`", "Chosen with 25 labels"]
    print_table([*header, "Chosen by the source"], rows)
    errors = [100 * (seen[each] - seen["true"]).mean() for each in ("gain", "labelled", "source")]
    print(f"A model that was trained on the source too is overrated by {errors[0]:.1f} without labels,")
    print(f"by {errors[1]:.1f} with 25, and by {errors[2]:.1f} on the source.")
    falsely = ((seen["verdict"] == "better") & (seen["true"] <= 0)).sum()
    print(f"Of {(seen['true'] <= 0).sum()} such that are no better, {falsely} are called `better`.")
