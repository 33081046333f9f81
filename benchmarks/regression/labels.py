"""Audits and monitors of a number on the natural shifts' rows: how often intervals hold, and when alerts come.

python -m benchmarks.regression.labels --workers 2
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
from benchmarks.regression.estimate import METRICS
from benchmarks.users import TREES, fit_user_regressor
from shiftgauge.core.seeds import generator

_BUDGETS, _SHEETS = (50, 200), 10
_WINDOWS, _ROWS, _STREAMS = 20, 300, 3


def _audits(shift: NaturalShift) -> list[dict[str, Any]]:
    """The bound is the largest error that the target really has."""
    halves, records = shift.halves(), []
    model, (X, y) = fit_user_regressor(TREES, halves), halves.target
    true = {name: metric(y, model.predict(X)) for name, metric in METRICS.items()}
    for seed in range(_SHEETS):
        with without(shift.family, "regression"):
            result = sg.assess(halves.source, X, model=model, group=halves.group, seed=seed, effort="fast", quiet=True)
        for budget in _BUDGETS:
            sheet = result.rows_to_label(budget)
            for bound in (None, float(np.abs(model.predict(X) - y).max()) * 1.0001):
                found = sg.audit(sheet.assign(true_label=y[sheet.index]), max_error=bound).metrics
                record = {"audit": f"{budget} labels{', bounded' * bool(bound)}"}
                record["width"] = (found["mae"].high - found["mae"].low) / true["mae"]
                records.append(record | {name: each.low <= true[name] <= each.high for name, each in found.items()})
    return records


def _streams(shift: NaturalShift) -> list[dict[str, Any]]:
    """Rows are drawn anew from each side's, so they are independent. Half of the streams turn to the target midway."""
    halves, records = shift.halves(), []
    model = fit_user_regressor(TREES, halves)
    before, after = (
        X.drop(columns=halves.group or []).assign(y=y, said=model.predict(X)) for X, y in (halves.source, halves.target)
    )
    rise = (after.said - after.y).abs().mean() / (before.said - before.y).abs().mean() - 1
    for number in range(2 * _STREAMS):
        rng, turns = generator(number, "streams", shift.name), number >= _STREAMS
        draw = partial(pd.DataFrame.sample, n=_WINDOWS * _ROWS // 2, replace=True, random_state=rng, ignore_index=True)
        log = pd.concat([draw(before), draw(after if turns else before)], ignore_index=True)
        with without(shift.family, "regression"):
            options: dict[str, Any] = {"label": "y", "prediction": "said", "every": _ROWS, "label_delay": 2}
            history = sg.monitor(draw(before), log, labels=log.y, **options, quiet=True)
        alerts = [each.alert_window for each in history.incidents if each.kind == "harmful"]
        frame = history.to_frame().query("metric == 'mae'").assign(last=lambda own: own.realised.shift(2))[2:]
        records.append(
            {
                "stream": "Steady" if not turns else "MAE rises by over 20%" if rise > 0.2 else "Other shifts",
                "alerts": bool(alerts),
                "soon": any(0 <= each - _WINDOWS // 2 < 2 for each in alerts),
                "error": (frame.forecast / frame.realised - 1).abs().mean(),
                "last": (frame["last"] / frame.realised - 1).abs().mean(),
                "held": frame.realised.between(frame.forecast_low, frame.forecast_high).mean(),
            }
        )
    return records


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=1)
    workers = parser.parse_args().workers
    audits = "Labels", "Runs", "Width of the MAE's interval", "It holds", "The RMSE's holds", "R2's", "The bias's"
    streams = "Stream", "Runs", "Alerts", "Within two windows", "Forecast's error", "Last labelled window's", "Coverage"
    for key, job, header in (("audit", _audits, audits), ("stream", _streams, streams)):
        found = run_all(f"regression_{key}", {s.name: partial(job, s) for s in SHIFTS}, workers)
        groups = pd.DataFrame([record for own in found.values() for record in own]).groupby(key, sort=False)
        table = pd.concat([groups.size().rename("runs"), 100 * groups.mean()], axis=1)
        print_table(header, table.itertuples())


if __name__ == "__main__":
    main()
