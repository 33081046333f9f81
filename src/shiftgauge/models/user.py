"""A fitted model's answers for the source and the target, and a way to ask it about more rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, LabelledDomain
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.parse.labels import class_codes
from shiftgauge.measures.performance.answers import Answers
from shiftgauge.models.calling import caller
from shiftgauge.models.kinds.registry import callee_of
from shiftgauge.models.meaning import meaning_of
from shiftgauge.models.replies import joined
from shiftgauge.models.rows import Layout

Respond = Callable[[Domain], Answers]


@dataclass(frozen=True, eq=False)
class Consulted:
    """A model that has been asked. Its answers are codes of ``classes``: the source's, and any more that it knows."""

    name: str
    model: Any
    classes: Array
    on_source: Answers
    on_target: Answers
    respond: Respond

    def among(self, classes: Array) -> "Consulted":
        """The same with codes of these classes, and -1 for any other answer. Scores are kept if there is none."""
        codes = class_codes(classes, self.classes)
        if len(classes) == len(self.classes):
            return self

        def recoded(answers: Answers) -> Answers:
            return Answers(codes[answers.codes])

        answers = recoded(self.on_source), recoded(self.on_target)
        return Consulted(self.name, self.model, classes, *answers, lambda rows: recoded(self.respond(rows)))


def consult(
    model: Any,
    schema: Schema,
    source: LabelledDomain,
    target: Domain,
    *,
    transform: Callable[[Any], Any] | None = None,
    role: str = "model",
) -> Consulted:
    """Ask a fitted model of any kind about every row."""
    layout = Layout(schema, source, transform)
    if transform is not None and not (layout.of_kind("image") and callable(transform)):
        raise InputError("transform takes a function of one PIL image, and is for folders of pictures. Leave it out.")
    callee = callee_of(model, layout, role)
    ask = caller(callee, layout, role)
    replies = ask(source), ask(target)
    meaning = meaning_of(joined(replies), schema.classes, source.y, role)
    on_source, on_target = map(meaning, replies)
    return Consulted(callee.name, model, meaning.classes, on_source, on_target, lambda rows: meaning(ask(rows)))
