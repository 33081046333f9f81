"""Choosing among the methods without target labels: the regret of the PHD scorer, and of each of SKADA's.

python -m benchmarks.scorers [--datasets NAME ...] [--workers N]

Every method is fitted once to 70% of the source and to the target, and every scorer then chooses among the same fits.
Those that need source labels get the other 30%. Regret is the best fit's target accuracy less the chosen one's.
"""

import argparse
import sys
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import shiftgauge as sg
from benchmarks.common import print_table, run_all
from benchmarks.learners import pairs
from shiftgauge.core.seeds import generator
from shiftgauge.data.intake import read_study
from shiftgauge.methods.registry import METHODS, learner_class

DATASETS = ["surf", "gas", "heart", "wine", "pacs_resnet"]
_ROWS, _STEPS, _FITTED = 800, 150, 0.7


def _posed(dataset: str, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A pair as SKADA needs it: numbers without gaps, on the source's scale, and classes from 0."""
    source, (X, truth) = pairs(dataset)[number]
    study, rng = read_study(source, X), generator(0, "scorers", dataset, number)
    ours, theirs = (rng.permutation(len(each))[:_ROWS] for each in (study.sources[0], study.target))
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(study.sources[0].X)
    codes = {label: code for code, label in enumerate(study.schema.classes.tolist())}
    known = np.array([codes.get(label, -1) for label in truth[theirs].tolist()])
    source_rows, target_rows = scaler.transform(study.sources[0].X[ours]), scaler.transform(study.target.X[theirs])
    return source_rows, study.sources[0].y[ours], target_rows, known


def run_task(dataset: str, number: int) -> dict[str, list[float]]:
    """Each method's true accuracy, and its score by each scorer. One that fails gives the least score."""
    import skada
    from skada import metrics

    X, y, target, truth = _posed(dataset, number)
    cut, masked = int(_FITTED * len(y)), np.full(len(target), -1)

    def packed(rows: slice) -> dict[str, Any]:
        domain = np.repeat([1, -2], [len(y[rows]), len(target)])
        return {"X": np.vstack([X[rows], target]), "y": np.append(y[rows], masked), "sample_domain": domain}

    scorers = {
        "Importance weighting": metrics.ImportanceWeightedScorer(),
        "Deep embedded validation": metrics.DeepEmbeddedValidation(random_state=0),
        "Prediction entropy": metrics.PredictionEntropyScorer(),
        "Soft neighbourhood density": metrics.SoftNeighborhoodDensity(),
        "MixVal": metrics.MixValScorer(random_state=0),
        "MaNo": metrics.MaNoScorer(),
        "Circular validation": metrics.CircularValidation(),
    }
    phd = sg.phd_scorer((X[:cut], y[:cut]), target, quiet=True)
    scores: dict[str, list[float]] = {name: [] for name in ("truth", "PHD", "Source accuracy", *scorers)}
    for name in METHODS:
        method = learner_class(name)()
        method.set_params(**{"steps": _STEPS} if "steps" in method.get_params() else {})
        fitted = skada.make_da_pipeline(method, mask_target_labels=False).fit(**packed(slice(cut)))
        scores["truth"].append(100 * np.mean(fitted.predict(target) == truth))
        scores["PHD"].append(phd(fitted))
        on_source = fitted.predict(X[cut:], sample_domain=np.ones(len(y) - cut, int), allow_source=True)
        scores["Source accuracy"].append(np.mean(on_source == y[cut:]))
        for title, scorer in scorers.items():
            held = packed(slice(cut, None))
            try:
                scores[title].append(float(scorer(fitted, held["X"], held["y"], sample_domain=held["sample_domain"])))
            except (ValueError, AttributeError, TypeError) as error:
                print(f"{title} failed for {name} on {dataset} {number}: {error!r:.200}", file=sys.stderr)
                scores[title].append(np.nan)
    return scores


def _quietly(dataset: str, number: int) -> dict[str, list[float]]:
    with warnings.catch_warnings(action="ignore"):
        return run_task(dataset, number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", default=DATASETS)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    jobs = {f"{d} {n}": partial(_quietly, d, n) for d in options.datasets for n in range(len(pairs(d)))}
    results = run_all("scorers", jobs, options.workers)
    regrets: dict[str, dict[str, float]] = {}
    for key, scores in results.items():
        truth = np.array(scores.pop("truth"))
        chosen = {name: truth[np.nan_to_num(own, nan=-np.inf).argmax()] for name, own in scores.items()}
        chosen |= {
            "At random": truth.mean(),
            **{f"Always `{m}`": truth[METHODS.index(m)] for m in ("self_training", "hda")},
        }
        for name, accuracy in chosen.items():
            regrets.setdefault(name, {})[key] = float(truth.max() - accuracy)
    rows = []
    for name, own in regrets.items():
        means = [float(np.mean([r for key, r in own.items() if key.split()[0] == d])) for d in options.datasets]
        failed = sum(int(np.isnan(scores.get(name, [])).sum()) for scores in results.values())
        rows.append([name, *means, float(np.mean(means)), max(own.values()), failed])
    print_table(
        ["Chosen by", *options.datasets, "Mean", "Worst task", "Scores that failed"],
        sorted(rows, key=lambda row: row[-3]),
    )


if __name__ == "__main__":
    main()
