"""Files that hold a feature matrix: NumPy, MATLAB and svmlight."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core.errors import InputError
from shiftgauge.data.notation.words import listed
from shiftgauge.data.read.formats.objects import from_array, label_series
from shiftgauge.data.read.limits import MAX_FEATURES, at_most, check_unpacked
from shiftgauge.data.read.table import Expected, Table, match_names

_FEATURE_KEYS = ("x", "fts", "feas", "fea", "features", "data", "images")
_LABEL_KEYS = ("y", "labels", "label", "gnd", "target")
SVMLIGHT_LINE = re.compile(r"(\S+\s+)?(qid:\d+\s+)?(\d+:[-+.\deE]+\s*)+(#.*)?")


def read_numpy(path: Path, where: str, expected: Expected) -> Table:
    """An .npy array, a SciPy sparse .npz, or an .npz with keys X and y."""
    if not zipfile.is_zipfile(path):
        return from_array(np.load(path, allow_pickle=False), where)
    with np.load(path, allow_pickle=False) as archive:
        check_unpacked(where, sum(member.file_size for member in archive.zip.infolist()))
        if {"format", "shape", "data"} <= set(archive.files):
            return from_array(sparse.load_npz(path), where)
        return _from_keys(archive.files, archive.__getitem__, where, expected)


def read_matlab(path: Path, where: str, expected: Expected) -> Table:
    """A .mat file with a feature matrix and a label vector."""
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import MatReadError

    try:
        shapes = {name: shape for name, shape, _ in whosmat(path)}
    except NotImplementedError:
        raise InputError(f"{where} is a MATLAB 7.3 file. Save it again with save(..., '-v7').") from None
    except (MatReadError, IndexError, TypeError) as error:  # The last two are how older SciPy meets a file cut short.
        raise ValueError("it is not a MATLAB file") from error
    check_unpacked(where, sum(8 * max(shape, default=0) for shape in shapes.values()))
    return _from_keys(shapes, lambda key: loadmat(path, variable_names=[key])[key], where, expected)


def _from_keys(keys: Iterable[str], load: Callable[[str], Any], where: str, expected: Expected) -> Table:
    keys = list(keys)

    def first(names: Iterable[str]) -> str | None:
        found = match_names(names := list(names), keys)
        return next((found[name] for name in names if name in found), None)

    label = first([str(expected.label), *_LABEL_KEYS])
    others = [key for key in keys if key != label and key not in expected.keys]
    features = first(_FEATURE_KEYS) or (others[0] if len(others) == 1 else None)
    if features is None:
        raise InputError(f"{where} has the keys {listed(keys)}. Save the features as X and the labels as y.")
    table = from_array(load(features), where)
    beside: Mapping[str, str] = match_names(expected.keys, keys)
    for name, key in beside.items():
        table.columns[name] = label_series(load(key), len(table), f"{where}, key {key!r},").rename(name)
    if not expected.labelled:
        return table
    if label is None:
        raise InputError(f"{where} has no labels among its keys {listed(keys)}. Name their key with --label.")
    labels = label_series(load(label), len(table), f"{where}, key {label!r},")
    return replace(table, labels=labels)


def read_svmlight(lines: Iterable[str], where: str, expected: Expected) -> Table:
    """Lines of "label index:value ...". Index i is column i in every file, whatever it counts from."""
    from sklearn.datasets import load_svmlight_file

    labels, body = [], io.BytesIO()
    for line in lines:
        words = line.partition("#")[0].split(None, 1)
        if words:
            # What follows a semicolon is a second response, such as the gas files' concentration.
            labels.append(None if ":" in words[0] else words.pop(0).partition(";")[0])
            body.write(f"0 {' '.join(words).strip()}\n".encode())
    body.seek(0)
    try:
        matrix = load_svmlight_file(body, dtype=np.float32, zero_based=True)[0]
    except OverflowError:
        raise InputError(f"{where} has a feature index above the limit of {MAX_FEATURES:,}. Renumber them.") from None
    at_most(where, matrix.shape[1] - 1, MAX_FEATURES, "as its highest feature index", "Renumber them.")
    series = pd.Series(labels, dtype=object) if expected.labelled else None
    return Table(where, array=matrix, labels=series, untyped=True)
