"""What the user knows of the target's class prevalences: for some classes or all, a number or an interval."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError, did_you_mean
from shiftgauge.core.types import Array
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels.classes import class_codes

# Shares that were rounded need not sum to one exactly, nor fit the labels exactly.
ROUNDING = 0.011


def asked_shares(given: Any) -> dict[Any, tuple[float, float]]:
    """The lowest and highest prevalence of each named class, checked as far as is possible without the data."""
    if given is None:
        return {}
    if not isinstance(given, Mapping | pd.Series):
        raise InputError(f"target_shares maps classes to shares, such as {{'yes': 0.3}}. It is {given!r:.60}.")
    found = {}
    for name, share in given.items():
        ends = tuple(share) if isinstance(share, tuple | list) else (share, share)
        if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not 0 <= ends[0] <= ends[1] <= 1:
            raise InputError(
                f"The target share of {name!r} is {share!r}. Give a number from 0 to 1, such as 0.3 for 30%, or a "
                "range with its lower end first."
            )
        found[name] = float(ends[0]), float(ends[1])
    if (least := sum(low for low, _ in found.values())) > 1 + ROUNDING:
        raise InputError(f"The target shares add up to at least {least:g}, and cannot pass 1.")
    return found


def share_bounds(asked: Mapping[Any, tuple[float, float]], classes: Array) -> Array | None:
    """(2, classes): the lowest and highest prevalence of each class. None if nothing is known."""
    if not asked:
        return None
    codes = class_codes(classes, pd.Series(list(asked), dtype=object))
    for name, code in zip(asked, codes, strict=True):
        if code < 0:
            raise InputError(
                f"--target-share names {name!r}, which is no class.{did_you_mean(name, classes.tolist())} "
                f"The classes are {listed(classes.tolist(), 12)}."
            )
    if len(set(codes)) < len(codes):
        raise InputError(f"--target-share names one class twice, among {listed(asked)}. Give each once.")
    low, high = bounds = np.repeat([[0.0], [1.0]], len(classes), axis=1)
    bounds[:, codes] = np.transpose(list(asked.values()))
    if high.sum() < 1 - ROUNDING:
        raise InputError(f"The target shares of all the classes add up to at most {high.sum():g}, and must reach 1.")
    low /= max(low.sum(), 1)
    high /= min(high.sum(), 1)
    if len(codes) >= len(classes) - 1:  # Each class then has what the others leave.
        bounds = np.array([np.maximum(low, 1 - high.sum() + high), np.minimum(high, 1 - low.sum() + low)])
    bounds = np.sort(bounds, axis=0)
    return bounds if (np.ptp(bounds, axis=0) < 1).any() else None
