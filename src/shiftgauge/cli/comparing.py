"""The options of ``compare`` that name models, and its ``--interactive``."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shiftgauge.cli.options import Command, score_columns
from shiftgauge.core.errors import InputError

if TYPE_CHECKING:
    from shiftgauge.results.comparison import ModelComparison

_FLAGS = {"--model": "models", "--score": "scores", "--prediction": "predictions"}
_FIRST_FORM = "first form"
_INTERACTIVE_BUDGET = 500


class KeepingOrder(Command):
    """A command that remembers which of the three flags for a model was typed first."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """As usual."""
        flags = (each.partition("=")[0] for each in args)
        ctx.meta[_FIRST_FORM] = next((_FLAGS[each] for each in flags if each in _FLAGS), None)
        return super().parse_args(ctx, args)


def by_name(shared: Mapping[str, Any], context: Any) -> dict[str, Any]:
    """The options as ``sg.compare`` takes them. A model or a column without NAME= goes by its own."""
    options = dict(shared)
    for flag, form in _FLAGS.items():
        grouped: dict[str, list[str]] = {}
        for text in options[form] or ():
            name, separator, value = text.partition("=")
            if separator and not (name.strip() and value):
                raise InputError(f"{flag} takes NAME={'MODEL' if form == 'models' else 'COL'}, not {text!r}.")
            grouped.setdefault(name, []).append(value or name)
        if form != "scores" and (twice := [name for name, own in grouped.items() if len(own) > 1]):
            raise InputError(f"{flag} names {twice[0]!r} twice. Give each model its own name.")
        options[form] = {name: score_columns(own) if form == "scores" else own[0] for name, own in grouped.items()}
    options["baseline"] = next(iter(options.get(context.meta[_FIRST_FORM], ())), None)
    options["threshold"] = _thresholds(options.pop("thresholds") or [])
    return options


def _thresholds(texts: list[str]) -> float | dict[str, float] | None:
    found = [re.fullmatch(r"(?:(.+)=)?\s*(-?\d*\.?\d+(?:e-?\d+)?)\s*", each) for each in texts]
    named = {each[1]: float(each[2]) for each in found if each}
    if len(named) < len(texts) or (None in named and len(named) > 1):
        raise InputError("--threshold takes one number for every model, or NAME=X once for each that has its own.")
    return named.get(None, named or None)


def interactively(
    run: Callable[..., "ModelComparison"], to_label: str | None, budget: int | None, options: Mapping[str, Any]
) -> "ModelComparison":
    """Draw the sheet unless it is there, ask for its labels until they settle the verdict, and compare with those."""
    from shiftgauge.cli.labelling import ask_for_labels
    from shiftgauge.storage.sheet.labels import BLANK
    from shiftgauge.storage.sheet.sheet import is_sheet, read_sheet

    if to_label is None:
        raise InputError("--interactive saves each answer into a sheet. Name its file with --to-label.")
    saved_as: Any = {name: options[name] for name in ("separator", "encoding")}
    if Path(to_label).expanduser().is_file() and is_sheet(to_label, **saved_as):
        result = run()
    else:
        result = run(to_label=to_label, budget=_INTERACTIVE_BUDGET if budget is None else budget)
    ask_for_labels(to_label, result._is_settled_by, **saved_as, decimal=options["decimal"])
    if (read_sheet(to_label, **saved_as, decimal=options["decimal"], blank=True).labels == BLANK).all():
        return result
    result = result._with_labels(to_label)
    if options["report"] is not None:
        result.to_html(options["report"])
    return result
