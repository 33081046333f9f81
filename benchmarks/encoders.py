"""Adaptation and accuracy estimates on frozen encoders' features, for every ordered pair of domains.

python -m benchmarks.encoders [--datasets office31 pacs] [--rows N] [--workers N] [--features-only]
"""

import argparse
import re
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.common import RESULTS, data_folder, print_table, run_all
from shiftgauge.core.outputs import atomic
from shiftgauge.core.seeds import generator
from shiftgauge.data.encoders.frozen import choose_encoder
from shiftgauge.data.read.formats.images import IMAGE, LABEL, read_images

# Each dataset's folder under SHIFTGAUGE_DATA, and its domains, which are folders or zips inside that.
DATASETS = {
    "office31": ("office31", ("amazon", "dslr", "webcam")),
    "pacs": ("pacs", ("art_painting", "cartoon", "photo", "sketch")),
    "reviews": ("amazon_reviews/text", ("books", "dvd", "electronics", "kitchen")),
    "office_home": ("OfficeHomeDataset_10072016", ("Art", "Clipart", "Product", "Real World")),
    "domainnet": ("domainnet", ("clipart", "infograph", "painting", "quickdraw", "real", "sketch")),
}


def domain_path(dataset: str, domain: str) -> Path:
    """A domain's folder, or failing that its zip."""
    folder = data_folder() / DATASETS[dataset][0] / domain
    return folder if folder.is_dir() else folder.with_suffix(".zip")


def _kept(dataset: str, rows: int | None) -> Path:
    return RESULTS / "features" / f"{dataset}-{rows or 'all'}.npz"


def is_present(dataset: str, rows: int | None) -> bool:
    """Whether the dataset, or its features from an earlier run, can be found."""
    domains = DATASETS[dataset][1]
    return _kept(dataset, rows).exists() or all(domain_path(dataset, name).exists() for name in domains)


def _reviews(folder: Path) -> pd.DataFrame:
    rows = [
        (text, label)
        for label in ("negative", "positive")
        for text in re.findall(
            "<review>(.*?)</review>", (folder / f"{label}.parsed").read_text("utf-8", "replace"), re.DOTALL
        )
    ]
    return pd.DataFrame(rows, columns=["text", LABEL])


def read_domain(dataset: str, domain: str, rows: int | None) -> pd.DataFrame:
    """A domain's images or texts with their labels: all of them, or a fixed random sample of ``rows``."""
    path = domain_path(dataset, domain)
    frame = _reviews(path) if dataset == "reviews" else read_images(path, labelled=True)
    sample = generator(0, dataset, domain).permutation(len(frame))[:rows]
    return frame.iloc[np.sort(sample)].reset_index(drop=True)


def _embed(dataset: str, rows: int | None, encoder_name: str | None) -> dict[str, Any]:
    text = dataset == "reviews"
    encoder = choose_encoder(encoder_name, "text" if text else "image")
    frames = {domain: read_domain(dataset, domain, rows) for domain in DATASETS[dataset][1]}
    classes = np.unique(pd.concat(frame[LABEL] for frame in frames.values()).to_numpy(str))
    arrays = {}
    for name, frame in frames.items():
        arrays[f"{name} X"] = encoder.embed(frame["text" if text else IMAGE]).astype(np.float16)
        arrays[f"{name} y"] = np.searchsorted(classes, frame[LABEL].to_numpy(str))
    return arrays


def features(
    dataset: str, rows: int | None = None, encoder: str | None = None
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each domain's features and class codes. They are embedded once and kept, in half precision.

    ``encoder`` is a local copy of the default encoder, for a machine that cannot download it.
    """
    if not (path := _kept(dataset, rows)).exists():
        arrays = _embed(dataset, rows, encoder)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as new:
            np.savez_compressed(new, **arrays)
    with np.load(path) as file:
        return {d: (file[f"{d} X"].astype(np.float32), file[f"{d} y"]) for d in DATASETS[dataset][1]}


def run_task(dataset: str, rows: int | None, source: str, target: str) -> dict[str, float]:
    """Accuracies on the target rows adapted to, and the errors of two guesses at the assessed model's."""
    domains = features(dataset, rows)
    X, truth = domains[target]
    result = {}
    for method in ("source_only", "auto"):
        model = sg.adapt(domains[source], X, method=method, seed=0, quiet=True)
        result[method] = np.mean(model.predict(X) == truth)
    assessment = sg.assess(domains[source], X, seed=0, quiet=True)
    accuracy, estimate = np.mean(assessment.predictions == truth), assessment.target_accuracy
    result["estimate_error"] = abs(estimate.value - accuracy)
    result["source_error"] = abs(assessment.source_accuracy.value - accuracy)
    result["covered"] = estimate.low <= accuracy <= estimate.high
    return {name: 100 * float(value) for name, value in result.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=list(DATASETS))
    parser.add_argument("--rows", type=int, help="cut each domain to a fixed random sample of this size")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--features-only", action="store_true", help="embed, keep the features, and stop")
    options = parser.parse_args()

    present = [dataset for dataset in options.datasets if is_present(dataset, options.rows)]
    for dataset in present:
        features(dataset, options.rows)
    if options.features_only:
        return
    tasks = {dataset: list(permutations(DATASETS[dataset][1], 2)) for dataset in present}
    jobs = {" ".join((d, *pair)): partial(run_task, d, options.rows, *pair) for d in present for pair in tasks[d]}
    results = run_all(f"encoders/{options.rows or 'all'}", jobs, options.workers)

    columns = {
        "source_only": "Source only, %",
        "auto": "`auto`, %",
        "estimate_error": "Estimate's error, points",
        "source_error": "Error of quoting source accuracy",
        "covered": "Interval holds the truth, %",
    }
    print_table(["Task", *columns.values()], ([key, *(results[key][c] for c in columns)] for key in results))
    rows = []
    for dataset in options.datasets:
        mine = [result for key, result in results.items() if key.split()[0] == dataset]
        means = [float(np.mean([result[c] for result in mine])) if mine else "not run" for c in columns]
        rows.append([dataset, len(mine), *means])
    print_table(["Dataset", "Tasks", *columns.values()], rows)


if __name__ == "__main__":
    main()
