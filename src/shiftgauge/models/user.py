"""A fitted model's predictions for the source and the target, and a function that predicts for more rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core import notes
from shiftgauge.core.errors import InputError
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.metrics.predictions import Predictions
from shiftgauge.models.calling import caller
from shiftgauge.models.decoder import OutputDecoder, better_permutation, fit_decoder
from shiftgauge.models.kinds.registry import adapter_for
from shiftgauge.models.numbers import numbers_in
from shiftgauge.models.raw_outputs import RawOutput, joined
from shiftgauge.models.rows import Layout

Respond = Callable[[Domain], Predictions]


@dataclass(frozen=True, eq=False)
class WrappedModel:
    """A user's model with its predictions: numbers, or codes of ``classes``, which are the source's and its own.

    Attributes:
        respond: gives the model's predictions for other rows.
        objections: clauses that forbid a verdict to keep the model.
        decides: False if the model only ranks the rows, and predicts no class.
        decoder: the decoder of its raw outputs, for classification.
    """

    name: str
    model: Any
    classes: Array
    on_source: Predictions
    on_target: Predictions
    respond: Respond
    objections: tuple[str, ...] = ()
    decides: bool = True
    decoder: OutputDecoder | None = None

    def among(self, classes: Array) -> "WrappedModel":
        """The model with its predictions recoded to ``classes``, and -1 for any other. Recoding drops the scores."""
        if len(classes) == len(self.classes):
            return self
        codes = class_codes(classes, self.classes)

        def recoded(predictions: Predictions) -> Predictions:
            return Predictions(codes[predictions.values])

        predictions = recoded(self.on_source), recoded(self.on_target)
        return WrappedModel(self.name, self.model, classes, *predictions, lambda rows: recoded(self.respond(rows)))


def wrap_model(
    model: Any,
    schema: Schema,
    source: LabelledDomain,
    target: Domain,
    *,
    transform: Callable[[Any], Any] | None = None,
    role: str = "model",
) -> WrappedModel:
    """Run a fitted model of any kind on the source and the target, and decode its outputs."""
    layout = Layout(schema, source, transform)
    if transform is not None and not (layout.of_kind("image") and callable(transform)):
        raise InputError("transform takes a function of one PIL image, and is for folders of images. Leave it out.")
    adapter = adapter_for(model, layout, role)
    if schema.task == REGRESSION:

        def negative_mae(output: RawOutput, rows: Array) -> float:
            return -np.abs(numbers_in(output, role).values - source.y[rows]).mean()

        run = caller(adapter, layout, role, negative_mae)

        def respond(rows: Domain) -> Predictions:
            return numbers_in(run(rows), role)

        return WrappedModel(adapter.name, model, schema.classes, respond(source), respond(target), respond)

    def source_score(output: RawOutput, rows: Array) -> float:
        """The mean probability that the model gives the true class, or without probabilities its accuracy."""
        decoder = fit_decoder(output, schema.classes, source.y[rows], role)
        predictions = decoder(output)
        true = class_codes(decoder.classes, schema.classes)[source.y[rows]]
        if predictions.scores is None or not predictions.probabilities:
            return float(np.mean(predictions.values == true))
        return float(np.mean(predictions.scores[np.arange(len(rows)), true]))

    run = caller(adapter, layout, role, source_score)
    outputs = run(source), run(target)
    decoder = fit_decoder(joined(outputs), schema.classes, source.y, role)
    for warning in decoder.warnings:
        notes.warn(warning)
    if decoder.note:
        notes.note(decoder.note)
    on_source, on_target = map(decoder, outputs)
    true = class_codes(decoder.classes, schema.classes)[source.y]
    objections = mismatch(on_source.values, true, decoder.classes, role)
    return WrappedModel(
        adapter.name,
        model,
        decoder.classes,
        on_source,
        on_target,
        respond=lambda rows: decoder(run(rows)),
        objections=objections,
        decides=decoder.decides,
        decoder=decoder,
    )


def mismatch(predicted: Array, true: Array, classes: Array, role: str) -> tuple[str, ...]:
    """Warn, and return an objection, if the predictions would fit the source far better with the classes permuted.

    If one of those predictions is a class that no source row has, they are another coding of the classes, and refused.
    """
    found = better_permutation(predicted, true, len(classes))
    if found is None:
        return ()
    meant, accuracy = found
    pairs = [f"{classes[code]} for {classes[meant[code]]}" for code in np.unique(predicted) if code != meant[code]]
    message = (
        f"The {role} gets {np.mean(predicted == true):.0%} of the source right, and would get {accuracy:.0%} if it "
        f"predicted {listed(pairs)}. If it numbers or orders its classes in its own way, write them as the labels "
        "are: wrap a model in a function that returns labels, or set classes_ on a module, a booster or a function."
    )
    if any(code not in true and meant[code] in true and meant[code] not in predicted for code in np.unique(predicted)):
        raise InputError(message)
    notes.warn(message)
    return ("the model's classes seem to be matched to the wrong labels",)
