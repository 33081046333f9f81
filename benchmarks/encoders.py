"""Adaptation and accuracy estimates on frozen encoders' features, for every ordered pair of domains.

python -m benchmarks.encoders [--datasets office31 pacs] [--encoder NAME] [--numbered] [--rows N] [--workers N]
"""

import argparse
import re
import warnings
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import shiftgauge as sg
from benchmarks.common import RESULTS, data_folder, print_table, run_all
from shiftgauge.core.outputs import atomic
from shiftgauge.core.seeds import generator
from shiftgauge.data.encoders.frozen import choose_encoder
from shiftgauge.data.read.formats.images import IMAGE, LABEL, read_images

DINO, RESNET = "facebook/dinov2-small", "microsoft/resnet-18"
# Each dataset's folder under SHIFTGAUGE_DATA, and its domains, which are folders or zips inside that.
DATASETS = {
    "office31": ("office31", ("amazon", "dslr", "webcam")),
    "pacs": ("pacs", ("art_painting", "cartoon", "photo", "sketch")),
    "reviews": ("amazon_reviews/text", ("books", "dvd", "electronics", "kitchen")),
    "office_home": ("OfficeHomeDataset_10072016", ("Art", "Clipart", "Product", "Real World")),
    "domainnet": ("domainnet", ("clipart", "infograph", "painting", "quickdraw", "real", "sketch")),
}
_COLUMNS = {
    "names": "Names alone",
    "source_only": "Source only",
    "auto": "`auto`",
    "after_error": "Error of its estimate",
    "assessed": "The assessed model",
    "estimate_error": "Error of `assess`",
    "source_error": "No change",
    "covered": "Coverage, %",
}


def domain_path(dataset: str, domain: str) -> Path:
    """A domain's folder, or failing that its zip."""
    folder = data_folder() / DATASETS[dataset][0] / domain
    return folder if folder.is_dir() else folder.with_suffix(".zip")


def is_present(dataset: str) -> bool:
    """Whether the dataset can be found."""
    return all(domain_path(dataset, name).exists() for name in DATASETS[dataset][1])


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
    encoder = choose_encoder(encoder_name, "text") if text else choose_encoder(encoder_name or DINO, "image")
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

    Images go through DINOv2 unless another ``encoder`` is named.
    """
    tag = "" if encoder is None else f"-{Path(encoder).name}"
    if not (path := RESULTS / "features" / f"{dataset}-{rows or 'all'}{tag}.npz").exists():
        arrays = _embed(dataset, rows, encoder)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as new:
            np.savez_compressed(new, **arrays)
    with np.load(path) as file:
        return {d: (file[f"{d} X"].astype(np.float32), file[f"{d} y"]) for d in DATASETS[dataset][1]}


def _embed_into_cache(dataset: str, domain: str, options: argparse.Namespace) -> None:
    column, kind = ("text", "text") if dataset == "reviews" else (IMAGE, "image")
    choose_encoder(options.encoder, kind).embed(read_domain(dataset, domain, options.rows)[column])


def run_task(dataset: str, source: str, target: str, options: argparse.Namespace) -> dict[str, float]:
    """Accuracies on the target rows adapted to, and the errors of two guesses at the assessed model's."""
    ours, theirs = (read_domain(dataset, name, options.rows) for name in (source, target))
    classes = np.unique(ours[LABEL].to_numpy(str))
    if options.numbered:
        ours, theirs = (each.assign(**{LABEL: np.searchsorted(classes, each[LABEL])}) for each in (ours, theirs))
    truth, shared = theirs.pop(LABEL).to_numpy(), {"label": LABEL, "encoder": options.encoder, "quiet": True}
    result = {"names": np.nan}
    if IMAGE in theirs and not options.numbered:
        encoder = choose_encoder(options.encoder, "image")
        if (names := encoder.embed_names(classes.tolist())) is not None:
            result["names"] = np.mean(classes[(encoder.embed(theirs[IMAGE]) @ names.T).argmax(axis=1)] == truth)
    with warnings.catch_warnings(action="ignore"):
        for method in ("source_only", "auto"):
            model = sg.adapt(ours, theirs, method=method, **shared)
            result[method] = np.mean(model.predict(theirs) == truth)
        assert model.summary is not None and model.summary.after
        result["after_error"] = abs(model.summary.after.value - result["auto"])
        assessment = sg.assess(ours, theirs, **shared)
    accuracy, estimate = np.mean(assessment.predictions == truth), assessment.target_accuracy
    result |= {"assessed": accuracy, "estimate_error": abs(estimate.value - accuracy)}
    result["source_error"] = abs(assessment.source_accuracy.value - accuracy)
    result["covered"] = estimate.low <= accuracy <= estimate.high
    return {name: 100 * float(value) for name, value in result.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=list(DATASETS))
    parser.add_argument("--encoder", help="by default, the product's")
    parser.add_argument("--numbered", action="store_true", help="rename the classes to numbers")
    parser.add_argument("--rows", type=int, help="cut each domain to a fixed random sample of this size")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()

    tasks = [(d, *pair) for d in options.datasets if is_present(d) for pair in permutations(DATASETS[d][1], 2)]
    jobs = {" ".join(task): partial(run_task, *task, options) for task in tasks}
    run = f"{Path(options.encoder or 'default').name}-{options.rows or 'all'}{'-numbered' * options.numbered}"
    # Tasks that start together share a domain, and each would embed it.
    domains = dict.fromkeys(task[:2] for task in tasks)
    Parallel(options.workers)(delayed(_embed_into_cache)(*domain, options) for domain in domains)
    results = run_all(f"encoders/{run}", jobs, options.workers)

    shown = [column for column in _COLUMNS if not np.isnan([own[column] for own in results.values()]).all()]
    for dataset in options.datasets:
        if not is_present(dataset):
            print(f"{dataset} was not found.\n")
            continue
        rows = {f"{s} to {t}": [results[f"{d} {s} {t}"][c] for c in shown] for d, s, t in tasks if d == dataset}
        rows["Mean"] = np.mean(list(rows.values()), axis=0).tolist()
        title = f"{dataset}, {Path(options.encoder or 'default encoder').name}{', numbered' * options.numbered}"
        print_table([title, *map(_COLUMNS.get, shown)], [[name, *own] for name, own in rows.items()])


if __name__ == "__main__":
    main()
