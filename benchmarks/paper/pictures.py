"""The paper's datasets, brought to one shape and dealt into disjoint parts."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.common import data_folder
from shiftgauge.core.seeds import generator
from shiftgauge.core.types import Array

Shape = tuple[int, int, int]
GREY, COLOUR = (1, 28, 28), (3, 32, 32)
FOLDERS = {"mnist": "digits", "mnistm": "digits", "emnist": "digits", "svhn": "digits", "cifar10": "cifar10"}


class Labelled(NamedTuple):
    """Flat rows of pixels in [0, 1], and their classes."""

    X: Array
    y: Array


def files(name: str) -> tuple[Path, ...]:
    """The files at hand of a dataset, such as "mnist", or of one split of it, such as "mnist_test"."""
    dataset, _, split = name.partition("_")
    folder = data_folder() / FOLDERS[dataset]
    paths = [folder / f"{dataset}_{part}.npz" for part in ([split] if split else ["train", "test"])]
    return tuple(path for path in paths if path.exists())


def native_shape(name: str) -> Shape:
    """The shape in which a dataset is published."""
    return GREY if name.partition("_")[0] in ("mnist", "emnist") else COLOUR


def deal(name: str, sizes: Sequence[int], shape: Shape, seed: int, *, skip: int = 0) -> list[Labelled]:
    """Disjoint random parts, from row ``skip`` on. With too few rows, all parts shrink in proportion."""
    pictures, labels = _read(files(name))
    order = skip + generator(seed, name).permutation(len(labels) - skip)
    ends = np.cumsum(sizes) * min(len(order), sum(sizes)) // sum(sizes)
    return [Labelled(_pixels(pictures[at], shape), labels[at]) for at in np.split(order, ends)[:-1]]


def size(name: str) -> int:
    """How many rows are at hand."""
    return len(_read(files(name))[1])


@cache
def _read(paths: tuple[Path, ...]) -> tuple[Array, Array]:
    X, y = [], []
    for path in paths:
        with np.load(path) as stored:
            X.append(stored["X"])
            y.append(stored["y"])
    return np.concatenate(X), np.concatenate(y)


def _pixels(pictures: Array, shape: Shape) -> Array:
    """MNIST-M's digits are about MNIST's size in a wider frame, so sizes change by cropping and padding."""
    channels, side, _ = shape
    x = pictures.astype(np.float32)
    x /= 255
    if x.ndim == 4 and channels == 1:
        x = x @ np.array([0.299, 0.587, 0.114], np.float32)
    x = x[:, None] if x.ndim == 3 else x.transpose(0, 3, 1, 2)
    edge = (x.shape[-1] - side) // 2
    if edge < 0:
        x = np.pad(x, [(0, 0), (0, 0), (-edge, -edge), (-edge, -edge)])
    elif edge > 0:
        x = x[..., edge:-edge, edge:-edge]
    return np.array(np.broadcast_to(x, (len(x), *shape)), order="C").reshape(len(x), -1)
