"""Target accuracy of every method, of ``auto`` and of SKADA's, on the rows adapted to and on unseen ones.

python -m benchmarks.adapt [--datasets NAME ...] [--groups NAME ...] [--workers N]
"""

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.common import print_table, run_all
from benchmarks.natural import NaturalShift, natural_shifts
from benchmarks.suite import GROUPS, Task, tasks
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.registry import METHODS, learner_class
from shiftgauge.workflows.adaptation.of_classes import fit_and_choose
from shiftgauge.workflows.adaptation.panel import ensemble
from shiftgauge.workflows.adaptation.split import Split
from shiftgauge.workflows.call import call

MAIN = GROUPS["features"] + GROUPS["tables"]
# SKADA's methods need dense rows and cost the cube of their width, so they get the commonest words only.
_SKADA_WORDS = 1000


def run_auto(task: Task | NaturalShift) -> dict[str, list[float]]:
    """The accuracies of ``auto`` and of its unadapted baseline. A natural shift sets no target rows aside."""
    halves = task.halves()
    source, *targets = task.load() if isinstance(task, Task) else (halves.source, halves.target)
    with warnings.catch_warnings(action="ignore"), call(True, None):
        study = read_study(source, targets[0][0], group=halves.group)
        panel, choice = fit_and_choose(Split.of(study, Settings("standard", 0, "auto")), "auto", None)
        classes, parts = study.schema.classes, [(encode_all(study.schema, X), y) for X, y in targets]
        models = {"auto": ensemble(choice.votes), "source_only": ensemble({panel.baseline: 1.0})}
        return {
            name: [100 * np.mean(classes[model(X).argmax(axis=1)] == y) for X, y in parts]
            for name, model in models.items()
        }


def run_methods(task: Task) -> dict[str, list[float]]:
    """Each named method's accuracies, fitted as ``adapt --method`` fits it."""
    source, (X, truth), (unseen, unseen_truth) = task.load()
    with warnings.catch_warnings(action="ignore"), call(True, None):
        study = read_study(source, X)
        split = Split.of(study, Settings("standard", 0, "auto"))
        names = [name for name in METHODS if name != "source_only"]
        learners = [split.settings.learner(learner_class(name), len(split.source), name, "None") for name in names]
        fitted = fit_all([(learner, split.problems[None]) for learner in learners])
        rows, classes = [study.target.X, encode_all(study.schema, unseen)], study.schema.classes
        answers = {name: [one.predict(part) for part in rows] for name, one in zip(names, fitted, strict=True)}
        answers |= _skada(split.source.X, split.source.y, rows)
    return {
        name: [100 * np.mean(classes[codes] == y) for codes, y in zip(pair, (truth, unseen_truth), strict=True)]
        for name, pair in answers.items()
    }


def _skada(X: Any, y: np.ndarray, targets: list[Any]) -> dict[str, list[np.ndarray]]:
    """SKADA's methods under logistic regression, on columns standardised over both domains."""
    import skada

    if sparse.issparse(X):
        common = np.argsort(-X.getnnz(axis=0) - targets[0].getnnz(axis=0))[:_SKADA_WORDS]
        X, *targets = (part[:, common].toarray() for part in (X, *targets))
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(np.vstack([X, targets[0]]))
    X, *targets = (scaler.transform(part).astype(float) for part in (X, *targets))
    adapters = {
        "SKADA CORAL": skada.CORALAdapter(),
        "SKADA subspace alignment": skada.SubspaceAlignmentAdapter(n_components=min(64, X.shape[1] // 2)),
        "SKADA reweighting": skada.DiscriminatorReweightAdapter(),
    }
    domain, answers = np.repeat([1, -2], [len(X), len(targets[0])]), {}
    for name, adapter in adapters.items():
        model = skada.make_da_pipeline(adapter, LogisticRegression(max_iter=200).set_fit_request(sample_weight=True))
        model.fit(np.vstack([X, targets[0]]), np.append(y, np.full(len(targets[0]), -1)), sample_domain=domain)
        answers[name] = [model.predict(part, sample_domain=np.full(len(part), -2)) for part in targets]
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+")
    parser.add_argument("--groups", nargs="+")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    chosen = tasks(options.datasets) + ([] if options.datasets else natural_shifts())
    chosen = [task for task in chosen if not options.groups or task.group in options.groups]
    auto = run_all("auto", {task.name: partial(run_auto, task) for task in chosen}, options.workers)
    compared = [task for task in chosen if task.dataset in MAIN and task.group != "controls"]
    others = run_all("methods", {task.name: partial(run_methods, task) for task in compared}, options.workers)
    scores = {task: auto[task.name] | others.get(task.name, {}) for task in chosen}
    for task in compared:
        scores[task]["oracle"] = max(pair for name, pair in scores[task].items() if "SKADA" not in name)

    datasets, rows = list(dict.fromkeys(task.dataset for task in compared)), []
    for method in scores[compared[0]] if compared else ():
        means = np.array([np.mean([scores[t][method] for t in compared if t.dataset == d], axis=0) for d in datasets])
        rows.append([method, *means[:, 0].tolist(), *means.mean(axis=0).tolist()])
    print_table(["Method", *datasets, "Mean", "Mean, unseen rows"], rows)

    gains = {task: each["auto"][0] - each["source_only"][0] for task, each in scores.items()}
    rows = []
    for group in dict.fromkeys(task.group for task in chosen):
        own = [task for task in chosen if task.group == group]
        means = {t.dataset: float(np.mean([gains[u] for u in own if u.dataset == t.dataset])) for t in own}
        worst = min(means, key=means.__getitem__)
        harmed = sum(gains[task] < -3 for task in own)
        rows.append([group, len(own), float(np.mean(list(means.values()))), f"{means[worst]:+.1f} ({worst})", harmed])
    print_table(["Group", "Tasks", "Mean gain", "Worst dataset", "Tasks that lose over 3"], rows)
    print_table(["Task", "`auto`"], [[t.name, scores[t]["auto"][0]] for t in compared if t.dataset == "digits"])


if __name__ == "__main__":
    main()
