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
        record = {"against": "trees", "name": name, "shift": shift.name}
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
        record = {"against": "baseline", "name": name, "shift": shift.name}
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
            judge_gain(name, models[name], models["source_only"].predict(X))
        mine, seen = fit_user_regressor(TREES, halves), rng.permutation(len(y))[:25]
        for name, given in {
            "": {},
            ", with the mean": {"target_mean": y.mean()},
            ", with 25 labels": {"labels": pd.Series(y)[seen]},
        }.items():
            model = sg.adapt(halves.source, X, model=mine, task="regression", group=halves.group, quiet=True, **given)
            judge(f"auto from the user's model{name}", model, seen if "labels" in given else ())
            judge_gain(f"auto from the user's model{name}", model, mine.predict(X))
    return records


def _line(records: pd.DataFrame) -> dict[str, object]:
    """Each shift counts once, however many draws of labels it had."""
    own = records.groupby("shift")[["mae", "rmse", "held"]].mean()
    return {
        "MAE gain": 100 * (1 - own.mae.mean()),
        "RMSE gain": 100 * (1 - own.rmse.mean()),
        "Worst loss of MAE": 100 * (own.mae.max() - 1),
        "Shifts over 10% worse": int((own.mae > 1.1).sum()),
        "Coverage, %": 100 * own.held.mean(),
        "... on the worst shift": 100 * own.held.min(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    workers = parser.parse_args().workers
    found = run_all("regression_adapt", {s.name: partial(_run, s) for s in SHIFTS}, workers)
    table = pd.DataFrame([record for own in found.values() for record in own])
    trees, baseline = (
        {name: _line(own) for name, own in table[table["against"] == against].groupby("name", sort=False)}
        for against in ("trees", "baseline")
    )
    print_table(["Against LightGBM", *trees["auto"]], [[name, *own.values()] for name, own in trees.items()])
    shown = "MAE gain", "Worst loss of MAE", "Coverage, %"
    print_table(["Against its baseline", *shown], [[name, *map(own.get, shown)] for name, own in baseline.items()])


if __name__ == "__main__":
    main()
