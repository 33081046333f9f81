"""The estimates, their ranges and the verdict, each family judged with constants that were fitted without it.

python -m benchmarks.estimate [--groups NAME ...] [--effort fast] [--workers N]
"""

import argparse
import json
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from benchmarks.cases import FITTED, JUDGED, OWN, Case, all_tasks, collect
from benchmarks.common import RESULTS, print_table
from benchmarks.fit_constants import left_out
from benchmarks.users import LOGISTIC, TREES
from shiftgauge.belief import constants
from shiftgauge.belief.constants import Constants
from shiftgauge.belief.ranges import RECALLS, Outlook, estimate, recall_objections
from shiftgauge.belief.verdict import decide
from shiftgauge.belief.worlds import Signs, world_weights
from shiftgauge.metrics.classification import METRICS

TOLERANCE = 0.05
_TITLES = {"accuracy": "Accuracy", "f1": "F1", "roc_auc": "ROC AUC"}


def judge(case: Case, fitted: Constants) -> Case:
    """What ``assess`` would say of a case with these constants, beside the truth. Figures are in points."""
    arrays = {"support": {name: np.array(v) for name, v in case["signs"]["support"].items()}}
    weights = world_weights(Signs(**case["signs"] | arrays | {"lost": np.array(case["signs"]["lost"])}), fitted)
    found = {}
    for name, (source, *noise) in case["outlooks"].items():
        found[name] = Outlook(np.array(source), case["worlds"][name], *map(np.array, noise))
    metrics = {name: estimate(METRICS[name], found[name], weights, case["units"][0]) for name in case["truth"]}
    objections = [column for column, _, relied in case["faults"] if relied]
    objections += recall_objections(found[RECALLS], weights, np.arange(len(found[RECALLS].source)))
    row = {name: case[name] for name in ("task", "dataset", "group", "family", "fault", "model", "form")}
    row["verdict"] = decide(metrics["accuracy"], TOLERANCE, case["shift_p_value"], case["units"][1], objections)[0]
    row["drop"] = 100 * (metrics["accuracy"].source.value - case["truth"]["accuracy"])
    for name, truth in case["truth"].items():
        target = metrics[name].target
        guesses = {"ours": target.value, "source": metrics[name].source.value, "CBPE": case["CBPE"].get(name)}
        guesses |= {rival: case.get(rival) for rival in ("ATC", "COT") if name == "accuracy"}
        row |= {f"{name} {who}": np.nan if g is None else 100 * abs(g - truth) for who, g in guesses.items()}
        row[f"{name} value"] = target.value
        row[f"{name} held"] = 100.0 * (target.low <= truth <= target.high)
        row[f"{name} width"] = 100 * (target.high - target.low)
    return row


def judged(cases: Sequence[Case], fitted: Mapping[str, Constants]) -> pd.DataFrame:
    """A row for each case, with its family's constants, or else with those that ship."""
    cbpe = json.loads(path.read_text()) if (path := RESULTS / "cbpe.json").exists() else {}
    return pd.DataFrame(
        [judge(c | {"CBPE": cbpe.get(c.get("key"), {})}, fitted.get(c["family"], constants.FITTED)) for c in cases]
    )


def _means(rows: pd.DataFrame, columns: list[str], over: str) -> list[object]:
    """Errors are averaged within each family or dataset first. A range's figures are over all cases."""
    rows = rows.reindex(columns=[over, *columns])
    means = [rows[c].mean() if c.endswith(("held", "width")) else rows.groupby(over)[c].mean().mean() for c in columns]
    return ["" if np.isnan(mean) else float(mean) for mean in means]


def _verdicts(rows: pd.DataFrame) -> list[object]:
    kept, large = rows["verdict"].isin(["no_shift", "harmless"]), rows["drop"] > 10
    harmful, small = rows["verdict"] == "harmful", rows["drop"] < 2
    pairs = (rows["drop"] > 100 * TOLERANCE, kept), (kept, small), (kept, large), (harmful, large), (harmful, small)
    return [f"{(these & among).sum()} of {among.sum()}" for these, among in pairs]


def show(rows: pd.DataFrame) -> None:
    """Print the tables of docs/benchmarks.md."""
    natural = rows[rows["group"] == "natural"]
    forms = natural.groupby(["model", "form"], sort=False)
    columns = ["ours", "CBPE", "source", "held", "width"]
    print_table(
        ["Model", "Given as", "Metric", "Cases", "shiftgauge", "CBPE", "Source's value", "Range held, %", "Width"],
        [
            [*form, _TITLES[m], own[f"{m} ours"].count(), *_means(own, [f"{m} {c}" for c in columns], "family")]
            for form, own in forms
            for m in JUDGED
            if form[1] != "score column" and own[f"{m} ours"].count()
        ],
    )
    verdicts = ["Kept, and lost over 5", "Lost under 2, and kept", "Lost over 10, and kept"]
    verdicts += ["Lost over 10, and `harmful`", "Lost under 2, and `harmful`"]
    print_table(["Model", "Given as", *verdicts], [[*form, *_verdicts(own)] for form, own in forms])

    columns = [f"accuracy {c}" for c in ("ours", "CBPE", "ATC", "COT", "source", "held", "width")]
    header = ["Cases", "shiftgauge", "CBPE", "ATC", "COT", "Source's value", "Range held, %", "Width"]
    suite = rows[~rows["group"].isin(["natural", "planted"]) & (rows["form"] == FITTED)]
    ours, users = suite[suite["model"].isin(OWN)], suite[suite["model"].isin([TREES, LOGISTIC])]
    main = ours[ours["group"] != "controls"]
    for title, by, among in (
        ("Group, our models", "group", ours),
        ("Dataset", "dataset", main),
        ("Group, users' models", "group", users),
    ):
        groups = among.groupby(by, sort=False)
        print_table([title, *header], [[name, len(own), *_means(own, columns, "dataset")] for name, own in groups])
    print_table(["The suite", *verdicts], [["All its cases above", *_verdicts(suite)]])

    columns = [f"accuracy {c}" for c in ("ours", "source", "held")]
    faults = rows[rows["group"] == "planted"].groupby("fault", sort=False)
    print_table(
        ["Planted fault", "Cases", "shiftgauge", "Source's value", "Range held, %", *verdicts[2:4]],
        [[name, len(own), *_means(own, columns, "family"), *_verdicts(own)[2:4]] for name, own in faults],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", help="judge only these, with the constants that ship")
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    chosen = [task for task in all_tasks() if not options.groups or task.group in options.groups]
    fitted = {} if options.groups else left_out({task.family for task in chosen}, options.workers, options.effort)
    show(judged(collect(chosen, options.workers, options.effort), fitted))


if __name__ == "__main__":
    main()
