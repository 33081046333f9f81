"""The models that the user names, in their order."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from numbers import Real
from typing import Any, ParamSpec, TypeVar

from shiftgauge.core.errors import InputError, require_choice
from shiftgauge.data.model_columns import ModelColumns
from shiftgauge.data.notation.words import counted, listed
from shiftgauge.data.read.limits import at_most
from shiftgauge.workflows.assessment.given_model import Entry

P = ParamSpec("P")
T = TypeVar("T")
MOST_MODELS = 200
FORMS = "models", "scores", "predictions"
# By name, or a list of columns that go by their own.
Named = Mapping[Any, Any] | Sequence[str] | None
Thresholds = float | Mapping[Any, float] | None


def first_as_written(function: Callable[P, T]) -> Callable[P, T]:
    """Make the default ``baseline`` the first name of the call, whichever of the three forms it has."""

    @wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        if kwargs.get("baseline") is None:
            written = (name for form, given in kwargs.items() if form in FORMS for name in _by_name(given, form))
            kwargs["baseline"] = next(written, None)
        return function(*args, **kwargs)

    return run


def entries_of(models: Named, scores: Named, predictions: Named, threshold: Thresholds, baseline: Any) -> list[Entry]:
    """The baseline first. A model may have both scores and predictions."""
    called, scored, predicted = (_by_name(*pair) for pair in zip((models, scores, predictions), FORMS, strict=True))
    if both := [name for name in called if name in scored or name in predicted]:
        raise InputError(f"The name {listed(both)} is given to a model and to a column. Give each its own name.")
    names = list(dict.fromkeys([*called, *scored, *predicted]))
    if len(names) < 2:
        raise InputError(
            f"A comparison needs two models or more, and has {counted(len(names), 'model')}. Name each with --model "
            "NAME=MODEL, --score NAME=COL or --prediction NAME=COL; in Python, in models=, scores= or predictions=."
        )
    at_most("The comparison", len(names), MOST_MODELS, "models", "Compare fewer at a time.")
    require_choice("baseline", str(baseline), names)
    if isinstance(threshold, Mapping):
        thresholds = _by_name(threshold, "threshold")
        for name in thresholds:
            require_choice("model of a threshold", name, names)
    else:  # One for all is for those that have no predictions of their own, unless all have.
        thresholds = dict.fromkeys([name for name in names if name not in predicted] or names, threshold)
    for name, own in thresholds.items():
        if own is not None and not (isinstance(own, Real) and math.isfinite(own)):
            raise InputError(f"The threshold is a number, not {own!r}.")
        if own is not None and name in predicted:
            raise InputError(f"--prediction already gives the predictions of {listed([name])}. Leave out --threshold.")
    return [
        Entry(name, called.get(name), ModelColumns(predicted.get(name), scored.get(name)), thresholds.get(name))
        for name in dict.fromkeys([str(baseline), *names])
    ]


def _by_name(given: Any, form: str) -> dict[str, Any]:
    if given is None:
        return {}
    if isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        given = {each: each for each in given}
    if not isinstance(given, Mapping):
        raise InputError(f"{form}= takes a dict by each model's name, such as {{'old': ..., 'new': ...}}.")
    named = {str(name): each for name, each in given.items()}
    if len(named) < len(given) or not all(name.strip() for name in named):
        raise InputError(f"Each name in {form}= must be a text of its own, and they are {listed(list(given))}.")
    for name, each in named.items():
        if form == "predictions" and not isinstance(each, str | int):
            raise InputError("predictions= takes the names of columns, not their values. Add those to the tables.")
        if form == "scores" and not ModelColumns(score=each).names:
            raise InputError(f"scores= names no column for {listed([name])}.")
    return named
