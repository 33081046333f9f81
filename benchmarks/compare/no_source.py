"""Without a source: choosing among many published models by 50 labels, and estimating the accuracy of one.

The regret is the points of accuracy by which the chosen model falls short of the best. Random labels choose the model
that gets most of them right, and share a tie.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import data_folder, print_table, run_all

_LABELS, _SHEETS, _RANDOM_SAMPLES = 50, 100, 2000


def _of_set(name: str) -> dict[str, Any]:
    table = pd.read_parquet(data_folder() / "predictions" / f"{name}.parquet")
    y, table = table["label"], table.drop(columns=["label", "query", "passage", "genre"], errors="ignore")
    right, rng = table.eq(y, axis=0), np.random.default_rng(0)
    accuracy = right.mean()
    regret, found = 100 * (accuracy.max() - accuracy), []
    with warnings.catch_warnings(action="ignore"):
        for seed in range(_SHEETS):
            options = {"predictions": list(table), "seed": seed, "quiet": True}
            before = sg.compare(None, table, **options)
            sheet = before.rows_to_label(_LABELS)
            after = before._with_labels(sheet.assign(true_label=y[sheet.index]))
            gains = [
                (each.low - 1e-6, accuracy[n] - accuracy.iloc[0], each.high + 1e-6) for n, each in after.gains.items()
            ]
            model = table.columns[seed % table.shape[1]]
            options = {"prediction": model, "classes": sorted(set(y)), "seed": seed, "quiet": True}
            sheet = sg.assess(None, table[[model]], **options).rows_to_label(_LABELS)
            one = sg.assess(
                None, table[[model]], labels=sheet.assign(true_label=y[sheet.index]), **options
            ).target_accuracy
            holds = (
                np.mean([low <= true <= high for low, true, high in gains[1:]]),
                one.low <= accuracy[model] <= one.high,
            )
            found.append(
                [regret[before.best], regret[after.best], *holds, abs(one.value - accuracy[model]), one.high - one.low]
            )
    scores = [right.iloc[rng.permutation(len(y))[:_LABELS]].sum() for _ in range(_RANDOM_SAMPLES)]
    at_random = np.mean([regret[each == each.max()].mean() for each in scores])
    plain = np.mean([(each / _LABELS - accuracy).abs().mean() for each in scores])
    return {"models": table.shape[1], "ours": np.mean(found, axis=0), "random": at_random, "plain": plain}


def report(workers: int) -> None:
    """Each set's mean over 100 sheets."""
    names = sorted(each.stem for each in (data_folder() / "predictions").glob("*.parquet"))
    found = run_all("compare/no source", {name: partial(_of_set, name) for name in names}, workers)
    figures = {name: [*own["ours"][:2], own["random"]] for name, own in found.items()}
    figures["Mean"] = np.mean(list(figures.values()), axis=0).tolist()
    rows = [
        [name, found.get(name, {}).get("models", ""), *(f"{x:.2f}" for x in (*own, own[1] / own[2]))]
        for name, own in figures.items()
    ]
    print_table(["Set", "Models", "No labels", "50 drawn", "50 random", "Ratio"], rows)
    gains, holds, error, width = 100 * np.mean([own["ours"][2:] for own in found.values()], axis=0)
    plain = 100 * np.mean([own["plain"] for own in found.values()])
    header = ["Gains' coverage, %", "Error of `assess` with 50 labels", "... of those alone", "Coverage, %", "Width"]
    print_table(header, [[gains, error, plain, holds, width]])
