"""The user's model that a saved one builds on. Only how to read its outputs is saved, and never the model itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.errors import InputError
from shiftgauge.core.task import REGRESSION
from shiftgauge.core.types import Array
from shiftgauge.data.domain import Domain, Given
from shiftgauge.data.encode.arrays import full_width
from shiftgauge.data.encode.repairs import Repair
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.stream import Chunk, as_array
from shiftgauge.data.notation.words import listed
from shiftgauge.data.parse.kinds import Part
from shiftgauge.data.parse.labels.classes import class_codes
from shiftgauge.data.parse.outputs import read_numbers, read_predictions, read_scores
from shiftgauge.data.parse.raw import raw_columns
from shiftgauge.data.repairing import repaired
from shiftgauge.metrics.predictions import CONFIDENCE, Predictions, in_columns
from shiftgauge.models.calling import caller
from shiftgauge.models.decoder import OutputDecoder
from shiftgauge.models.kinds.registry import adapter_for
from shiftgauge.models.numbers import numbers_in
from shiftgauge.models.rows import Layout
from shiftgauge.storage.records.model import base_model_record
from shiftgauge.tasks.classification.output_encoder import OutputEncoder


@dataclass(frozen=True, eq=False)
class BaseModel:
    """Where the user's model's outputs come from, and how the saved model uses them.

    Attributes:
        prediction, scores: the columns that hold them. With neither, ``model`` is asked.
        positive, threshold: the class that a single score is about, and where that is cut, if it is.
        follows: whether the model's predictions follow from its scores.
        container, apart: as the source had them, for calling the model in the same way.
        decoder: the decoder of the model's raw outputs, if they are classes.
        output_encoder: the encoder of its predictions as stacking features, if they are classes.
        keeps: whether the saved model gives this one's predictions as they are.
        line: for a number, the weights of the belief's prediction and of this model's, and a constant.
        width: a factor on the belief's intervals about that line.
        confidence: whether a lone score is the confidence in the prediction.
        precision: the type of the source's scores, if it was narrower than float64.
        repairs: the saved model's, which are made before ``model`` is asked.
    """

    name: str
    prediction: str | None
    scores: tuple[str, ...]
    positive: int | None
    threshold: float | None
    follows: bool
    container: str
    apart: tuple[str, ...]
    decoder: OutputDecoder | None
    output_encoder: OutputEncoder | None
    keeps: bool = False
    line: tuple[float, float, float] = (0.0, 1.0, 0.0)
    width: float = 1.0
    confidence: bool = False
    precision: str | None = None
    model: Any = None
    transform: Any = None
    repairs: Sequence[Repair] = ()

    @property
    def in_columns(self) -> bool:
        """Whether the rows bring the outputs with them."""
        return self.prediction is not None or bool(self.scores)

    def predictions(self, schema: Schema, chunk: Chunk) -> Predictions:
        """The user's model's outputs for these rows."""
        found = self._from_columns(schema, chunk) if self.in_columns else self._from_model(schema, chunk)
        if (
            self.output_encoder is not None
            and self.output_encoder.scores == "probabilities"
            and not found.probabilities
        ):
            raise InputError(
                f"{chunk.table.where}: {self.name} must give probabilities from 0 to 1 that sum to 1, as when this "
                "model was adapted. Check the unit."
            )
        if self.threshold is None or self.positive is None:
            return found
        return found.cut(self.threshold, self.positive)

    def on_line(self, estimated: Array, predicted: Array, floor: Array) -> Array:
        """The saved model's predictions: a linear blend of the belief's and the user's model's."""
        if self.keeps:
            return predicted
        belief_weight, model_weight, intercept = self.line
        return np.maximum(belief_weight * estimated + model_weight * predicted + intercept, floor)

    def _from_columns(self, schema: Schema, chunk: Chunk) -> Predictions:
        table, header = chunk.table, schema.header
        wanted = [name for name in (self.prediction, *self.scores) if name is not None]
        if missing := [name for name in wanted if name not in table.columns]:
            raise InputError(
                f"{table.where} has no column {listed(missing)}. This model builds on your own model's outputs, so "
                "new rows need them too, as the target had them."
            )
        scores = read_scores(table, self.scores, header, chunk.spelling) if self.scores else None
        classes = len(schema.classes)
        scored = CONFIDENCE if self.confidence else self.positive
        if self.prediction is None:
            return in_columns(None, scores, classes, scored)
        if schema.task == REGRESSION:
            return Predictions(read_numbers(table, [self.prediction], "--prediction", header, chunk.spelling)[:, 0])
        written = read_predictions(table, self.prediction, header, schema.classes).columns[self.prediction]
        codes = class_codes(schema.classes, written)
        if codes.min() < 0:
            row = int(codes.argmin())
            raise InputError(
                f"{table.where}, {table.place(row)}: the prediction "
                f"{listed([written.iloc[row]])} is none of the classes, {listed(schema.classes.tolist(), 12)}."
            )
        return in_columns(codes, scores, classes, scored)

    def _from_model(self, schema: Schema, chunk: Chunk) -> Predictions:
        if self.model is None:
            raise InputError(
                f"This model builds on your own, {self.name}, which is not saved with it. Pass that again: "
                "--model, or in Python sg.load(path, model=...)."
            )
        table = chunk.table
        kinds = {column.name: column.kind for column in schema.columns}
        if schema.form == "table":
            parts = [Part(table, name, chunk.spelling) for name in schema.header if name in table.columns]
            columns = {table.columns[p.name].name: raw_columns(kinds.get(p.name, "apart"), [p])[0] for p in parts}
            raw = pd.DataFrame({name: cells.reset_index(drop=True) for name, cells in columns.items()}, copy=False)
        else:
            raw = full_width(schema, as_array(table, schema))
            raw = raw[None] if raw.ndim == 1 and schema.width > 1 else raw
        raw = repaired(raw, schema, self.repairs, {}) if self.repairs else raw
        given = Given(self.container, table.untyped, self.apart, table.partitions, chunk.spelling.dayfirst)
        rows = Domain(table.where, given, chunk.X, raw, np.arange(raw.shape[0]), None, None, None)
        layout = Layout(schema, rows, self.transform)
        output = caller(adapter_for(self.model, layout, "model"), layout, "model")(rows)
        found = numbers_in(output, "model") if self.decoder is None else self.decoder(output)
        unscored = self.output_encoder is not None and self.output_encoder.scores != "none" and found.scores is None
        if unscored or (self.decoder is not None and found.values.min() < 0):
            raise InputError(f"The model does not predict as {self.name} did when this one was adapted from it.")
        return found


def dump_base_model(base: BaseModel) -> dict[str, Any]:
    """A base model as JSON data, without the user's model and transform."""
    return base_model_record(BaseModel).dump(base)


def load_base_model(saved: dict[str, Any], classes: Array) -> BaseModel:
    """The base model that ``dump_base_model`` described, for a schema with these classes."""
    return base_model_record(BaseModel, classes).load(saved)
