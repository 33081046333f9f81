"""Target accuracy of every method, of ``auto`` and of SKADA's, on the rows adapted to and on unseen ones.

python -m benchmarks.methods [--datasets NAME ...] [--workers N]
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

from benchmarks.adapt import SUITE, run_auto, run_left_out
from benchmarks.common import print_table, run_all
from benchmarks.suite import Task, tasks
from shiftgauge.adaptation.classification.interpolation import CAUTION
from shiftgauge.belief.comparison import Comparison
from shiftgauge.belief.reference import fit_reference
from shiftgauge.data.encode.stream import encode_all
from shiftgauge.data.intake import read_study
from shiftgauge.methods.effort import Settings
from shiftgauge.methods.fitting import fit_all
from shiftgauge.methods.registry import METHODS, learner_class
from shiftgauge.workflows.call import call

# SKADA's methods need dense rows and cost the cube of their width, so they get the commonest words only.
_SKADA_WORDS = 1000


def run_methods(task: Task) -> dict[str, list[float]]:
    """Each named method's accuracies, fitted as ``adapt --method`` fits it."""
    source, (X, truth), (unseen, unseen_truth) = task.load()
    with warnings.catch_warnings(action="ignore"), call(True, None):
        study, settings = read_study(source, X), Settings("standard", 0, "auto")
        problem = Comparison.of(fit_reference(study.schema, study.sources, settings), study.target).problem
        names = [name for name in METHODS if name != "source_only"]
        learners = [settings.learner(learner_class(name), len(problem.y), name, "None") for name in names]
        fitted = fit_all([(learner, problem) for learner in learners])
        rows, classes = [study.target.X, encode_all(study.schema, unseen)], study.schema.classes
        answers = {name: [one.predict(part) for part in rows] for name, one in zip(names, fitted, strict=True)}
        answers |= _skada(problem.X, problem.y, rows)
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
    parser.add_argument("--datasets", nargs="+", default=SUITE)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    chosen = [task for task in tasks(options.datasets) if task.group != "controls"]
    auto = run_left_out("auto", chosen, run_auto, options.workers)
    others = run_all("methods", {task.name: partial(run_methods, task) for task in chosen}, options.workers)
    scores = {}
    for task in chosen:
        own = {"auto": auto[task.name][str(CAUTION)], "source_only": auto[task.name]["baseline"], **others[task.name]}
        scores[task] = own | {"oracle": max(pair for name, pair in own.items() if "SKADA" not in name)}
    rows = []
    for method in scores[chosen[0]]:
        means = np.array([np.mean([scores[t][method] for t in chosen if t.dataset == d], 0) for d in options.datasets])
        rows.append([method, *means[:, 0].tolist(), *means.mean(axis=0).tolist()])
    print_table(["Method", *options.datasets, "Mean", "Mean, unseen rows"], rows)


if __name__ == "__main__":
    main()
