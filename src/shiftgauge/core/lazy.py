"""Attributes that are computed when they are first read."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


def cached_property(function: Callable[[Any], T]) -> "functools.cached_property[T]":
    """``functools.cached_property`` without a lock, as in Python 3.12. In 3.11 all instances share one."""
    descriptor = functools.cached_property(function)
    vars(descriptor)["lock"] = nullcontext()
    return descriptor
