"""Attributes that are worked out when they are first read."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


def cached_property(function: Callable[[Any], T]) -> "functools.cached_property[T]":
    """As in Python 3.12. That of 3.11 holds one lock for all instances, so threads would take turns."""
    found = functools.cached_property(function)
    vars(found)["lock"] = nullcontext()
    return found
