"""Training a method through its image encoder, on the one training loop."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open

from shiftgauge.core import devices, notes, progress
from shiftgauge.core.errors import InputError
from shiftgauge.core.outputs import check_output
from shiftgauge.data.domain import Domain, Study
from shiftgauge.data.encoders.frozen import Encoder
from shiftgauge.data.encoders.images import ImageFile
from shiftgauge.data.encoders.pixels import Pixels
from shiftgauge.methods.base import fit_together
from shiftgauge.methods.neural.backbone_recipe import backbone_learner, network_method, on_last_stage, recipe_for
from shiftgauge.methods.neural.network import NetworkLearner
from shiftgauge.methods.predictors import Net
from shiftgauge.methods.problem import Problem
from shiftgauge.training.last_stage import Cut
from shiftgauge.training.loop import seeded

_MOST_HELD_BYTES = 8 * 2**30
_TIMED_ROWS = 6
# What a target row costs in one step, in forward and backward passes, for the methods where it is not one.
_TARGET_PASSES = {"vat": 2.0, "infomax": 1.35}


def fine_tune(
    study: Study,
    method: str,
    *,
    effort: str,
    seed: int,
    device: str,
    checkpoint: Path | None,
    last_stage: bool = False,
    steps: int | None = None,
) -> tuple[NetworkLearner, Encoder]:
    """A learner fitted through the study's image encoder, and that encoder. It predicts for ``Pixels``.

    Args:
        checkpoint: a folder that holds the state of an unfinished run. The same call goes on from it.
        last_stage: train that alone, on what the frozen stages make of each image.
        steps: the run's length, instead of the one that follows from ``effort``.
    """
    encoder = _image_encoder(study, "--last-stage" if last_stage else "--fine-tune")
    kind, where = network_method(method), devices.resolve(device)
    if steps is not None and steps < 1:
        raise InputError(f"steps must be at least 1, not {steps}.")
    problem = _problem(study, encoder.fresh_tower(bare=True).framing.side)
    recipe = recipe_for(problem, effort)
    recipe = replace(recipe, steps=steps or recipe.steps)
    learner = backbone_learner(kind, encoder, problem, recipe, seed=seed, device=device)
    images, whole = problem, learner.network
    cut = Cut(problem.X, whole.options) if last_stage else None
    with _resumable(checkpoint, _fingerprint(learner, problem, last_stage)) as file:
        learner._recipe["checkpoint"] = file
        if cut is None:
            problem = _held(problem, where)
        else:
            problem = replace(_with_rows(problem, lambda rows: cut.activations(rows, where)), shape=cut.shape)
            on_last_stage(learner, problem.X)
        if where.type == "cpu":
            progress.announce(
                f"Fine-tuning for {recipe.steps:,} steps will take about "
                f"{_spoken(_seconds(learner, method, problem))} on this CPU. A GPU is far faster, "
                f"{'' if last_stage else '--last-stage trains only the top of the encoder, '}"
                "and a frozen encoder reads each image once."
            )
        shares = learner._drawn_shares(_of_features(study, images))
        fit_together([learner], [problem if shares is None else problem.with_shares(shares)])
    if cut is not None:
        net = learner._predictor.scorer
        assert isinstance(net, Net)
        body, head = net.module.children()
        net = replace(net, architecture=whole, shape=images.shape, module=torch.nn.Sequential(cut.joined(body), head))
        learner._source_predictor = learner._predictor = replace(learner._predictor, scorer=net)
    notes.note(
        f"Fine-tuned {'the last stage of ' * last_stage}{encoder.name} with {method} for {recipe.steps:,} steps."
    )
    return learner, encoder


def _image_encoder(study: Study, flag: str) -> Encoder:
    first, *others = study.schema.columns
    if first.kind != "image" or first.encoder is None or others:
        has_text = any(column.kind == "text" for column in study.schema.columns)
        raise InputError(
            f"{flag} needs images alone, and this data has other features, or is an array without an --encoder. "
            f"Leave it out{', and its text goes through a frozen encoder' if has_text else ''}."
        )
    return first.encoder


def images_of(study: Study, domain: Domain) -> list[ImageFile]:
    """A domain's images, which are the study's only feature."""
    return domain.raw.rename(columns=str)[study.schema.columns[0].name].tolist()


def _problem(study: Study, side: int) -> Problem:
    def pixels(domains: Sequence[Domain]) -> Pixels:
        return Pixels([image for domain in domains for image in images_of(study, domain)], side)

    known = study.labelled_target
    return Problem(
        pixels(study.sources),
        np.concatenate([source.y for source in study.sources]),
        len(study.schema.classes),
        (3, side, side),
        pixels([study.target]),
        np.repeat(np.arange(len(study.sources)), [len(source) for source in study.sources]),
        None if known is None else (pixels([known]), known.y),
    )


def _of_features(study: Study, problem: Problem) -> Problem:
    """The problem with the frozen encoder's features for its images."""
    X = np.concatenate([source.X for source in study.sources])
    known = study.labelled_target
    labelled = None if known is None else (known.X, known.y)
    return replace(problem, X=X, shape=X.shape[1:], target=study.target.X, labelled=labelled)


def _with_rows(problem: Problem, made: Callable[[Pixels], Any]) -> Problem:
    X, target, *known = map(made, _streams(problem))
    return replace(problem, X=X, target=target, labelled=problem.labelled and (known[0], problem.labelled[1]))


def _streams(problem: Problem) -> list[Any]:
    return [problem.X, problem.target, *([problem.labelled[0]] if problem.labelled else [])]


def _held(problem: Problem, device: torch.device) -> Problem:
    """The problem with its images decoded once, if they fit. A CPU's steps dwarf the decoding."""
    size = sum(np.prod(rows.shape) for rows in _streams(problem))
    if device.type == "cpu" or size > min(_MOST_HELD_BYTES, torch.cuda.mem_get_info(device)[0] / 6):
        return problem
    return _with_rows(problem, Pixels.held)


def _fingerprint(learner: NetworkLearner, problem: Problem, last_stage: bool) -> str:
    """Equal for runs on the same images and labels with the same settings, on whatever device."""
    digest = hashlib.sha256()
    settings = (
        type(learner).__name__,
        learner.get_params() | {"device": None},
        learner._recipe,
        *["last"] * last_stage,
    )
    labels = (problem.y, problem.domain, problem.labelled[1] if problem.labelled else None)
    images = [[image.digest for image in rows.images] for rows in _streams(problem)]
    digest.update(repr((settings, problem.classes, [np.asarray(y).tolist() for y in labels], images)).encode())
    return digest.hexdigest()[:16]


@contextmanager
def _resumable(folder: Path | None, fingerprint: str) -> Iterator[Path | None]:
    """The file for this run's state. Other runs' states are kept until one run finishes."""
    if folder is None:
        yield None
        return
    check_output(folder, folder=True)
    folder.mkdir(exist_ok=True)
    file = folder / f"fine-tune-{fingerprint}.safetensors"
    if file.exists():
        try:
            safe_open(file, "pt")
        except SafetensorError:
            notes.warn(f"The checkpoint {file} is damaged, so fine-tuning starts afresh.")
            file.unlink()
    elif any(folder.glob("fine-tune-*.safetensors")):
        notes.warn(f"The checkpoint in {folder} is from other data or settings, so fine-tuning starts afresh.")
    try:
        yield file
        for other in folder.glob("fine-tune-*.safetensors"):
            other.unlink()
    finally:
        with suppress(OSError):
            folder.rmdir()


def _seconds(learner: NetworkLearner, method: str, problem: Problem) -> float:
    """The run's length on this CPU, from timing the backbone on a few images."""
    x = torch.as_tensor(problem.X[np.arange(_TIMED_ROWS) % len(problem.X)])[None]
    with seeded(0):
        body = learner.network.build(problem.shape)[0].train()
        for rows in (2, _TIMED_ROWS):  # The first pass pays for setting up.
            start = time.perf_counter()
            with torch.autocast("cpu", torch.bfloat16, enabled=devices.has_bfloat16(x.device)):
                features = body(x[:, :rows])
            features.sum().backward()
    per_pass = (time.perf_counter() - start) / _TIMED_ROWS
    sizes = learner._recipe["batch_sizes"]
    per_step = sum(sizes.values()) + (_TARGET_PASSES.get(method, 1) - 1) * sizes.get("target", 0)
    # Forward passes alone, a third of the cost: between rounds, and at the end for statistics and predictions.
    source, target = len(problem.X), len(_streams(problem)[1])
    per_round = {"hda": 2 * min(200, source, target), "tri_training": target}.get(method, 0)
    forward = (learner._recipe["rounds"] + 1) * per_round + source + target
    return per_pass * (learner.steps * per_step + forward / 3)


def _spoken(seconds: float) -> str:
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("seconds", 1))
    return f"{max(2, round(seconds / length))} {unit}"
