"""A model that takes raw rows and answers in the user's labels, and its way to and from disk."""

from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from shiftgauge.core.outputs import PathLike, check_output
from shiftgauge.core.types import Array
from shiftgauge.data.encode.schema import Schema
from shiftgauge.data.encode.stream import Chunk, stream
from shiftgauge.data.read.options import ReadOptions
from shiftgauge.methods.predictors import Ensemble
from shiftgauge.results.adaptation import Adaptation, Candidate
from shiftgauge.storage.model_folder import read_model, write_model
from shiftgauge.storage.predictions import write_predictions


class Model:
    """What ``adapt`` and ``load`` return, preprocessing included. A row's answer never depends on other rows.

    Attributes:
        summary: what ``adapt`` chose and why; None for the unadapted model that ``assess`` chose.
    """

    def __init__(
        self, schema: Schema, ensemble: Ensemble, summary: Adaptation | None = None, device: str = "auto"
    ) -> None:
        self._schema, self._ensemble, self._device = schema, ensemble, device
        self.summary = summary

    @property
    def classes_(self) -> Array:
        """The labels, in the order of ``predict_proba``'s columns."""
        return self._schema.classes

    def predict(self, rows: Any, **reading: Unpack[ReadOptions]) -> Array:
        """The label of each row. ``rows`` is anything that a target can be."""
        return self.classes_[self.predict_proba(rows, **reading).argmax(axis=1)]

    def predict_proba(self, rows: Any, **reading: Unpack[ReadOptions]) -> Array:
        """Each row's class probabilities."""
        parts = [probabilities for _, probabilities in self._scored(rows, reading)]
        return np.concatenate([np.empty((0, len(self.classes_))), *parts])

    def predict_to_file(self, rows: Any, path: PathLike, **reading: Unpack[ReadOptions]) -> int:
        """Write each row's label and probabilities to CSV, TSV or Parquet, a chunk at a time; return how many."""
        check_output(path, [rows])
        return write_predictions(path, self._schema, self._scored(rows, reading))

    def save(self, path: PathLike) -> None:
        """Write the model to a folder, which must be new, empty or a saved model."""
        write_model(path, self._schema, self._ensemble, {} if self.summary is None else self.summary.to_dict())

    def _scored(self, rows: Any, reading: ReadOptions) -> Iterator[tuple[Chunk, Array]]:
        for chunk in stream(self._schema, rows, device=self._device, side=self._ensemble.side, **reading):
            if chunk.X.shape[0]:
                probabilities = self._ensemble(chunk.X).astype(np.float64)
                yield chunk, probabilities / probabilities.sum(axis=1, keepdims=True)

    def __repr__(self) -> str:
        method = "source_only" if self.summary is None else self.summary.method
        return f"<shiftgauge.Model: {method}, {len(self.classes_)} classes>"

    def _repr_html_(self) -> str | None:
        return None if self.summary is None else self.summary._repr_html_()


def load(path: PathLike, *, network: Any = None, device: str = "auto") -> Model:
    """Open a saved model. If it was trained on your own torch module, pass a fresh one as ``network``."""
    schema, ensemble, saved = read_model(path, network, device)
    if not saved:
        return Model(schema, ensemble, None, device)
    history = {
        method: {name: [np.nan if value is None else value for value in series] for name, series in curves.items()}
        for method, curves in saved["history"].items()
    }
    restored: dict[str, Any] = {
        "candidates": tuple(Candidate(**candidate) for candidate in saved["candidates"]),
        "notes": tuple(saved["notes"]),
        "warnings": tuple(saved["warnings"]),
        "history": history,
    }
    return Model(schema, ensemble, Adaptation(**saved | restored), device)
