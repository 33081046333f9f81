"""A fitted model's outputs for a target that has no source to say how they are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.libraries import is_a
from shiftgauge.core.task import AUTO, REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Study
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.parse.labels.task import NO_CLASSES
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.models.calling import caller
from shiftgauge.models.decoder import fit_decoder
from shiftgauge.models.kinds.registry import adapter_for
from shiftgauge.models.numbers import GivesNumbers, numbers_in
from shiftgauge.models.raw_outputs import RawOutput
from shiftgauge.models.rows import Layout
from shiftgauge.models.unfitted import is_unfitted


@dataclass(frozen=True, eq=False)
class Answers:
    """What one model returned.

    Attributes:
        is_score: whether its one value a row is a score of two classes.
        has_given_classes: whether the user named the classes, for which any unnamed scores then stand in sorted order.
    """

    name: str
    output: RawOutput
    is_score: bool
    has_given_classes: bool

    @property
    def labels(self) -> Array | None:
        """Its predicted classes or numbers, if it gives those."""
        return None if self.is_score else self.output.labels

    @property
    def named_classes(self) -> Sequence[Any]:
        """Those that it names. Scores without names are of the classes 0, 1, 2 and so on."""
        output = self.output
        if output.names is not None:
            return list(output.names)
        is_numbered = output.labels is None and output.scores is not None and not self.has_given_classes
        return list(range(output.scores.shape[1])) if is_numbered and output.scores is not None else []

    def decoded(self, schema: Schema, positive: int | None) -> Predictions:
        """Its predictions. A lone score is that of the positive class."""
        if schema.task == REGRESSION:
            return numbers_in(self.output, "model")
        output = self.output
        if self.is_score and len(schema.classes) == 2 and output.names is None:
            output = replace(output, names=schema.classes.tolist()[:: 1 if positive else -1])
        decoder = fit_decoder(output, schema.classes, np.empty(0, int), "model")
        for warning in decoder.warnings:
            notes.warn(warning)
        if decoder.note:
            notes.note(decoder.note)
        return decoder(output)


def ask_without_source(model: Any, study: Study, transform: Any, task: str, classes: Sequence[Any] | None) -> Answers:
    """Run the model once."""
    if model is None or is_unfitted(model):
        raise InputError(
            "Without a source, no model can be trained. Pass a fitted one as --model, or its outputs as --prediction "
            "or --score."
        )
    is_zero_shot = is_a(model, "transformers", "ZeroShotClassificationPipeline", "ZeroShotImageClassificationPipeline")
    if is_zero_shot and classes is None:
        raise InputError("Without a source, a zero-shot pipeline needs its classes. Pass --class for each.")

    def layout(own: Array) -> Layout:
        return Layout(replace(study.schema, classes=own), study.target, transform)

    chosen = layout(NO_CLASSES if task == REGRESSION else np.array([0, 1] if classes is None else classes))
    try:
        adapter = adapter_for(model, chosen, "model")
    except GivesNumbers:
        if task != AUTO or classes is not None:
            raise
        chosen = layout(NO_CLASSES)
        adapter = adapter_for(model, chosen, "model")
    output = caller(adapter, chosen, "model")(study.target)
    is_score = chosen.schema.task != REGRESSION and _is_score(output, of_classes=task != AUTO or classes is not None)
    return Answers(adapter.name, output, is_score, classes is not None)


def _is_score(output: RawOutput, *, of_classes: bool) -> bool:
    """One fraction a row is a score if the task is known to have classes, or if all lie from 0 to 1."""
    values = output.labels
    if output.scores is not None or values is None or values.dtype.kind != "f" or not np.any(values % 1 > 0):
        return False
    return of_classes or bool(np.all((values >= 0) & (values <= 1)))
