"""The settings with which Cui et al. 2020 train through a pretrained backbone, for any network method."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.core.libraries import torch_turn
from shiftgauge.data.encoders.frozen import Encoder
from shiftgauge.methods.neural.network import NetworkLearner
from shiftgauge.methods.problem import Problem
from shiftgauge.methods.registry import METHODS, learner_class
from shiftgauge.training.layers import has_statistics
from shiftgauge.training.networks import Architecture

# The root mean square that features are brought to, so that one rate suits the heads on any encoder.
_FEATURE_SIZE = 0.65
_GAIN_ROWS = 16
# The backbone's rate as a share of the heads'. The published one is for networks with batch normalisation,
# and transformers, which have none, lose what they learned in pretraining at it.
_BODY_RATE, _TRANSFORMER_RATE = 0.1, 0.001
# Kinds of model whose forward pass reads no tensor's value, and so can be captured as a CUDA graph.
_GRAPH_MODELS = ("resnet", "dinov2")
# VAT's perturbation, as a root mean square over pixels that run from 0 to 255.
_VAT_GREY_LEVELS = 4
# Activations are perturbed by the same share of their size as pixels are of this spread.
_PIXEL_SPREAD = 64
# Passes over the larger domain, and the fewest steps, for each effort. The published length is the most.
_LENGTHS = {"fast": (2, 10), "standard": (20, 300), "thorough": (0, math.inf)}


@dataclass(frozen=True)
class Recipe:
    """One column of the paper's settings: the heads' first rate, the run's length, and rows a step."""

    rate: float
    steps: int
    batch_sizes: dict[str, int]


SINGLE_SOURCE = Recipe(1e-2, 6_000, {"source": 36, "target": 36})
MULTI_SOURCE = Recipe(3e-3, 50_000, {"source": 80, "target": 16})
SEMI_SUPERVISED = Recipe(1e-2, 20_000, {"source": 24, "target": 24, "labelled": 24})


def recipe_for(problem: Problem, effort: str) -> Recipe:
    """The published recipe for the problem's setting, cut to the effort. No batch outgrows its domain."""
    require_choice("effort", effort, _LENGTHS)
    assert problem.target is not None
    rows = {"source": len(problem.X), "target": len(problem.target)}
    recipe = MULTI_SOURCE if problem.domain is not None and problem.domain.any() else SINGLE_SOURCE
    if problem.labelled is not None:
        recipe, rows["labelled"] = SEMI_SUPERVISED, len(problem.labelled[1])
    sizes = {name: max(2, min(size, rows[name])) for name, size in recipe.batch_sizes.items()}
    passes, min_steps = _LENGTHS[effort]
    steps = max(min_steps, *(math.ceil(passes * rows[name] / sizes[name]) for name in sizes))
    return replace(recipe, steps=int(min(steps, recipe.steps)), batch_sizes=sizes)


def network_method(method: str) -> type[NetworkLearner]:
    """The learner class called ``method``. A method that trains no network is refused."""
    networks = {name: kind for name in METHODS if issubclass(kind := learner_class(name), NetworkLearner)}
    if method in METHODS and method not in networks:
        raise InputError(f"{method} trains no network to fine-tune. Choose from: {', '.join(networks)}.")
    require_choice("method to fine-tune", method, networks)
    return networks[method]


def on_last_stage(learner: NetworkLearner, activations: Any) -> None:
    """Make a backbone's learner train the last stage alone, on rows like ``activations``."""
    learner.network = replace(learner.network, name="last_stage")
    if "radius" in learner.get_params():
        sample = activations[:_GAIN_ROWS]
        length = np.linalg.norm(sample.reshape(len(sample), -1), axis=1).mean()
        learner.set_params(radius=float(length) * _VAT_GREY_LEVELS / _PIXEL_SPREAD)


def backbone_learner(
    kind: type[NetworkLearner], encoder: Encoder, problem: Problem, recipe: Recipe, *, seed: int, device: str
) -> NetworkLearner:
    """An unfitted learner that follows the recipe through the encoder. The problem's rows are ``Pixels``."""
    sample = problem.X.images[np.linspace(0, len(problem.X) - 1, _GAIN_ROWS).astype(int)]
    with torch_turn(), torch.no_grad():
        tower = encoder.fresh_tower(bare=True)
        features = tower.embed(sample)
    size = float(features.square().mean().sqrt()) or _FEATURE_SIZE
    # Rounded, so that every device arrives at the same settings.
    gain = 2.0 ** round(math.log2(_FEATURE_SIZE / size))
    options = {"encoder": encoder.name, "revision": encoder.revision, "gain": gain, "version": encoder.version}
    learner = kind(
        network=Architecture("backbone", options),
        scaling="none",
        optimiser="sgd",
        steps=recipe.steps,
        learning_rate=recipe.rate,
        weight_decay=1e-3,
        seed=seed,
        device=device,
    )
    published = {
        "adversary_width": 1024,
        "range_trains_body": True,
        "warm_up": min(1000, recipe.steps / 6),
        "radius": _VAT_GREY_LEVELS * math.sqrt(math.prod(problem.shape)),
    }
    learner.set_params(**{name: published[name] for name in published.keys() & learner.get_params()})
    model_type = getattr(getattr(tower.model, "config", None), "model_type", None)
    plan: dict[str, Any] = {
        "batch_sizes": {name: n for name, n in recipe.batch_sizes.items() if name != "target" or kind._needs_target},
        "body_rate": _BODY_RATE if has_statistics(tower) else _TRANSFORMER_RATE,
        "graphs": model_type in _GRAPH_MODELS,
        "rounds": min(kind._rounds, math.isqrt(recipe.steps)),
    }
    learner.__dict__["_recipe"] = plan
    return learner
