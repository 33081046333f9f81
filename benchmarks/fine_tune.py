"""ResNet-50 fine-tuned on Office-31, scored at the last step on the target images that it adapted to.

python -m benchmarks.fine_tune [--steps N] [--tasks amazon:webcam ...] [--workers N]
"""

import argparse
import time
from functools import partial
from itertools import permutations

import numpy as np

from benchmarks.common import print_table, run_all
from benchmarks.encoders import DATASETS, domain_path
from shiftgauge.data.images import IMAGE, LABEL, read_images
from shiftgauge.data.intake import read_study
from shiftgauge.data.pixels import Pixels
from shiftgauge.workflows.fine_tune import fine_tune

METHODS = ("source_only", "dann", "hda", "mcc")


def run_one(dataset: str, task: str, method: str, steps: int, encoder: str) -> dict[str, float]:
    """One method's target accuracy on one task."""
    source, target = (domain_path(dataset, domain) for domain in task.split(":"))
    study, start = read_study(source, target, encoder=encoder), time.perf_counter()
    learner, _ = fine_tune(
        study, method, effort="thorough", seed=0, device="auto", checkpoint=None, steps=steps
    )
    seconds, truth = time.perf_counter() - start, read_images(target, labelled=True)
    predictor = learner._predictor
    codes = predictor(Pixels(truth[IMAGE], predictor.scorer.shape[-1])).argmax(axis=1)
    return {"accuracy": 100 * float(np.mean(study.schema.classes[codes] == truth[LABEL])), "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--dataset", choices=[name for name in DATASETS if name != "reviews"], default="office31"
    )
    parser.add_argument("--tasks", nargs="+", metavar="SOURCE:TARGET", help="default: every ordered pair")
    parser.add_argument("--methods", nargs="+", default=METHODS)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--encoder", default="microsoft/resnet-50")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()

    tasks = options.tasks or [":".join(pair) for pair in permutations(DATASETS[options.dataset][1], 2)]
    jobs = {
        f"{task} {method}": partial(run_one, options.dataset, task, method, options.steps, options.encoder)
        for task in tasks
        for method in options.methods
    }
    encoder = options.encoder.rstrip("/").rpartition("/")[2]
    results = run_all(f"fine_tune/{options.dataset}-{encoder}-{options.steps}", jobs, options.workers)
    scores = {
        method: [results[f"{task} {method}"]["accuracy"] for task in tasks] for method in options.methods
    }
    print_table(
        ["Method", *tasks, "Mean"], ([name, *row, float(np.mean(row))] for name, row in scores.items())
    )


if __name__ == "__main__":
    main()
