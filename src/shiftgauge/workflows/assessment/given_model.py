"""The model that the user names, opened and asked about every row."""

from dataclasses import dataclass
from typing import Any

from shiftgauge.core.errors import InputError
from shiftgauge.core.task import AUTO
from shiftgauge.data.domain import Study, pool
from shiftgauge.data.intake import among_classes, as_regression
from shiftgauge.data.model_columns import ModelColumns
from shiftgauge.data.notation.words import listed
from shiftgauge.models.kinds.estimators import check_kind
from shiftgauge.models.numbers import GivesNumbers
from shiftgauge.models.retyping import warn_of_padding
from shiftgauge.models.rows import Layout
from shiftgauge.models.unfitted import is_unfitted
from shiftgauge.models.user import wrap_model
from shiftgauge.storage.model.model import Model


@dataclass(frozen=True, eq=False)
class Entry:
    """A named model, or its columns. With neither, it is the model that ``assess`` would choose."""

    name: str
    model: Any = None
    columns: ModelColumns = ModelColumns()  # noqa: RUF009 - a tuple.
    threshold: float | None = None

    @property
    def title(self) -> str:
        """What a message about it begins with."""
        return f"Model {listed([self.name])}"


def consulted(study: Study, model: Any, transform: Any, task: str) -> tuple[Study, Any]:
    """A fitted model with its predictions, and the study with any class that only the model knows.

    If the ``task`` asked for is "auto", a model of quantities makes numbered classes a number.
    """
    try:
        return _consulted(study, model, transform)
    except GivesNumbers:
        if task != AUTO or study.schema.classes.dtype.kind not in "iuf":
            raise
    return _consulted(as_regression(study), model, transform)


def _consulted(study: Study, model: Any, transform: Any) -> tuple[Study, Any]:
    if model is not None and not isinstance(model, Model):
        warn_of_padding(Layout(study.schema, study.sources[0]), study.target)
    if model is None or is_unfitted(model):
        if transform is not None:
            raise InputError("transform prepares images for a fitted model of your own. Pass one, or leave it out.")
        check_kind(model, study.schema)
        return study, model
    asked = wrap_model(model, study.schema, pool(study.sources), study.target, transform=transform)
    if len(asked.classes) == len(study.schema.classes) == 0:
        return study, asked
    return among_classes(study, asked.classes), asked
