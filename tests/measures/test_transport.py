from itertools import permutations

import numpy as np
import ot
import pytest
import torch
from scipy import sparse

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.measures import wasserstein


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, lambda X: X + 1e8], ids=["dense", "sparse", "far"])
def test_the_exact_distance_is_the_best_of_all_matchings(width, form):
    source, target = normal(2, 6, width)
    brute = min(np.linalg.norm(source - target[list(order)], axis=1).mean() for order in permutations(range(6)))
    assert wasserstein(form(source), form(target)) == pytest.approx(brute)


def test_one_column_of_unequal_sizes_agrees_with_pot():
    source, target = normal(300), normal(5000, seed=1) ** 2
    assert wasserstein(source, target) == pytest.approx(ot.wasserstein_1d(source, target))


def test_sampling_is_noted_and_follows_the_seed():
    source, target = normal(2, 400, 2)
    with notes.collect() as log:
        values = [wasserstein(source, target + np.array([3, 4]), max_rows=100, seed=seed) for seed in (0, 0, 1)]
    assert values[0] == values[1] != values[2]
    assert values == pytest.approx([5] * 3, abs=0.4)
    assert "100 rows" in log.notes[0]


@pytest.mark.parametrize(("width", "length"), [(1, 2.0), (1, -2.0), (10, 3.0), (10, 3000.0)])
def test_the_critic_finds_the_length_of_a_translation(width, length):
    source, target = normal(2, 2000, width)
    value = wasserstein(source, target + length / np.sqrt(width), critic="mlp", steps=200)
    assert value == pytest.approx(abs(length), rel=0.1)


def test_the_critic_agrees_with_the_exact_distance_when_only_the_spread_differs():
    source, target = normal(1500, 2), 3 * normal(1500, 2, seed=1)
    assert wasserstein(source, target, critic="mlp", steps=300) == pytest.approx(wasserstein(source, target), rel=0.12)


def test_on_identical_domains_the_critic_gives_about_zero_where_the_exact_distance_does_not():
    source, target = normal(2, 600, 30)
    assert wasserstein(source, target, critic="mlp", steps=100) < 0.3 < 4 < wasserstein(source, target)


@pytest.mark.parametrize(
    "critic", ["dcgan", torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Identity())], ids=["dcgan", "own"]
)
def test_picture_critics_see_a_change_of_brightness(critic, monkeypatch):
    monkeypatch.setattr("shiftgauge.measures.critic._BATCH", 4)
    source, target = 0.01 * normal(2, 16, 1, 8, 8)
    assert 3 < wasserstein(source, target + 1, critic=critic, steps=15 if critic == "dcgan" else 300) < 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"critic": "mpl"}, "Unknown critic"),
        ({"critic": "dcgan"}, "channels, height, width"),
        ({"critic": torch.nn.BatchNorm1d(2)}, "batch norm"),
        ({"critic": "mlp", "steps": 0}, "steps"),
        ({"max_rows": 0}, "max_rows"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        wasserstein(*normal(2, 8, 2), **options)
