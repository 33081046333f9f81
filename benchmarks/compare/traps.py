"""Two ways in which the source misleads a comparison. The models are boosted trees, given by their outputs.

A fault strikes the column that the first model relies on most, which the second was trained without. Or the second was
trained on the source too, and so looks better there than it is.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.compare.candidates import Shift, shifts
from benchmarks.feed_faults import FAULTS
from benchmarks.left_out import without
from benchmarks.users import TREES, fit_user_model, fit_user_regressor
from shiftgauge.core.seeds import generator

_FAULTS_A_SHIFT = 3


def _of_shift(shift: Shift) -> list[dict[str, Any]]:
    halves, rng, is_number = shift.halves(), generator(0, shift.name), shift.kind == "regression"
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
        return {
            "trap": trap,
            "true": true,
            "source": on_source,
            "gain": found.gains["other"].value / unit,
            "verdict": found.verdict,
        }

    features = source.columns.drop(halves.group or [])
    order = rng.permutation(len(source))
    column = max(features, key=lambda name: error(first, source.assign(**{name: source[name].array[order]}), source_y))
    both = pd.concat([X, source]), np.append(y, source_y)
    with without(shift.family, shift.kind):
        cases = [compared(fit(replace(halves, training=both)), target, "Trained on the source")]
        if len(features) > 1:
            other = fit(replace(halves, training=(X.drop(columns=column), y)))
            changes = (
                (title, FAULTS[title][0](target[features], column, rng)) for title in rng.permutation(list(FAULTS))
            )
            planted = [(title, each) for title, each in changes if each and list(each) == [column]][:_FAULTS_A_SHIFT]
            cases += [compared(other, target.assign(**each), title) for title, each in planted]
    return cases


def report(workers: int) -> None:
    """Without labels."""
    every = [*shifts("classification"), *shifts("regression")]
    results = run_all("compare/traps", {f"{s.kind} {s.name}": partial(_of_shift, s) for s in every}, workers)
    frame = pd.DataFrame([case for own in results.values() for case in own])
    seen, faults = frame[frame["trap"] == "Trained on the source"], frame[frame["trap"].isin(FAULTS)]
    groups = {
        "Better at all": faults["true"] > 0,
        "... by over 1": faults["true"] > 0.01,
        "... by over 5": faults["true"] > 0.05,
    }
    groups["Worse by over 1"] = faults["true"] < -0.01
    rows = [
        [
            name,
            int(own.sum()),
            *(
                f"{100 * each[own].mean():.0f}"
                for each in (faults["gain"] > 0, faults["verdict"] == "better", faults["source"] > 0)
            ),
        ]
        for name, own in groups.items()
    ]
    print_table(
        ["With a fault, the other model is truly", "Cases", "Chosen", "Called `better`", "Chosen by the source"], rows
    )
    missed = faults[groups["... by over 1"] & (faults["gain"] <= 0)]
    print(f"Missed, of those better by over 1: {missed['trap'].value_counts().to_dict()}")
    errors = [100 * (seen[each] - seen["true"]).mean() for each in ("gain", "source")]
    falsely = ((seen["verdict"] == "better") & (seen["true"] <= 0)).sum()
    print("A model that was trained on the source is overrated by {:.1f}, and by the source by {:.1f}.".format(*errors))
    print(f"Of {(seen['true'] <= 0).sum()} such that are no better, {falsely} are called better.")
