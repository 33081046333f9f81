"""An encoder fine-tuned on Office-31, scored at the last step on the target images that it adapted to.

python -m benchmarks.fine_tune [--last-stage] [--frozen] [--steps N] [--tasks amazon:webcam ...] [--crop N] [--rows N]
"""

import argparse
import json
import shutil
import time
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

import shiftgauge as sg
from benchmarks.common import RESULTS, print_table, run_all
from benchmarks.encoders import DATASETS, read_domain
from shiftgauge.adaptation.classification.fine_tune import fine_tune
from shiftgauge.data.encoders import pretrained
from shiftgauge.data.encoders.frozen import choose_encoder
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.data.intake import read_study
from shiftgauge.data.read.formats.images import IMAGE, LABEL

METHODS = ("source_only", "dann", "hda", "mcc")


def small_copy(name: str, folder: Path, crop: int) -> Path:
    """A local folder with an encoder's own weights, which looks at smaller crops and so runs faster."""
    encoder = choose_encoder(name, "image")
    original = pretrained.locate(encoder.name, encoder.revision)
    folder.mkdir(parents=True, exist_ok=True)
    for file in ("config.json", "model.safetensors"):
        shutil.copyfile(original / file, folder / file)
    settings = pretrained.settings(original, "preprocessor_config.json") | {"crop_size": crop}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


def run_tuned(task: str, method: str, encoder: str, options: argparse.Namespace) -> dict[str, object]:
    """One method's target accuracy on one task, with its training loss in each round."""
    source, target = (read_domain(options.dataset, domain, options.rows) for domain in task.split(":"))
    study = read_study(source, target[[IMAGE]], label=LABEL, encoder=encoder, device=options.device)
    start, settings = time.perf_counter(), {name: vars(options)[name] for name in ("device", "steps", "last_stage")}
    learner, _ = fine_tune(study, method, effort="thorough", seed=0, checkpoint=None, **settings)
    seconds, predictor = time.perf_counter() - start, learner._predictor
    codes = predictor(Pixels(target[IMAGE], predictor.scorer.shape[-1])).argmax(axis=1)
    right = study.schema.classes[codes] == target[LABEL]
    return {"accuracy": 100 * float(np.mean(right)), "seconds": seconds, "loss": learner.history_["loss"][1:]}


def run_frozen(task: str, method: str, encoder: str, options: argparse.Namespace) -> dict[str, object]:
    """The same from ``adapt`` on the frozen encoder's features."""
    source, target = (read_domain(options.dataset, domain, options.rows) for domain in task.split(":"))
    start, settings = time.perf_counter(), {"encoder": encoder, "device": options.device, "quiet": True}
    model = sg.adapt(source, target[[IMAGE]], label=LABEL, method=method, **settings)
    right = model.predict(target[[IMAGE]]) == target[LABEL]
    return {"accuracy": 100 * float(np.mean(right)), "seconds": time.perf_counter() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", choices=sorted(DATASETS.keys() - {"reviews"}), default="office31")
    parser.add_argument("--tasks", nargs="+", metavar="SOURCE:TARGET", help="default: every ordered pair")
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--steps", type=int, nargs="+", default=[6000], help="several show whether it has converged")
    parser.add_argument("--last-stage", action="store_true")
    parser.add_argument("--frozen", action="store_true", help="also run the methods and auto on the frozen encoder")
    parser.add_argument("--encoder", default="microsoft/resnet-50")
    parser.add_argument("--crop", type=int, help="the input's side in pixels, instead of the encoder's own")
    parser.add_argument("--rows", type=int, help="cut each domain to a fixed random sample of this size")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()

    encoder, name = options.encoder, Path(options.encoder).name
    if options.crop:
        name = f"{name}-{options.crop}px"
        encoder = str(small_copy(encoder, RESULTS / "encoder_copies" / name, options.crop))
    tasks = options.tasks or [":".join(pair) for pair in permutations(DATASETS[options.dataset][1], 2)]
    runs = {"Frozen": (run_frozen, [*options.methods, "auto"], options)} if options.frozen else {}
    for steps in options.steps:
        title = f"{'Last stage' if options.last_stage else 'Whole'}, {steps} steps"
        runs[title] = run_tuned, options.methods, argparse.Namespace(**vars(options) | {"steps": steps})
    jobs = {
        f"{title} {task} {method}": partial(run, task, method, encoder, settings)
        for title, (run, methods, settings) in runs.items()
        for task in tasks
        for method in methods
    }
    results, rows = run_all(f"fine_tune/{options.dataset}-{options.rows or 'all'}-{name}", jobs, options.workers), []
    for title, (_, methods, _) in runs.items():
        for method in methods:
            scores, seconds = (
                [results[f"{title} {t} {method}"][key] for t in tasks] for key in ("accuracy", "seconds")
            )
            rows.append([title, method, *scores, float(np.mean(scores)), round(np.mean(seconds))])
    print_table(["Encoder", "Method", *tasks, "Mean", "Seconds a run"], rows)


if __name__ == "__main__":
    main()
