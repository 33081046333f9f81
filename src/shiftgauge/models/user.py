"""A fitted model's answers for the source and the target, and a way to ask it about more rows."""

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
from shiftgauge.models.decoder import OutputDecoder, better_order, meaning_of
from shiftgauge.models.kinds.registry import adapter_for
from shiftgauge.models.numbers import numbers_in
from shiftgauge.models.raw_outputs import RawOutput, joined
from shiftgauge.models.rows import Layout

Respond = Callable[[Domain], Predictions]


@dataclass(frozen=True, eq=False)
class WrappedModel:
    """A model that has been asked. Its answers are numbers, or codes of ``classes``: the source's, and its own.

    Attributes:
        objections: clauses that forbid a verdict to keep it.
        decides: False if it gives only an order of the rows.
        meaning: how its replies are read, if they are classes.
    """

    name: str
    model: Any
    classes: Array
    on_source: Predictions
    on_target: Predictions
    respond: Respond
    objections: tuple[str, ...] = ()
    decides: bool = True
    meaning: OutputDecoder | None = None

    def among(self, classes: Array) -> "WrappedModel":
        """The same with codes of these classes, and -1 for any other answer. Scores are kept if there is none."""
        if len(classes) == len(self.classes):
            return self
        codes = class_codes(classes, self.classes)

        def recoded(predictions: Predictions) -> Predictions:
            return Predictions(codes[predictions.codes])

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
    """Ask a fitted model of any kind about every row."""
    layout = Layout(schema, source, transform)
    if transform is not None and not (layout.of_kind("image") and callable(transform)):
        raise InputError("transform takes a function of one PIL image, and is for folders of pictures. Leave it out.")
    adapter = adapter_for(model, layout, role)
    if schema.task == REGRESSION:
        ask = caller(adapter, layout, role, lambda r, rows: -np.abs(numbers_in(r, role).codes - source.y[rows]).mean())

        def respond(rows: Domain) -> Predictions:
            return numbers_in(ask(rows), role)

        return WrappedModel(adapter.name, model, schema.classes, respond(source), respond(target), respond)

    def merit(output: RawOutput, rows: Array) -> float:
        """The chance that the model gives the true classes, or without probabilities its accuracy."""
        meaning = meaning_of(output, schema.classes, source.y[rows], role)
        predictions, true = meaning(output), class_codes(meaning.classes, schema.classes)[source.y[rows]]
        if predictions.scores is None or not predictions.probabilities:
            return float(np.mean(predictions.codes == true))
        return float(np.mean(predictions.scores[np.arange(len(rows)), true]))

    ask = caller(adapter, layout, role, merit)
    replies = ask(source), ask(target)
    meaning = meaning_of(joined(replies), schema.classes, source.y, role)
    for warning in meaning.warnings:
        notes.warn(warning)
    if meaning.note:
        notes.note(meaning.note)
    on_source, on_target = map(meaning, replies)
    true = class_codes(meaning.classes, schema.classes)[source.y]
    objections = mismatch(on_source.codes, true, meaning.classes, role)
    predictions = on_source, on_target, lambda rows: meaning(ask(rows))
    return WrappedModel(adapter.name, model, meaning.classes, *predictions, objections, meaning.decides, meaning)


def mismatch(answered: Array, true: Array, classes: Array, role: str) -> tuple[str, ...]:
    """A warning and an objection, if the model's answers would fit the source far better under other names.

    If one of those answers is a class that no source row has, they are another coding of the classes, and refused.
    """
    if (found := better_order(answered, true, len(classes))) is None:
        return ()
    meant, accuracy = found
    pairs = [f"{classes[own]} for {classes[meant[own]]}" for own in np.unique(answered) if own != meant[own]]
    message = (
        f"The {role} gets {np.mean(answered == true):.0%} of the source right, and would get {accuracy:.0%} if it "
        f"answered {listed(pairs)}. If it numbers or orders its classes in its own way, write them as the labels "
        "are: wrap a model in a function that returns labels, or set classes_ on a module, a booster or a function."
    )
    if any(own not in true and meant[own] in true and meant[own] not in answered for own in np.unique(answered)):
        raise InputError(message)
    notes.warn(message)
    return ("the model's classes seem to be matched to the wrong labels",)
