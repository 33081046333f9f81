"""Table 7: rank five clean and five noisy sources of grey MNIST-M for MNIST, then adapt from the best."""

from collections.abc import Sequence

import numpy as np

from benchmarks.paper.pictures import GREY, Labelled, deal, files, size
from benchmarks.paper.settings import Setting
from shiftgauge.core.seeds import derive, generator
from shiftgauge.core.types import Array
from shiftgauge.measures import phd
from shiftgauge.measures.critic import critic_distances
from shiftgauge.measures.samples import Samples
from shiftgauge.methods.base import fit_together
from shiftgauge.methods.neural.source_only import SourceOnly
from shiftgauge.methods.neural.vat import VAT
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.shallow.coral import coral_transform

CLEAN = 5
_FLAT = (28 * 28,)
_SOURCE_ROWS = 5900
_TARGET_ROWS = 10_000


def can_run() -> bool:
    """Whether the data is at hand."""
    return all(files(name) for name in ("mnistm_train", "mnist_train", "mnist_test"))


def run(setting: Setting, trials: Sequence[int]) -> list[dict[str, float]]:
    """Each trial's figures, named "score MEASURE NOISE" and "accuracy MEASURE NOISE"."""
    return [_trial(setting, trial) for trial in trials]


def domains(setting: Setting, trial: int) -> tuple[list[Labelled], Array, Array]:
    """The clean sources, then five for each noise level; target rows to train on, and to measure on."""
    parts = deal("mnistm_train", [min(_SOURCE_ROWS, setting.rows)] * 2 * CLEAN, GREY, trial)
    sources = parts[:CLEAN]
    for noise in setting.noises:
        rng = generator(trial, "noise", str(noise))
        sources += [
            Labelled(np.clip(X + noise * rng.standard_normal(X.shape, np.float32), 0, 1), y) for X, y in parts[CLEAN:]
        ]
    # Row i of MNIST-M is row i of MNIST on a photograph. The target avoids those rows if enough are left.
    rows = min(_TARGET_ROWS, setting.rows)
    shared = size("mnistm_train") if size("mnist_train") - size("mnistm_train") >= 2 * rows else 0
    seen, unseen = deal("mnist_train", [rows, rows // 2], GREY, trial, skip=shared)
    return sources, seen.X, unseen.X


def disagreements(
    setting: Setting, trial: int, sources: list[Labelled], seen: Array, unseen: Array
) -> dict[str, Array]:
    """Each source's PHD, with the pair under the target's batch-norm statistics and under the source's."""
    recipe = setting.recipe(
        "vat_mlp", steps=setting.selection_steps, batch_size=setting.small_batch, statistics="target"
    )
    plain = [SourceOnly(**recipe, seed=derive(trial, "source", k)) for k in range(len(sources))]
    partners = [VAT(**recipe, radius=setting.radius, seed=derive(trial, "partner", k)) for k in range(len(sources))]
    fit_together([*plain, *partners], [Problem(X, y, 10, _FLAT, seen) for X, y in sources] * 2)
    pairs = list(zip(plain, partners, strict=True))
    return {
        "phd": np.array([phd(*(h._predictor.logits(unseen) for h in pair)).value for pair in pairs]),
        "phd_source_statistics": np.array(
            [phd(*(h._source_predictor.logits(unseen) for h in pair)).value for pair in pairs]
        ),
    }


def top_five(values: Array, level: int) -> tuple[int, ...]:
    """Of the clean sources and those of one noise level, the five of least value. Ties go to the noisy."""
    candidates = np.r_[CLEAN * (level + 1) : CLEAN * (level + 2), :CLEAN]
    return tuple(sorted(candidates[np.argsort(values[candidates], kind="stable")[:CLEAN]].tolist()))


def _trial(setting: Setting, trial: int) -> dict[str, float]:
    """Noise does not touch the clean sources, so each is measured once and competes at every noise level."""
    sources, seen, unseen = domains(setting, trial)
    values = disagreements(setting, trial, sources, seen, unseen)
    pairs = [Samples(X, seen[: 2 * len(X)], _FLAT) for X, _ in sources]
    seeds = [derive(trial, "critic", k) for k in range(len(sources))]
    values["w1"] = np.array(critic_distances(pairs, seeds, "pnu_mlp", setting.selection_steps, setting.device))
    chosen = {
        (measure, noise): top_five(values[measure], level)
        for measure in values
        for level, noise in enumerate(setting.noises)
    }
    pools = sorted({pool for (measure, _), pool in chosen.items() if measure in ("phd", "w1")})
    accuracy = dict(
        zip(
            pools,
            _accuracies(setting, trial, [[sources[k] for k in pool] for pool in pools], seen),
            strict=True,
        )
    )
    figures = {}
    for (measure, noise), pool in chosen.items():
        figures[f"score {measure} {noise}"] = float(sum(k < CLEAN for k in pool))
        if measure in ("phd", "w1"):
            figures[f"accuracy {measure} {noise}"] = accuracy[pool]
    return figures


def _recoloured(source: Array, target: Array) -> Array:
    """The source rows with the target's covariance and mean, by CORAL."""
    moved = (source - source.mean(axis=0)) @ coral_transform(source, target, ridge=1.0) + target.mean(axis=0)
    return moved.astype(np.float32)


def _accuracies(setting: Setting, trial: int, pools: list[list[Labelled]], target: Array) -> list[float]:
    """The test accuracy of a network trained on each pool of sources, once CORAL has recoloured it."""
    problems = []
    for pool in pools:
        X, y = (np.concatenate(columns) for columns in zip(*pool, strict=True))
        problems.append(Problem(_recoloured(X, target), y, 10, _FLAT, target))
    recipe = setting.recipe("vat_mlp", statistics="target")
    learners = [SourceOnly(**recipe, seed=derive(trial, "coral")) for _ in pools]
    fit_together(learners, problems)
    (test,) = deal("mnist_test", [min(_TARGET_ROWS, setting.rows)], GREY, trial)
    return [100 * learner.score(*test) for learner in learners]
