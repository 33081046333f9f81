"""``adapt`` for a number against boosted trees, and how often its row intervals hold.

python -m benchmarks.regression.adapt --workers 2
"""

import argparse
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.left_out import without
from benchmarks.natural import NaturalShift
from benchmarks.regression.constants import SHIFTS
from benchmarks.suite import Sample, take
from benchmarks.users import TREES, fit_user_regressor
from shiftgauge.core.seeds import generator

_METHODS, _DRAWS = ("auto", "source_only", "importance_weighting", "coral", "dann"), {25: 4, 300: 1}


def _joined(*samples: Sample) -> Sample:
    return pd.concat([X for X, _ in samples], ignore_index=True), np.concatenate([y for _, y in samples])


def _run(shift: NaturalShift) -> list[dict[str, Any]]:
    """Every model learns from the whole source, and is judged on the target rows whose labels it has not seen."""
    halves, rng, records = shift.halves(), generator(0, "adapt", shift.name), []
    source, (X, y) = _joined(halves.training, halves.source), halves.target
    trees = fit_user_regressor(TREES, halves, source).predict(X)

    def judge(name: str, model: Any, seen: Any = ()) -> None:
        rows = np.setdiff1d(np.arange(len(y)), seen)
        ours, theirs = (model.predict(X) - y)[rows], (trees - y)[rows]
        record = {"name": name, "shift": shift.name, "family": shift.family}
        record |= {
            "mae": np.abs(ours).mean() / np.abs(theirs).mean(),
            "rmse": np.linalg.norm(ours) / np.linalg.norm(theirs),
        }
        if hasattr(model, "predict_interval"):
            low, high = model.predict_interval(X).T
            record["held"] = np.mean(((low <= y) & (y <= high))[rows])
        records.append(record)

    def judge_gain(name: str, model: sg.Model, before: np.ndarray) -> None:
        """Against its own baseline."""
        sizes, gain = [np.abs(each - y).mean() for each in (before, model.predict(X))], model.summary.gain
        held = float(gain.low <= sizes[0] - sizes[1] <= gain.high) if gain.low < gain.high else np.nan
        record = {"name": name, "shift": shift.name, "family": shift.family}
        records.append(record | {"mae": sizes[1] / sizes[0], "rmse": np.nan, "held": held})

    with without(shift.family, "regression"):
        adapt = partial(sg.adapt, source, X, task="regression", group=halves.group, quiet=True)
        models = {method: adapt(method=method) for method in _METHODS}
        models["auto, with the mean"] = adapt(target_mean=y.mean())
        for name, model in models.items():
            judge(name, model)
        for count in (count for count, draws in _DRAWS.items() for _ in range(draws)):
            labelled = take(halves.target, seen := rng.permutation(len(y))[:count])
            models[name := f"auto, with {count} labels"] = adapt(labelled_target=labelled)
            judge(name, models[name], seen)
            judge(
                f"trees refitted with {count} labels",
                fit_user_regressor(TREES, halves, _joined(source, labelled)),
                seen,
            )
        for name in ("auto", "auto, with the mean", "auto, with 25 labels"):
            judge_gain(
                f"{name}, over source_only; held is the gain's interval", models[name], models["source_only"].predict(X)
            )
        mine, seen = fit_user_regressor(TREES, halves), rng.permutation(len(y))[:25]
        for name, given in {
            "": {},
            ", with the mean": {"target_mean": y.mean()},
            ", with 25 labels": {"labels": pd.Series(y)[seen]},
        }.items():
            model = sg.adapt(halves.source, X, model=mine, task="regression", group=halves.group, quiet=True, **given)
            judge(f"from trees of half the source{name}", model, seen if "labels" in given else ())
            judge_gain(f"from trees of half the source{name}; held is the gain's interval", model, mine.predict(X))
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    workers = parser.parse_args().workers
    found = run_all("regression_adapt", {s.name: partial(_run, s) for s in SHIFTS}, workers)
    table, rows = pd.DataFrame([record for own in found.values() for record in own]), []
    for name, own in table.groupby("name", sort=False):
        own = own.groupby(["family", "shift"])[["mae", "rmse", "held"]].mean()
        gains = 1 - own.mae.mean(), 1 - own.mae.groupby("family").mean().mean(), 1 - own.rmse.mean(), own.mae.max() - 1
        rows.append(
            [
                name,
                *(100 * each for each in gains),
                int((own.mae > 1.1).sum()),
                100 * own.held.mean(),
                100 * own.held.min(),
            ]
        )
    print_table(["Model", "MAE gain", "by family", "RMSE gain", "Worst loss", "Over 10% worse", "Held", "Least"], rows)


if __name__ == "__main__":
    main()
