"""Whatever a model returns, as its labels and its scores."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from shiftgauge.core.types import Array
from shiftgauge.metrics.predictions import are_probabilities

_BY_ROW = ("labels", "scores", "alternatives")
_LABEL_NAME = re.compile(r"label|class(es)?$|pred(iction)?s?$", re.IGNORECASE)
_SCORE_NAME = re.compile(r"logit|prob|score|pred|out", re.IGNORECASE)
_FEATURE_NAME = re.compile(r"feat|hidden|embed|state|pool", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class RawOutput:
    """A model's output for some rows, before its labels and score columns are matched to the source's classes.

    Attributes:
        labels: one value a row, which may yet turn out to be a score.
        names: the class of each column of ``scores``, if the model says.
        scale: what scores are if they are not probabilities; "margins" never are.
        alternatives: other outputs that may as well be the scores, shaped (rows, outputs, classes).
    """

    labels: Array | None = None
    scores: Array | None = None
    names: Sequence[Any] | None = None
    scale: Literal["logits", "order", "margins"] = "order"
    alternatives: Array | None = None

    def take(self, rows: Array) -> "RawOutput":
        """The raw output for the rows at these positions."""
        parts: Any = {key: part[rows] for key in _BY_ROW if (part := getattr(self, key)) is not None}
        return replace(self, **parts)


def joined(outputs: Sequence[RawOutput]) -> RawOutput:
    """The raw outputs for consecutive rows, as one."""
    parts: Any = {key: [getattr(output, key) for output in outputs] for key in _BY_ROW}
    whole = {key: None if any(p is None for p in each) else np.concatenate(each) for key, each in parts.items()}
    return replace(outputs[0], **whole)  # type: ignore[arg-type]


def to_raw_output(output: Any, rows: int, classes: int) -> RawOutput:
    """The labels and scores in whatever a model returned. Raises ValueError unless that has an entry for each row."""
    if hasattr(output, "logits") and not isinstance(output, pd.DataFrame):
        return replace(to_raw_output(output.logits, rows, classes), scale="logits")
    if isinstance(output, Mapping) or (isinstance(output, tuple) and any(map(_has_rows, output))):
        return _from_parts(output if isinstance(output, Mapping) else dict(enumerate(output)), rows, classes)
    if isinstance(output, list) and len(output) == rows and isinstance(output[0], Mapping | list):
        output = _from_records(output)
    if isinstance(output, pd.DataFrame) and output.shape[1] > 1:
        names = list(output.columns)
        if output.dtypes.map(lambda dtype: dtype.kind not in "iuf").any() or any(_is_label(n) for n in names):
            return _from_parts(dict(output.items()), rows, classes)
        return replace(to_raw_output(output.to_numpy(float), rows, classes), names=names)
    array = _array(output)
    array = array.reshape(1, -1) if rows == 1 else array  # It may have been squeezed.
    if array.shape[:1] != (rows,):
        raise ValueError(f"for {rows} rows it returned a {type(output).__name__} of shape {array.shape}")
    array = array.reshape(rows, -1)
    if array.shape[1] == 1:
        return RawOutput(labels=array[:, 0])
    return RawOutput(scores=array if array.dtype == np.float32 else array.astype(float))


def _is_label(name: Any) -> bool:
    return str(name).casefold() in ("label", "labels", "prediction", "predictions")


def _has_rows(part: Any) -> bool:
    return isinstance(part, list | tuple | Mapping) or getattr(part, "ndim", 0) > 0


def _array(output: Any) -> Array:
    if hasattr(output, "detach"):
        output = output.detach().cpu()
        output = output.float() if output.is_floating_point() and output.element_size() < 4 else output
    array = output.toarray() if sparse.issparse(output) else np.asarray(output)
    return np.array(pd.Series(array).infer_objects()) if array.dtype == object and array.ndim == 1 else array


def _from_records(records: list[Any]) -> Any:
    """A dict a row, of scores by class; or Hugging Face's, one or a list of dicts with a label and a score."""
    first = records[0]
    if isinstance(first, list) and first and isinstance(first[0], Mapping):
        scores = [{each["label"]: each["score"] for each in record} for record in records]
        if any(len(each) < 2 or each.keys() != scores[0].keys() for each in scores):
            return [max(each, key=each.__getitem__) for each in scores]
        return pd.DataFrame(scores).sort_index(axis=1)
    if isinstance(first, Mapping):  # Beside a label, a score is that label's and not one class's.
        return [record["label"] for record in records] if "label" in first else pd.DataFrame(records)[list(first)]
    return records


def _from_parts(parts: Mapping[Any, Any], rows: int, classes: int) -> RawOutput:
    """Of several outputs: labels if they come first or are named so, and the likeliest one to be the scores."""
    outputs = {}
    for name, part in parts.items():
        try:
            outputs[name] = to_raw_output(part, rows, classes)
        except (ValueError, TypeError):
            continue  # A loss, a state, an attention map.
    if not outputs:
        raise ValueError(f"none of its {len(parts)} outputs has an entry for each of {rows} rows")
    discrete = {
        name: each.labels for name, each in outputs.items() if each.labels is not None and each.labels.dtype.kind != "f"
    }
    labels = next(
        (values for name, values in discrete.items() if name == next(iter(parts)) or _LABEL_NAME.search(str(name))),
        None,
    )

    def plausibility(name: Any) -> tuple[bool, bool, bool]:
        width = 2 if outputs[name].scores is None else outputs[name].scores.shape[1]  # type: ignore[union-attr]
        return not _FEATURE_NAME.search(str(name)), width == classes, bool(_SCORE_NAME.search(str(name)))

    best = max((name for name in outputs if name not in discrete), key=plausibility, default=None)
    if best is None:
        return RawOutput(labels=next(iter(discrete.values())) if labels is None else labels)
    output = outputs[best]
    others = [
        outputs[name]
        for name in outputs
        if name not in discrete and name != best and plausibility(name) == plausibility(best)
    ]
    singles = [each.labels for name, each in outputs.items() if name not in discrete and each.labels is not None]
    # There may be one output for each class.
    if output.scores is None and len(singles) > 1 and are_probabilities(np.column_stack(singles)):
        return RawOutput(labels, np.column_stack(singles))
    shape = getattr(output.scores, "shape", None)
    alike = [each.scores for each in others if each.scores is not None and each.scores.shape == shape]
    output = replace(output, alternatives=np.stack(alike, axis=1) if alike else None)
    if labels is None:
        return output
    return replace(output, labels=labels, scores=output.scores if output.labels is None else output.labels[:, None])
